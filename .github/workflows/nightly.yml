# ci/github.yml, set for this repository.
on: {schedule: [cron: "17 2 * * *"], workflow_dispatch: {}}
permissions: {contents: read}
jobs:
  hunt:
    runs-on: ubuntu-latest
    strategy: {fail-fast: false, matrix: {shard: [0, 1]}}
    steps:
      - uses: actions/checkout@v6
      - uses: ./
        with: {command: hunt, packages: ./suites/kueue ./suites/operator ./suites/incidents/...}
  merge:
    needs: hunt
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: ./
        with: {command: merge}
  # Hunts on the latest release of each library that unflake patches.
  latest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: make test-latest
