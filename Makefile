.PHONY: build test lint chaos bench dist clean

# Flags for one target, as in: make test TESTFLAGS='-run Slow -v', or: make bench BENCHFLAGS='-quick -rows stream'
TESTFLAGS ?=
BENCHFLAGS ?=
CHAOSFLAGS ?= -chaos.seed 1 -chaos.jobs 350000 -chaos.faults 350

build:
	CGO_ENABLED=0 go build -trimpath -o bin/beanrow ./cmd/beanrow

test:
	@.ci/install test
	go test -race -count=1 -timeout 15m $(TESTFLAGS) ./...

lint:
	@.ci/install lint
	@.ci/lint

chaos:
	@.ci/install test
	go test -count=1 -v -timeout 1h -run '^TestChaos$$' ./e2e $(CHAOSFLAGS)

bench: build
	@.ci/install test
	go run ./bench -beanrow bin/beanrow $(BENCHFLAGS)

dist:
	rm -rf dist
	packaging/dist dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

clean:
	rm -rf bin dist .tools
