# A nightly hunt. Copy it to .github/workflows, and set the packages and the revision of unflake.
name: nightly hunt
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  UNFLAKE: github.com/unflake/unflake/stress/cmd/unflake@main
  PACKAGES: ./...
jobs:
  hunt:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1]
    steps:
      - uses: actions/checkout@v6
      # Trials with a fixed port run side by side only in network namespaces, which Ubuntu denies by default.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - id: install
        run: |
          go install "$UNFLAKE"
          echo "revision=$(unflake --version | cut -d' ' -f3)" >>"$GITHUB_OUTPUT"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/unflake
          key: unflake-assets-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.revision }}
          restore-keys: unflake-assets-${{ runner.os }}-${{ runner.arch }}-
      # A later attempt must start from last night's report too, and not from the first attempt's.
      - uses: actions/cache/restore@v5
        if: github.run_attempt == 1
        with:
          path: report
          key: unflake-report-
      - uses: actions/cache/save@v5
        if: github.run_attempt == 1 && hashFiles('report/report.json') != ''
        with:
          path: report
          key: unflake-before-${{ github.run_id }}-${{ matrix.shard }}
      - uses: actions/cache/restore@v5
        if: github.run_attempt > 1
        with:
          path: report
          key: unflake-before-${{ github.run_id }}-${{ matrix.shard }}
      # The merge decides whether the night has failed.
      - name: hunt
        continue-on-error: true
        env:
          SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
        run: |
          read -ra args <<<"$PACKAGES"
          if [ -f report/report.json ]; then args+=(--previous report); fi
          unflake hunt "${args[@]}" --budget 30m --shard "$SHARD" --out "shards/${SHARD%/*}"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          overwrite: true
          path: shards
  merge:
    needs: hunt
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go install "$UNFLAKE"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - run: unflake merge shards/* --out report --fail-new
      - if: always()
        run: cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          overwrite: true
          path: report
      - uses: actions/cache/save@v5
        if: always() && hashFiles('report/report.json') != ''
        with:
          path: report
          key: unflake-report-${{ github.run_id }}-${{ github.run_attempt }}
