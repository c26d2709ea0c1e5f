version: "2"
run:
  build-tags: [defects, browser, slow]
linters:
  default: standard
  enable: [misspell, unconvert]
formatters:
  enable: [gofmt]
