name: unflake
description: Tell flakes from regressions in envtest suites, and hunt their races.
inputs:
  command:
    description: >-
      test runs the tests, and examines those that fail. changed hunts the specs that a pull request touches.
      hunt is one shard of a nightly hunt, and merge joins the shards.
    default: test
  packages:
    description: The packages, with spaces between them.
    default: ./...
  prepare:
    description: A shell command that generates what git ignores, such as "make manifests". It also runs for the base.
  flags:
    description: Flags for go test or ginkgo, with spaces between them.
  base:
    description: The revision without the change. Give actions/checkout a fetch-depth of 0.
    default: ${{ github.base_ref && format('origin/{0}', github.base_ref) || '' }}
  allow-flakes:
    description: With true, test passes if each failure is a flake that the base has too.
    default: "false"
  budget:
    description: How long to hunt. The default is 5m for test, 15m for changed and 30m for hunt.
  shard:
    description: The shard of hunt, as I/N. The default is the job's place in its matrix.
    default: ${{ strategy.job-index }}/${{ strategy.job-total }}
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: stable
    - name: install
      shell: bash
      run: |
        go -C "$GITHUB_ACTION_PATH" build -o "$RUNNER_TEMP/unflake-bin/unflake" ./stress/cmd/unflake
        echo "$RUNNER_TEMP/unflake-bin" >>"$GITHUB_PATH"
        # Trials with a fixed port run side by side only in network namespaces, which Ubuntu denies by default.
        sudo -n sysctl kernel.apparmor_restrict_unprivileged_userns=0 || true
    - uses: actions/cache@v5
      if: inputs.command != 'merge'
      with:
        path: ~/.cache/unflake
        key: unflake-assets-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('**/go.sum') }}
        restore-keys: unflake-assets-${{ runner.os }}-${{ runner.arch }}-
    # Last night's report says what is known, and in which specs each controller acts.
    - uses: actions/cache/restore@v5
      if: inputs.command == 'changed' || inputs.command == 'hunt' && github.run_attempt == 1
      with:
        path: report
        key: unflake-report-
    # A later attempt must start from last night's report too, and not from the first attempt's.
    - uses: actions/cache/save@v5
      if: inputs.command == 'hunt' && github.run_attempt == 1 && hashFiles('report/report.json') != ''
      with:
        path: report
        key: unflake-before-${{ github.run_id }}-${{ inputs.shard }}
    - uses: actions/cache/restore@v5
      if: inputs.command == 'hunt' && github.run_attempt > 1
      with:
        path: report
        key: unflake-before-${{ github.run_id }}-${{ inputs.shard }}
    - uses: actions/download-artifact@v8
      if: inputs.command == 'merge'
      with:
        pattern: unflake-shard-*
        path: shards
        merge-multiple: true
    - name: run
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        PACKAGES: ${{ inputs.packages }}
        PREPARE: ${{ inputs.prepare }}
        FLAGS: ${{ inputs.flags }}
        BASE: ${{ inputs.base }}
        ALLOW_FLAKES: ${{ inputs.allow-flakes }}
        BUDGET: ${{ inputs.budget }}
        SHARD: ${{ inputs.shard }}
      run: '"$GITHUB_ACTION_PATH/ci/action.sh"'
    - uses: actions/upload-artifact@v7
      if: always() && inputs.command == 'hunt'
      with:
        name: unflake-shard-${{ strategy.job-index }}
        path: shards
        overwrite: true
    - uses: actions/upload-artifact@v7
      if: always() && inputs.command != 'hunt'
      with:
        name: unflake-${{ inputs.command }}-${{ github.job }}-${{ strategy.job-index }}
        path: ${{ inputs.command == 'merge' && 'report' || '.unflake' }}
        include-hidden-files: true
        if-no-files-found: ignore
        overwrite: true
    - uses: actions/cache/save@v5
      if: always() && inputs.command == 'merge' && hashFiles('report/report.json') != ''
      with:
        path: report
        key: unflake-report-${{ github.run_id }}-${{ github.run_attempt }}
