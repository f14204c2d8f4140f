# What the build needs, with the oldest versions that it has been tried with.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <ranges>
  #include <utility>
  #include <vector>
  int main() {
    const auto [low, high] = std::pair(0, 1);
    std::vector<int> all = {low, high};
    return (all | std::views::filter([&](int k) { return k < high; }) | std::views::reverse).front();
  }]] COPYPROOF_HAS_CXX20)
if(NOT COPYPROOF_HAS_CXX20)
  unset(COPYPROOF_HAS_CXX20 CACHE)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} lacks C++20's ranges or its captures. Set CXX to a newer compiler.")
endif()

# From 22 on, only protobuf's own package knows which parts of Abseil to link. Debian's 3.21 has none. The PATH is not
# searched, as a conda base environment on it would bring a protobuf that was built for another compiler.
find_package(Protobuf CONFIG QUIET NO_SYSTEM_ENVIRONMENT_PATH)
if(Protobuf_FOUND)
  set(protobuf_mode CONFIG)
else()
  set(protobuf_mode MODULE)
  find_package(Protobuf MODULE REQUIRED)
endif()
if(Protobuf_VERSION VERSION_LESS 3.21)  # Asked for a version, its package refuses every later major one.
  message(FATAL_ERROR "Protobuf ${Protobuf_VERSION} is too old: 3.21 or later is needed.")
endif()

find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(Iconv REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET GLOBAL z3>=4.8.12)  # Debian's has no CMake package.
