version: 2
project_name: tend

builds:
  - main: ./cmd/tend
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/kubetend/tend/cmd/internal/cli.version={{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, docs, examples, charts]

# Built only when IMAGE_REPOSITORY names a repository to push to.
dockers_v2:
  - disable: '{{ not (isEnvSet "IMAGE_REPOSITORY") }}'
    dockerfile: Containerfile
    images: ['{{ envOrDefault "IMAGE_REPOSITORY" "tend" }}']
    tags: ["{{ .Version }}"]
    platforms: [linux/amd64, linux/arm64]

release:
  draft: true
