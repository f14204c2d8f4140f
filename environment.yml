# What copyproof is built and tested with where the system's packages are missing or too old. scripts/setup installs it.
name: copyproof
channels:
  - conda-forge
dependencies:
  - gxx >=12
  - cmake >=3.22
  - ninja
  - pkg-config
  - ccache
  - cli11 >=2.1
  - cpp-expected
  - fmt >=9
  - jemalloc >=5
  - libiconv
  - liblzma-devel
  - libprotobuf >=3.21
  - libz3
  - nlohmann_json >=3.11
  - zlib
  - graphviz
  # For the tests.
  - benchmark
  - gmock
  - gtest
  - rapidcheck
  - python >=3.11
  - xz
