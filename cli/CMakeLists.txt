# Everything but main, so that the tests can link it.
copyproof_library(cli)
file(GLOB parts CONFIGURE_DEPENDS commands/*.cc show/*.cc)
target_sources(copyproof_cli PRIVATE ${parts})
target_link_libraries(copyproof_cli
                      PUBLIC copyproof::explain copyproof::fuzz
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(command_line.cc PROPERTIES COMPILE_DEFINITIONS COPYPROOF_VERSION="${PROJECT_VERSION}")

# The page of --html is built in.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS show/page.html)
file(READ show/page.html page)
file(CONFIGURE OUTPUT generated/cli/show/page_template.h @ONLY
     CONTENT "#include <string_view>\ninline constexpr std::string_view kPageTemplate = R\"html(@page@)html\";\n")
target_include_directories(copyproof_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(copyproof main/main.cc)
target_link_libraries(copyproof PRIVATE copyproof::cli)
set_target_properties(copyproof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
copyproof_warnings(copyproof)

# The command alone gets jemalloc, where there is one. A sanitizer brings its own allocator.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if(COPYPROOF_JEMALLOC AND NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES "-fsanitize=")
  pkg_check_modules(JEMALLOC QUIET IMPORTED_TARGET jemalloc>=5)
endif()
if(TARGET PkgConfig::JEMALLOC)
  target_sources(copyproof PRIVATE main/jemalloc_settings.cc)
  target_link_libraries(copyproof PRIVATE PkgConfig::JEMALLOC)
endif()
