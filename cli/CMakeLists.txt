find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# Everything but main, so that the tests can link it.
copyproof_library(cli)
file(GLOB parts CONFIGURE_DEPENDS commands/*.cc explain/*.cc show/*.cc)
target_sources(copyproof_cli PRIVATE ${parts})
target_link_libraries(copyproof_cli
                      PUBLIC copyproof::formats copyproof::reference copyproof::verifier
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(command_line.cc PROPERTIES COMPILE_DEFINITIONS COPYPROOF_VERSION="${PROJECT_VERSION}")

add_executable(copyproof main/main.cc)
target_link_libraries(copyproof PRIVATE copyproof::cli)
set_target_properties(copyproof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
copyproof_warnings(copyproof)
