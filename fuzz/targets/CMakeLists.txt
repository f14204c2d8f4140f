add_executable(selfcheck selfcheck.cc)
target_link_libraries(selfcheck PRIVATE copyproof::fuzz CLI11::CLI11 fmt::fmt)
target_compile_options(selfcheck PRIVATE -O0)  # The time goes into the libraries.
set_target_properties(selfcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
copyproof_warnings(selfcheck)

# Without an engine the hooks are still compiled, so that every build and the linters see them.
foreach(hook entry graph_mutator)
  add_library(libfuzzer_${hook} OBJECT ${hook}.cc)
  target_link_libraries(libfuzzer_${hook} PRIVATE copyproof::fuzz fmt::fmt)
  copyproof_warnings(libfuzzer_${hook})
endforeach()
if(NOT COPYPROOF_FUZZING_ENGINE)
  return()
endif()

add_custom_target(fuzzers)

# Makes <build>/fuzzers/<name>, linked with the other arguments. fuzz/checks/checks.cc says what it does.
function(copyproof_fuzzer name)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT [[const char* FuzzTargetName() { return "@name@"; }]] @ONLY)
  add_executable(fuzz_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE libfuzzer_entry ${ARGN} copyproof::fuzz ${COPYPROOF_FUZZING_ENGINE})
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

foreach(name judges checker session invariance pass maximal round_trip)
  copyproof_fuzzer(${name} libfuzzer_graph_mutator)
endforeach()
foreach(name notation ge_text ge_binary om compressed effects)
  copyproof_fuzzer(${name})
endforeach()
