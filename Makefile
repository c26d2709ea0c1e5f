MODULES := . fixtures/kueue suites
UNFLAKE := $(CURDIR)/bin/unflake
VERSION ?= $(shell git describe --tags --always --dirty)
LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
ACTIONLINT ?= go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

# These reach the shell through the environment, so a spec's text stays text.
override FOCUS := $(value FOCUS)
export FOCUS

.PHONY: build assets stress test test-browser test-slow lint bench nightly dist generate

build:
	go build -o $(UNFLAKE) ./stress/cmd/unflake

assets: build
	@$(UNFLAKE) assets >/dev/null

# The racy spec beside the fixed one; or PKG=… FOCUS=… BUDGET=… for another hunt.
stress: assets
ifeq ($(PKG)$(FOCUS),)
	$(UNFLAKE) hunt ./suites/kueue --focus 'provisioning fails' --budget $(or $(BUDGET),200s) -- -tags defects || [ $$? = 1 ]
	@go run ./ci/expect -trials 30 .unflake/report.json
else
	$(UNFLAKE) hunt $(or $(PKG),./suites/kueue) $${FOCUS:+--focus "$$FOCUS"} $(if $(BUDGET),--budget $(BUDGET)) -- -tags defects
endif

# One package at a time where control planes run: they would only slow each other down.
test: assets
	go test -race ./internal/engine/... ./internal/planfile/... ./internal/procgroup/... ./internal/controlplane/... ./internal/userfile/... ./stress/internal/...
	go test -p 1 ./harness/... ./fixtures/... ./ci/...
	go test -race -timeout 30m ./stress/cmd/...
	cd fixtures/kueue && go test ./...
	cd suites && go test -p 2 ./...

test-slow: assets
	go test -tags slow -timeout 60m -run 'TestVersions|TestFromCI|TestVerify' ./stress/cmd/...

test-browser:
	go test -tags browser -run TestBrowser ./stress/internal/report

lint:
	for m in $(MODULES); do (cd $$m && go vet -tags defects,browser,slow ./... && $(LINT) run ./...) || exit; done
	$(ACTIONLINT) .github/workflows/*.yml ci/github.yml

# CASE=13170 narrows it to one flake, CASE=speed to the peers; SEEDS=5 by default.
bench: assets
	cd suites && go run ./bench -unflake $(UNFLAKE) -case '$(CASE)' -seeds $(or $(SEEDS),5)

nightly: assets
	UNFLAKE=$(UNFLAKE) ci/nightly.sh $(or $(SHARDS),2) .unflake/nightly $(or $(PKG),./suites/kueue ./suites/incidents/...) $${FOCUS:+--focus "$$FOCUS"} --budget $(or $(BUDGET),10m) $(if $(TAGS),-- -tags $(TAGS))

dist:
	ci/dist.sh $(VERSION) dist

generate:
	cd suites/incidents && for p in gardener metal3 gce juju; do \
		go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 object crd paths=./$$p output:crd:dir=$$p/crds || exit; done
