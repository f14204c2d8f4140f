name: pull request

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    container:
      image: mambaorg/micromamba:${{ matrix.system }}
      options: --user root
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: x86-64, Debian 12
            runner: ubuntu-24.04
            system: debian12
            command: .ci/run
          # It needs a build of its own, for which .ci/run has no time.
          - name: ThreadSanitizer
            runner: ubuntu-24.04
            system: debian12
            command: scripts/test --no-skips --preset tsan --only cli -R Parallel
          - name: aarch64, Debian 12
            runner: ubuntu-24.04-arm
            system: debian12
            command: scripts/test --no-skips
          # Its packages are too old, so this builds with environment.yml. The tests left out need Chromium, cvc5 or
          # clang 19, which that lacks.
          - name: aarch64, Ubuntu 22.04
            runner: ubuntu-24.04-arm
            system: ubuntu22.04
            command: scripts/test --no-skips -E 'ThePageSorts|NamesStayTextInThePage|AnotherSolverAgrees|Nightly.Replay'
    env:
      CCACHE_DIR: /tmp/ccache
      CCACHE_MAXSIZE: 1G
      CCACHE_COMPILERCHECK: content
      CACHE_KEY: ccache-${{ matrix.runner }}-${{ matrix.system }}-${{ strategy.job-index }}
    steps:
      - name: Install git, without which the checkout is no repository
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v5
      - uses: actions/cache@v5
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ${{ env.CACHE_KEY }}-${{ github.sha }}
          restore-keys: ${{ env.CACHE_KEY }}-
      - run: ${{ matrix.command }}
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: tests-${{ matrix.runner }}-${{ matrix.system }}-${{ strategy.job-index }}
          path: build/*/junit.xml
