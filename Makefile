MODULES := . fixtures/kueue suites
UNFLAKE := $(CURDIR)/bin/unflake
VERSION ?= $(shell git describe --tags --always --dirty)
LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
ACTIONLINT ?= go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

# These reach the shell through the environment, so a spec's text stays text.
override FOCUS := $(value FOCUS)
export FOCUS

.PHONY: build assets stress test test-race test-plain test-browser test-slow test-latest lint bench nightly dist generate

build:
	go build -o $(UNFLAKE) ./stress/cmd/unflake

assets: build
	@$(UNFLAKE) assets >/dev/null

# The racy spec beside the fixed one; or PKG=… FOCUS=… BUDGET=… for another hunt.
stress: assets
ifeq ($(PKG)$(FOCUS),)
	$(UNFLAKE) hunt ./suites/kueue --focus 'provisioning fails' --quick $(if $(BUDGET),--budget $(BUDGET)) -- -tags defects || [ $$? = 1 ]
	@go run ./ci/expect .unflake/report.json
else
	$(UNFLAKE) hunt $(or $(PKG),./suites/kueue) $${FOCUS:+--focus "$$FOCUS"} $(if $(BUDGET),--budget $(BUDGET)) -- -tags defects
endif

# Tests with planes mostly wait, so the two halves run side by side.
test: assets
	$(MAKE) -j2 test-race test-plain

# The race detector is for our own goroutines; the suites would cost it a second build of Kueue, and the search has none.
test-race:
	go test -race -p 2 -timeout 30m $$(go list ./... | grep -v '/search$$')

test-plain:
	cd fixtures/kueue && go test ./...
	cd suites && go test -p 2 ./...
	go test ./stress/internal/search

test-slow: assets
	go test -tags slow -timeout 70m -run '^TestSlow' ./stress/cmd/...

# For the nightly job: each set of libraries is compiled anew, and a new release can break this at any time.
test-latest: assets
	LATEST_GO=$${LATEST_GO:-go$$(go list -m -f '{{.Version}}' go@latest)} go test -tags slow -timeout 60m -v -run TestLatest ./stress/cmd/...

test-browser:
	go test -tags browser -run TestBrowser ./stress/internal/report

lint:
	for m in $(MODULES); do (cd $$m && go vet -tags bench,defects,browser,record,slow ./... && $(LINT) run ./...) || exit; done
	$(ACTIONLINT) .github/workflows/*.yml ci/github.yml ci/pull-request.yml

# CASE=13170 narrows it to one flake, CASE=speed or CASE=package to those tables; SEEDS=5 by default.
bench: assets
	cd suites && go run ./bench -unflake $(UNFLAKE) -case '$(CASE)' -seeds $(or $(SEEDS),5)

nightly: assets
	UNFLAKE=$(UNFLAKE) ci/nightly.sh $(or $(SHARDS),2) .unflake/nightly $(or $(PKG),./suites/kueue ./suites/operator ./suites/incidents/...) $${FOCUS:+--focus "$$FOCUS"} --budget $(or $(BUDGET),10m) $(if $(TAGS),-- -tags $(TAGS))

dist:
	ci/dist.sh $(VERSION) dist

generate:
	cd suites && for p in operator incidents/gardener incidents/metal3 incidents/gce incidents/juju; do \
		go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 object crd paths=./$$p output:crd:dir=$$p/crds || exit; done
