version: "2"
run:
  build-tags: [peers]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, gocyclo, misspell, nilerr, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    gocyclo:
      min-complexity: 20
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
