# Linting needs golangci-lint on PATH; .ci/install provides it and all that the slow tests use.

.PHONY: build test e2e e2e-cluster conformance lint bench image

build:
	CGO_ENABLED=0 go build -o bin/probebench ./cmd/probebench

# The race detector needs a C compiler. Without one, the tests run all the same.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

test:
	go test $(RACE) ./...

e2e:
	go test -tags e2e -count 1 -timeout 15m ./test/e2e/... ./report/...

e2e-cluster:
	test/cluster/run

conformance:
	cd test/conformance && go test ./...

GOLANGCI_LINT ?= golangci-lint

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet -tags e2e,cluster ./...
	$(GOLANGCI_LINT) run ./...
	cd test/conformance && go vet ./... && $(GOLANGCI_LINT) run ./...

bench:
	test/bench/run

image:
	go run ./internal/image
