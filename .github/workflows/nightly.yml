# ci/github.yml, set for this repository.
name: nightly hunt
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  UNFLAKE: ./stress/cmd/unflake
  PACKAGES: ./suites/kueue ./suites/incidents/...
jobs:
  hunt:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - run: go install "$UNFLAKE"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/unflake
          key: unflake-assets-${{ runner.os }}
      - uses: actions/cache/restore@v4
        with:
          path: report
          key: unflake-report-${{ github.run_id }}
          restore-keys: unflake-report-
      # The merge decides whether the night has failed.
      - name: hunt
        continue-on-error: true
        env:
          SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
        run: |
          read -ra args <<<"$PACKAGES"
          if [ -f report/report.json ]; then args+=(--previous report); fi
          unflake hunt "${args[@]}" --budget 30m --shard "$SHARD" --out shard
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard
  merge:
    needs: hunt
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - run: go install "$UNFLAKE"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: unflake merge shards/* --out report --fail-new
      - if: always()
        run: cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: report
      - uses: actions/cache/save@v4
        if: always() && hashFiles('report/report.json') != ''
        with:
          path: report
          key: unflake-report-${{ github.run_id }}
