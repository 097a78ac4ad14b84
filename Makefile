# Left on, SDKs under test would probe for a cloud metadata service.
export AWS_EC2_METADATA_DISABLED := true
export SNOWFLAKE_DISABLE_PLATFORM_DETECTION := true

# Installs tools into $FRESHET_CACHE and prints where their programs are.
INSTALL := go run ./internal/rig/install

# The config whose template `make synth` writes, and where.
CONFIG := examples/freshet.yaml
OUT := cdk.out

# What `make test` runs under the race detector: the packages that start goroutines, and the
# engine's random runs, which take each source through capture, snapshots and verify.
RACED := $(addprefix ./pkg/internal/,lake ledger scan store target source/snowplow)
RACED_RUNS := ^TestModelOf
OTHERS = $(filter-out $(RACED),$(patsubst github.com/freshet-cdc/freshet/%,./%,$(shell go list ./...)))

# These start first, so that no core idles at the end.
SLOW := ./pkg/internal/engine $(addprefix ./test/,mongodb deploy soak postgres cases athena conformance install machine lambda)

# Tests keep their servers' data in memory if there is room, since most of their waiting is for fsync.
SCRATCH = $(shell findmnt -bno AVAIL,OPTIONS /dev/shm 2>/dev/null | tail -1 | awk '$$1 > 6e9 && !/noexec/ { print "TMPDIR=/dev/shm" }')

# `make lint` vets. By default a process under the race detector sleeps for a second as it exits.
# Collecting garbage less often takes a fifth off the linker's time.
GO_TEST := GORACE=atexit_sleep_ms=0 GOGC=300 go test -vet=off -parallel 4

# Where a waking process does not interrupt the running one, a busy machine switches far less.
BATCH = $(shell chrt --batch 0 true 2>/dev/null && echo chrt --batch 0)

# `make test-long` empties this.
SHORT := -short

# What `make dist` builds, such as linux/arm64. Empty means Linux and macOS, on amd64 and arm64.
PLATFORMS :=

# The settings of `make soak`, as docs/soak.md has them. Each run draws a seed, unless it is given one.
SEED := $(shell date +%s)
FAULTS := 1000
LONGEST := 1h
SOURCES := mysql,postgres,mongodb
KINDS :=

# How long `make fuzz` runs each target, and where it looks for them.
FUZZTIME := 30s
FUZZED := .

.PHONY: build dist synth tools lint test test-long test-plain test-race test-all fuzz demo bench soak

build:
	CGO_ENABLED=0 go build -trimpath -o bin/freshet ./cmd/freshet
	for name in capture snapshot load maintain; do \
		CGO_ENABLED=0 GOOS=linux go build -trimpath -tags lambda.norpc -o bin/$$name/bootstrap ./functions/$$name || exit; \
	done

dist:
	go run ./internal/dist $(PLATFORMS)

# Runs the app without the CDK's CLI, which would ask AWS whose account this is. SAM reads the metadata.
synth:
	command -v node >/dev/null || { bin=$$($(INSTALL) cdk) && PATH="$$bin:$$PATH"; } && \
	CDK_OUTDIR='$(OUT)' \
	CDK_CONTEXT_JSON='{"config": "$(CONFIG)", "aws:cdk:enable-asset-metadata": true, "aws:cdk:enable-path-metadata": true}' \
	go run ./infra/app
	@ls '$(OUT)'/*.template.json

tools:
	$(INSTALL) >/dev/null

lint:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "not gofmt-clean:" $$files >&2; exit 1; }
	go vet ./...
	bin=$$($(INSTALL) golangci-lint) && "$$bin/golangci-lint" run ./...
	bin=$$($(INSTALL) actionlint) && "$$bin/actionlint" -shellcheck "$$bin/shellcheck" && "$$bin/shellcheck" .ci/run

test: tools
	$(BATCH) $(MAKE) --no-print-directory --keep-going --jobs=2 test-plain test-race

test-long:
	$(MAKE) --no-print-directory test SHORT=

# Tests often wait for a server, so more packages run at once than there are cores.
# Without cgo they share their compiled packages with the binaries that they drive.
test-plain:
	@$(SCRATCH) CGO_ENABLED=0 $(GO_TEST) $(SHORT) -timeout 30m -p $$(($$(getconf _NPROCESSORS_ONLN) + 2)) -skip '$(RACED_RUNS)' $(SLOW) $(OTHERS)

test-race:
	$(SCRATCH) $(GO_TEST) $(SHORT) -race -timeout 30m -run '$(RACED_RUNS)' ./pkg/internal/engine
	$(SCRATCH) $(GO_TEST) $(SHORT) -race -timeout 30m -p 1 $(RACED)

# Every case on every server, at full size. One case needs 15 GB of disk.
# The CDK's bindings take minutes to compile again under -race, and infra starts no goroutine.
test-all: tools
	FRESHET_ALL=1 $(GO_TEST) -race -timeout 3h $$(go list ./... | grep -v /freshet/infra)
	FRESHET_ALL=1 $(GO_TEST) -timeout 30m ./infra/...

# By default Go shrinks each input that reaches new code for up to a minute, which can be all of a target's time.
fuzz:
	grep -rEo --include='*_test.go' '^func Fuzz\w+' $(FUZZED) | sort | { failed=0; while IFS=': ' read -r file _ name; do \
		go test -vet=off -run '^$$' -fuzz "^$$name\$$" -fuzztime '$(FUZZTIME)' -fuzzminimizetime 100x "./$${file%/*}" || failed=1; \
	done; exit $$failed; }

demo:
	go run ./test/demo

bench:
	go run ./test/bench

soak:
	go test -v -count=1 -timeout 0 ./test/soak -seed '$(SEED)' -faults '$(FAULTS)' -longest '$(LONGEST)' -sources '$(SOURCES)' -kinds '$(KINDS)'
