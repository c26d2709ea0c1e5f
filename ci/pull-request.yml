# A check of the specs that a pull request changes. Copy it to .github/workflows, and set the packages
# and the revision of unflake.
name: flakes
on: pull_request
permissions:
  contents: read
env:
  UNFLAKE: github.com/unflake/unflake/stress/cmd/unflake@main
  PACKAGES: ./...
jobs:
  changed-specs:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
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
      # The nightly job's report says in which specs each controller acts.
      - uses: actions/cache/restore@v5
        with:
          path: report
          key: unflake-report-
      - id: hunt
        env:
          BASE: origin/${{ github.base_ref }}
        run: |
          read -ra args <<<"$PACKAGES"
          if [ -f report/report.json ]; then args+=(--previous report --fail-new); fi
          unflake hunt "${args[@]}" --changed "$BASE" --quick --budget 15m
      - name: summary with patches
        if: always() && hashFiles('.unflake/report.json') != ''
        run: |
          cat .unflake/summary.md >>"$GITHUB_STEP_SUMMARY"
          # Lines that are indented cannot end the block.
          if unflake fix .unflake >"$RUNNER_TEMP/patch"; then
            { printf '\nVerified patches, for git apply:\n\n' && sed 's/^/    /' "$RUNNER_TEMP/patch"; } >>"$GITHUB_STEP_SUMMARY"
          elif [ $? != 1 ]; then
            echo "::error::unflake fix could not run"
            exit 2
          fi
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: unflake
          path: .unflake
          include-hidden-files: true
          overwrite: true
