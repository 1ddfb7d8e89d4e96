version: "2"

run:
  tests: true
  build-tags: [image]

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - revive
    - unparam
  exclusions:
    rules:
      # Naming an embedded field says whose object or resource is meant.
      - {linters: [staticcheck], text: QF1008}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
