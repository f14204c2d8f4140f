find_package(CLI11 REQUIRED)

add_executable(selfcheck selfcheck.cc)
target_link_libraries(selfcheck PRIVATE copyproof::fuzz CLI11::CLI11 fmt::fmt)
target_compile_options(selfcheck PRIVATE -O0)  # The time goes into the libraries.
set_target_properties(selfcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
copyproof_warnings(selfcheck)

# Without an engine the hooks are still compiled, so that every build and the linters see them.
add_library(graph_mutator OBJECT graph_mutator.cc)
target_link_libraries(graph_mutator PRIVATE copyproof::fuzz)
copyproof_warnings(graph_mutator)
if(NOT COPYPROOF_FUZZING_ENGINE)
  add_library(fuzz_entry OBJECT entry.cc)
  target_link_libraries(fuzz_entry PRIVATE copyproof::fuzz fmt::fmt)
  target_compile_definitions(fuzz_entry PRIVATE COPYPROOF_TARGET="judges")
  copyproof_warnings(fuzz_entry)
  return()
endif()

add_custom_target(fuzzers)

# Makes <build>/fuzzers/<name>, linked with the other arguments. fuzz/checks/checks.cc says what it does.
function(copyproof_fuzzer name)
  add_executable(fuzz_${name} entry.cc)
  target_compile_definitions(fuzz_${name} PRIVATE COPYPROOF_TARGET="${name}")
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} copyproof::fuzz fmt::fmt ${COPYPROOF_FUZZING_ENGINE})
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

foreach(name judges session invariance pass maximal round_trip)
  copyproof_fuzzer(${name} graph_mutator)
endforeach()
foreach(name notation ge_text ge_binary om compressed effects)
  copyproof_fuzzer(${name})
endforeach()
