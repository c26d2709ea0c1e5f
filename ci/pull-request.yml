# Copy this to .github/workflows. With "command: changed", it hunts the specs that the pull request touches instead.
on: pull_request
permissions: {contents: read}
jobs:
  flakes:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: unflake/unflake@main
        with: {command: test, packages: ./..., prepare: make manifests}
