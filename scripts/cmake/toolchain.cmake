# How the presets choose their tools. A compiler that a preset or -D names is kept.
set(COPYPROOF_CONDA_PREFIX "$ENV{COPYPROOF_CONDA_PREFIX}" CACHE PATH "The conda environment to build with, if any")

if(COPYPROOF_CONDA_PREFIX)
  set(CMAKE_CXX_COMPILER "${COPYPROOF_CONDA_PREFIX}/bin/g++" CACHE FILEPATH "")
  set(CMAKE_PREFIX_PATH "${COPYPROOF_CONDA_PREFIX}")
  set(CMAKE_INSTALL_RPATH "${COPYPROOF_CONDA_PREFIX}/lib")
elseif("$ENV{CXX}" STREQUAL "")
  # The plain name is often an older compiler than the numbered ones beside it.
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 g++-15 g++-14 g++-13 g++-12 g++ clang++ c++)
endif()

find_program(COPYPROOF_CCACHE ccache)
if(COPYPROOF_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${COPYPROOF_CCACHE}" CACHE STRING "")
endif()

find_program(COPYPROOF_LLD ld.lld-19)
if(COPYPROOF_LLD AND CMAKE_CXX_COMPILER MATCHES "clang\\+\\+-19$")
  set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld-19)
endif()

# Each compiler has warnings of its own, which must not stop a user's build. CI builds with these two.
if(CMAKE_CXX_COMPILER MATCHES "(^|/)(clang\\+\\+-19|g\\+\\+-12)$")
  set(COPYPROOF_WERROR ON CACHE BOOL "Treat warnings in the source as errors")
endif()
