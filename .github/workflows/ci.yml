name: ci
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      # Trials with a fixed port run side by side only in network namespaces, which Ubuntu denies by default.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/unflake
          key: unflake-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('internal/controlplane/pins.mod') }}
      - run: bash .ci/run
