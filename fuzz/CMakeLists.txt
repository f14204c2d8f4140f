copyproof_library(fuzz)
file(GLOB parts CONFIGURE_DEPENDS checks/*.cc differential/*.cc generate/*.cc mutate/*.cc reduce/*.cc)
target_sources(copyproof_fuzz PRIVATE ${parts})
target_link_libraries(copyproof_fuzz PUBLIC copyproof::formats copyproof::reference copyproof::verifier)
target_link_libraries(copyproof_fuzz PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

if(COPYPROOF_TESTS OR COPYPROOF_FUZZING_ENGINE)
  add_subdirectory(targets)
endif()
