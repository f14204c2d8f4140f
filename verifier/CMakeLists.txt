copyproof_library(verifier)
file(GLOB_RECURSE judges CONFIGURE_DEPENDS checker/*.cc prover/*.cc interpreter/*.cc)
target_sources(copyproof_verifier PRIVATE ${judges})
target_link_libraries(copyproof_verifier PUBLIC copyproof::graph PRIVATE PkgConfig::Z3)
