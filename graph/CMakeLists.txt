copyproof_library(graph)
target_link_libraries(copyproof_graph PUBLIC tl::expected Threads::Threads)

# Every graph needs the built-in operator table, so it is linked here and not with the readers.
file(READ formats/ge/operators.tsv operators)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS formats/ge/operators.tsv)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/graph/formats/ge/operators.inc CONTENT "R\"tsv(@operators@)tsv\"" @ONLY)
target_sources(copyproof_graph PRIVATE formats/ge/built_in_operators.cc)
target_include_directories(copyproof_graph PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_subdirectory(formats)
