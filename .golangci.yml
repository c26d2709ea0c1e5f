version: "2"
run:
  build-tags: [defects, browser, versions]
linters:
  default: standard
  enable: [misspell, unconvert]
formatters:
  enable: [gofmt]
