# How pip's build chooses its tools: as the presets do, but never from the conda environment that happens to be active.
# One that holds PyTorch also holds a protoc and an fmt, which do not go with the system's protobuf and compiler.
if(DEFINED ENV{CONDA_PREFIX} AND NOT "$ENV{CONDA_PREFIX}" STREQUAL "$ENV{COPYPROOF_CONDA_PREFIX}")
  set(CMAKE_IGNORE_PATH "$ENV{CONDA_PREFIX}" "$ENV{CONDA_PREFIX}/bin")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake")
