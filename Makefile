.PHONY: build test test-race test-versions test-node demo lint bench soak soak-mutants image image-test

build:
	go build -o bin/tend ./cmd/tend

# These mostly wait, so they start first.
SLOW = ./test/chart ./engine/internal/parity ./engine/internal/cache

# -count=1: results depend on servers and binaries that Go's test cache cannot see.
# -vet=off: `make lint` runs all of vet.
test:
	@test/tools.sh >/dev/null
	@test/tools.sh streaming-etcd >/dev/null
	@test/tools.sh promtool >/dev/null
	go test $(RACE) -count=1 -vet=off -timeout 15m $(SLOW) ./...

# It takes almost twice as long, and needs a C compiler.
test-race: RACE = -race
test-race: test

# The end-to-end and chart tests on the oldest supported Kubernetes and Helm.
test-versions: export TEND_TEST_VERSIONS = oldest
test-versions:
	@test/tools.sh >/dev/null
	go test -count=1 -vet=off -timeout 15m ./test/e2e ./test/chart

demo:
	@go run ./test/demo

# The linter's cache holds file paths, so each checkout has its own.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	tools=$$(test/tools.sh lint) && "$$tools/golangci-lint" run ./...
	go vet -tags image,node ./...

# For example: make bench BENCH='-rows delete,pods -repeats 1 -scale 0.1'
bench:
	@go run ./test/bench $(BENCH)

DURATION ?= 10m
SEED ?= 1
soak:
	go test -count=1 -timeout 0 -v -run TestCampaign ./test/soak -duration $(DURATION) -seed $(SEED)

soak-mutants:
	@go run ./test/soak/mutants

# For example: make image IMAGE=registry.example.com/tend:0.3.0 ARCH=arm64
VERSION ?= $(shell sed -n 's/^appVersion: //p' charts/tend/Chart.yaml)
IMAGE ?= tend:$(VERSION)
ARCH ?= $(shell go env GOARCH)
BUILDER ?= $(firstword $(foreach tool,buildah podman docker,$(shell command -v $(tool))))
image:
	@test -n "$(BUILDER)" || { echo "make image needs buildah, podman or docker" >&2; exit 1; }
	CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) go build -trimpath \
		-ldflags "-s -w -X github.com/kubetend/tend/cmd/internal/cli.version=$(VERSION)" \
		-o bin/image/tend ./cmd/tend
	chmod 755 bin/image/tend
	$(BUILDER) build --platform linux/$(ARCH) -f Containerfile -t $(IMAGE) bin/image

# Needs buildah and root, so it is not part of `make test`.
image-test:
	go test -tags image -count=1 -timeout 30m -v ./test/image

# The image and the chart on a real kubelet. Needs root, so it is not part of `make test`.
# For example: make test-node RUN=WrongImage
test-node:
	@test/node/sandbox.sh --check
	test/node/build.sh
	cd test/node && ./sandbox.sh ../../bin/node/node.test -test.v -test.timeout 20m -test.run '$(RUN)'
