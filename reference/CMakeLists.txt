copyproof_library(reference)
file(GLOB rule_sets CONFIGURE_DEPENDS analysis/*.cc basic/*.cc ge/*.cc layout/*.cc maximal/*.cc)
target_sources(copyproof_reference PRIVATE ${rule_sets})
target_link_libraries(copyproof_reference PUBLIC copyproof::graph)
