# A nightly hunt. Copy it to .github/workflows.
on: {schedule: [cron: "17 2 * * *"], workflow_dispatch: {}}
permissions: {contents: read}
jobs:
  hunt:
    runs-on: ubuntu-latest
    strategy: {fail-fast: false, matrix: {shard: [0, 1]}}
    steps:
      - uses: actions/checkout@v6
      - uses: unflake/unflake@main
        with: {command: hunt, packages: ./..., prepare: make manifests}
  merge:
    needs: hunt
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: unflake/unflake@main
        with: {command: merge}
