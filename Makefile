# Environments live outside the checkout, and are reused: torch alone is several GB.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/batchloom
PYTHON ?= python3
VENV := $(CACHE)/venv
BIN := $(VENV)/bin
LINT_VERSION := v2.12.2
LINT := $(CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint
# The newest tokenizers cannot share an environment with the one that the tests need.
NEWEST := $(CACHE)/bench/tokenizers-1

.PHONY: demo test bench cgocheck cross arm64 windows environments packages lint lib install tools

# Installs the package with its own dependencies only, and runs the main job on the sample.
demo:
	$(PYTHON) -m venv $(CACHE)/demo
	$(CACHE)/demo/bin/pip install --quiet .
	$(CACHE)/demo/bin/python examples/demo.py

# Runs every test. The Python tests use the installed package.
test: install
	go test -race ./...
	go test -tags purego ./core/...
	$(BIN)/pytest

# Prints a row of ratios for each job. ONLY picks jobs by a part of their name.
bench: install
	$(BIN)/pip install --quiet -r bench/requirements.txt
	test -d $(NEWEST) || $(BIN)/pip install --quiet --no-deps --target $(NEWEST) 'tokenizers>=1'
	@echo "| Job | batchloom, ms | Rival | ms | Ratio | Target | Rounds | Other rivals |"
	@echo "|---|--:|---|--:|--:|---|--:|---|"
	@for script in $$(grep -l '^from harness import.*main' bench/*.py); do $(BIN)/python $$script $(ONLY) || exit; done
	test -n "$(ONLY)" || { $(BIN)/python bench/scale.py && $(BIN)/python bench/growth.py; }

# Runs the tests that share memory with C against a build that checks every pointer it stores.
cgocheck: tools
	rm -rf build $(CACHE)/cgocheck
	GOEXPERIMENT=cgocheck2 $(BIN)/pip install --quiet --no-deps --target $(CACHE)/cgocheck .
	PYTHONPATH=$(CACHE)/cgocheck $(BIN)/pytest tests/test_batch.py tests/test_loader.py tests/test_processes.py

# Compiles the core for the systems that the tests do not run on.
cross:
	for target in linux/arm64 darwin/arm64 windows/amd64; do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go vet ./core/... || exit; done

# Runs the core's tests, and so the NEON kernels, under emulation. It needs qemu-user.
arm64:
	GOARCH=arm64 go test -exec qemu-aarch64 ./core/...

# Builds the library for Windows, checks its exports, and runs some tests under Wine.
windows: tools
	.ci/windows $(BIN)

# Runs the tests of forks and loaders on other Pythons, with the oldest dependencies allowed.
environments: tools
	.ci/environments $(BIN)

packages: tools
	.ci/packages $(BIN)

lint: tools $(LINT)
	@test -z "$$(gofmt -l .)" || { gofmt -d .; exit 1; }
	$(LINT) run
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict python

# Builds the library in place, for running with PYTHONPATH=python.
lib:
	$(BIN)/python setup.py --quiet build_ext --inplace

install: tools
	rm -rf build
	$(BIN)/pip install --quiet --force-reinstall --no-deps .

tools:
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements-dev.txt

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
