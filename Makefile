.PHONY: build test demo lint bench soak soak-mutants

build:
	go build -o bin/tend ./cmd/tend

# -count=1: results depend on servers and binaries that Go's test cache cannot see.
test:
	@test/tools.sh >/dev/null
	@test/tools.sh streaming-etcd >/dev/null
	go test -race -count=1 -timeout 15m ./...

demo:
	@go run ./test/demo

lint:
	tools=$$(test/tools.sh lint) && "$$tools/golangci-lint" run ./...
	go vet ./...

# For example: make bench BENCH='-rows delete,pods -repeats 1 -scale 0.1'
bench:
	@go run ./test/bench $(BENCH)

DURATION ?= 10m
SEED ?= 1
soak:
	go test -count=1 -timeout 0 -v -run TestCampaign ./test/soak -duration $(DURATION) -seed $(SEED)

soak-mutants:
	@go run ./test/soak/mutants
