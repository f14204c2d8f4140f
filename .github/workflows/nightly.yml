name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      minutes:
        description: Minutes of searching on each machine
        default: "120"

permissions:
  contents: read

concurrency: nightly

jobs:
  fuzz:
    runs-on: ubuntu-latest
    container:
      image: mambaorg/micromamba:debian12
      options: --user root
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    env:
      STATE_KEY: nightly-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v5
      - run: scripts/setup test
      - name: Install the compilers under test
        run: scripts/inductor/setup && scripts/mlir/setup && scripts/xla/setup
      - name: Restore the corpus and the findings
        uses: actions/cache/restore@v5
        with:
          path: build/nightly
          key: ${{ env.STATE_KEY }}
          restore-keys: nightly-${{ matrix.shard }}-
      - name: Search
        env:
          MINUTES: ${{ inputs.minutes || 120 }}
          SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
        run: scripts/nightly --minutes "$MINUTES" --state build/nightly --shard "$SHARD"
      - name: Keep the state, even of a run that was cut short
        if: always()
        uses: actions/cache/save@v5
        with:
          path: build/nightly
          key: ${{ env.STATE_KEY }}
      - name: Show the report
        if: always() && hashFiles('build/nightly/report.md') != ''
        run: cat build/nightly/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: nightly-${{ matrix.shard }}
          path: |
            build/nightly/report.md
            build/nightly/junit.xml
            build/nightly/findings
