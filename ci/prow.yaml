# A nightly hunt as a Prow periodic. Set the repository, and add it to your job config.
# Spyglass shows junit.xml, and report.html is among the artifacts. A periodic has no last
# night's report, so list known findings in unflake-suppressions.yaml.
periodics:
  - name: periodic-operator-unflake
    cron: "17 2 * * *"
    decorate: true
    decoration_config:
      timeout: 90m
      grace_period: 1m
    extra_refs:
      - {org: your, repo: operator, base_ref: main}
    spec:
      automountServiceAccountToken: false
      # The pod's first process then reaps orphans, which Prow's entrypoint does not.
      shareProcessNamespace: true
      containers:
        - name: hunt
          image: golang:1.26
          env:
            - {name: PACKAGES, value: ./...}
            - {name: BUDGET, value: 60m}
            - {name: GOTOOLCHAIN, value: auto} # the image would refuse a project on a newer Go
            - {name: UNFLAKE, value: github.com/unflake/unflake/stress/cmd/unflake@main}
          command: [bash, -euc]
          args:
            - |
              GOBIN=/usr/local/bin go install "$UNFLAKE"
              read -ra args <<<"$PACKAGES"
              exec unflake hunt "${args[@]}" --budget "$BUDGET" --out "$ARTIFACTS"
          resources:
            requests: {cpu: "4", memory: 12Gi}
            limits: {cpu: "4", memory: 12Gi}
