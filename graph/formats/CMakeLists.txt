copyproof_library(formats)
target_link_libraries(copyproof_formats PUBLIC copyproof::graph)
