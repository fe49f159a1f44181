# Linting needs golangci-lint on PATH; .ci/install provides it and all that the slow tests use.

.PHONY: build test generate compat truth e2e repeatability e2e-cluster conformance lint bench image

build:
	CGO_ENABLED=0 go build -o bin/probebench ./cmd/probebench

# The race detector needs a C compiler. Without one, the tests run all the same.
# It would slow advice and kubelet, which are pure arithmetic on one goroutine, tenfold.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race -gcflags ./internal/advice=-race=false -gcflags ./internal/kubelet=-race=false)

test:
	go test $(RACE) ./...

# Rewrites the docs, schemas and golden reports that come from the code.
generate:
	go test ./report -update
	go test ./cmd/probebench ./internal/findings -run TestGenerated -update

# Fails on a break of the released Go API, flags, JSON fields or stored files.
compat:
	go test -tags compat -run 'Release' ./test/compat ./cmd/probebench ./report

# The scoreboard: verdicts and advice against a simulated kubelet, on generated apps.
APPS ?= 5000
SEED ?= 2000000

truth:
	go test -tags truth -count 1 -timeout 1h -v ./test/truth -apps $(APPS) -seed $(SEED)

# These mostly wait, so many run at once.
e2e:
	go test -tags e2e -count 1 -timeout 15m -p 1 -parallel 10 ./test/e2e/... ./test/action ./report

# Runs of the default length, 20 or 30 of each kind: about ten minutes.
repeatability:
	PROBEBENCH_REPEAT=1 go test -tags e2e -count 1 -timeout 1h -parallel 10 -v -run Repeated ./test/e2e

e2e-cluster:
	test/cluster/run

conformance:
	cd test/conformance && go test ./...

GOLANGCI_LINT ?= golangci-lint

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet -tags e2e,cluster,compat,truth ./...
	$(GOLANGCI_LINT) run ./...
	cd test/conformance && go vet ./... && $(GOLANGCI_LINT) run ./...

bench:
	test/bench/run

image:
	go run ./tools/image
