name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    strategy:
      fail-fast: false
      matrix:
        # The GPU job needs a self-hosted runner labelled `gpu`, and the repository variable GPU_RUNNER=true.
        device: ${{ fromJSON(vars.GPU_RUNNER == 'true' && '["cpu", "gpu"]' || '["cpu"]') }}
    runs-on: ${{ matrix.device == 'gpu' && fromJSON('["self-hosted", "gpu"]') || 'ubuntu-latest' }}
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache/restore@v5
        with:
          path: fuzz/corpus
          key: fuzz-corpus-${{ matrix.device }}-${{ github.run_id }}
          restore-keys: fuzz-corpus-${{ matrix.device }}-
      - run: scripts/nightly
        env:
          DEVICE: ${{ matrix.device }}
      - if: always()
        uses: actions/cache/save@v5
        with:
          path: fuzz/corpus
          key: fuzz-corpus-${{ matrix.device }}-${{ github.run_id }}
      - if: always()
        # GitHub drops a summary of over 1 MiB.
        run: cat target/nightly/*.md | head -c 1000000 >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: report-${{ matrix.device }}
          path: |
            target/nightly
            fuzz/artifacts
