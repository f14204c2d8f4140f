copyproof_library(graph)
target_link_libraries(copyproof_graph PUBLIC tl::expected)
add_subdirectory(formats)
