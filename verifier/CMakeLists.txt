find_package(PkgConfig REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET GLOBAL z3)

copyproof_library(verifier)
file(GLOB_RECURSE judges CONFIGURE_DEPENDS prover/*.cc interpreter/*.cc)
target_sources(copyproof_verifier PRIVATE ${judges})
target_link_libraries(copyproof_verifier PUBLIC copyproof::graph PRIVATE PkgConfig::Z3)
