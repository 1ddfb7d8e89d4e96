version: "2"

run:
  tests: true
  build-tags: [image, node]

linters:
  default: standard
  enable:
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - revive
    - unparam
  settings:
    exhaustive:
      # Only a switch under //exhaustive:enforce needs every case. A default does not excuse one.
      explicit-exhaustive-switch: true
      default-signifies-exhaustive: false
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
