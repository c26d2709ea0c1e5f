version: "2"
run:
  build-tags: [bench, defects, browser, record, slow]
linters:
  default: standard
  enable: [misspell, unconvert]
formatters:
  enable: [gofmt]
