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

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
