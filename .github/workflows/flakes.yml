# ci/pull-request.yml, set for this repository.
on: pull_request
permissions: {contents: read}
jobs:
  flakes:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: ./
        with: {command: changed, packages: ./suites/kueue ./suites/operator ./suites/incidents/...}
