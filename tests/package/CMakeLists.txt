# A project outside copyproof's own build. scripts/check-package builds it in both ways.
cmake_minimum_required(VERSION 3.22...3.25)
project(own_pass LANGUAGES CXX)

if(COPYPROOF_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(copyproof GIT_REPOSITORY ${COPYPROOF_GIT_URL} GIT_TAG ${COPYPROOF_GIT_TAG})
  FetchContent_MakeAvailable(copyproof)
else()
  find_package(copyproof 1 REQUIRED)
endif()

add_executable(own_pass own_pass.cc)
target_link_libraries(own_pass PRIVATE copyproof::formats copyproof::reference copyproof::verifier)
