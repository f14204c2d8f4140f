cmake_minimum_required(VERSION 3.22...3.25)
if(SKBUILD_PROJECT_NAME STREQUAL "copyproof" AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CMAKE_TOOLCHAIN_FILE})
  set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/scripts/cmake/wheel-toolchain.cmake)  # pip uses no preset.
endif()
project(copyproof VERSION 1.0.0 LANGUAGES CXX
        DESCRIPTION "A reference pass that deletes needless tensor copies, and a verifier that proves each deletion")

option(COPYPROOF_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(COPYPROOF_WERROR "Treat warnings in the source as errors" OFF)
option(COPYPROOF_JEMALLOC "Link the command with jemalloc, if it is found" ON)
set(COPYPROOF_FUZZING_ENGINE "" CACHE STRING "What to link the libFuzzer targets with; empty builds none")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

include(scripts/cmake/dependencies.cmake)
include(scripts/cmake/targets.cmake)

add_subdirectory(graph)

add_subdirectory(reference)
add_subdirectory(verifier)
add_subdirectory(explain)
add_subdirectory(fuzz)

add_subdirectory(cli)

if(COPYPROOF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(scripts/cmake/package.cmake)
endif()
