find_package(GTest REQUIRED)
include(GoogleTest)

# Makes the .cc files of tests/<folder> the program <folder>_tests, linked with the other arguments.
function(copyproof_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} fmt::fmt GTest::gmock GTest::gtest_main)
  target_compile_definitions(${folder}_tests PRIVATE COPYPROOF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # The time goes into the libraries, and test code compiles several times faster this way.
  target_compile_options(${folder}_tests PRIVATE -O0)
  copyproof_precompile(${folder}_tests <gmock/gmock.h> <gtest/gtest.h>)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${folder})
endfunction()

copyproof_tests(formats copyproof::formats)
copyproof_tests(graph copyproof::formats)
copyproof_tests(verifier copyproof::verifier copyproof::formats copyproof::fuzz)
copyproof_tests(ge copyproof::fuzz)
copyproof_tests(corpus copyproof::verifier copyproof::formats copyproof::reference)
copyproof_tests(explain copyproof::explain copyproof::formats copyproof::fuzz)
copyproof_tests(cli copyproof::cli)
add_dependencies(cli_tests copyproof)
target_compile_definitions(cli_tests PRIVATE COPYPROOF_BINARY="$<TARGET_FILE:copyproof>"
                                             COPYPROOF_VERSION="${PROJECT_VERSION}")
copyproof_tests(differential copyproof::fuzz)
add_dependencies(differential_tests copyproof)
target_compile_definitions(differential_tests PRIVATE COPYPROOF_BINARY="$<TARGET_FILE:copyproof>")
copyproof_tests(fuzz copyproof::fuzz)
find_package(rapidcheck REQUIRED)
copyproof_tests(properties copyproof::fuzz rapidcheck)
add_subdirectory(benchmarks)
add_subdirectory(labelled)
copyproof_tests(reference copyproof::fuzz benchmark_shapes)
add_test(NAME PlantedFaults.StillApply COMMAND ${PROJECT_SOURCE_DIR}/scripts/planted-faults --check)

add_custom_target(python_tests DEPENDS copyproof)
add_test(NAME Python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run)
add_test(NAME Python.Mlir COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run mlir)
add_test(NAME Python.Xla COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run xla)
# The cost makes ctest start these long ones first.
set_tests_properties(Python Python.Mlir Python.Xla PROPERTIES ENVIRONMENT COPYPROOF=$<TARGET_FILE:copyproof>
                     LABELS python SKIP_RETURN_CODE 77 COST 100)

add_test(NAME Nightly COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/nightly/campaign_test.py)
add_test(NAME Nightly.Replay COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/nightly/replay_test.py)
set_tests_properties(Nightly Nightly.Replay PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts
                     SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
add_test(NAME Setup COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/scripts/setup_test.py)
