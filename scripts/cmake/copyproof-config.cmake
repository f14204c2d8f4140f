# Read by find_package(copyproof). The libraries are static, so a program links what they link.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(tl-expected)
find_dependency(nlohmann_json)
find_dependency(Protobuf)
find_dependency(ZLIB)
find_dependency(LibLZMA)
find_dependency(Threads)
find_dependency(PkgConfig)
pkg_check_modules(Z3 REQUIRED QUIET IMPORTED_TARGET z3)

include("${CMAKE_CURRENT_LIST_DIR}/copyproof-targets.cmake")
