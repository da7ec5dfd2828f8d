# Each target first installs what it lacks. `make help` lists them.

PYTHON ?= python3
VENV := .venv/bin/python
VERIFY := .venv/bin/durcut verify --allow-missing tamarin --allow-missing apalache
# Without make's flags, cargo counts the cores itself.
CARGO_TEST := MAKEFLAGS= cargo test --locked --quiet --workspace --exclude durcut-python
export PATH := $(PATH):$(HOME)/.cargo/bin

# A virtual environment holds absolute paths, so a moved or copied checkout must install again.
ENVIRONMENT := .venv/installed-$(firstword $(shell pwd -P | cksum))
# The system's packages are looked for again only when they, the search path or our needs change.
FOUND := .cache/found/$(firstword $(shell { echo "$$PATH $(PYTHON)"; \
	cat /var/lib/dpkg/status scripts/install_system.py Cargo.toml; } 2>&1 | cksum))
NATIVE := checker/durcut/checker/_native
EXTENSION := $(firstword $(wildcard $(NATIVE).*.so) $(NATIVE).so)
RUST_SOURCES := Cargo.toml Cargo.lock checker/Cargo.toml checker/binding/Cargo.toml \
	$(shell find checker/src checker/binding/src)

.PHONY: check check-deep check-install test lint lint-python lint-rust test-rust bench bench-checker bench-general bench-certify bench-recorded bench-timeline bench-traces bench-replicator bench-observer bench-defences attack-table release-record setup prebuild-tools prebuild-rust build help clean

# Installing must go step by step. Only targets that install nothing run side by side.
SIDE_BY_SIDE := $(MAKE) --no-print-directory --jobs 2 PARALLEL=yes
ifndef PARALLEL
.NOTPARALLEL:
endif

check: needs-claims+nbd+coq+vm build ## Run every claim
	@$(VERIFY) $(ARGS)

check-deep: needs-claims+nbd+coq+vm build ## The same, with the deep claims
	@$(VERIFY) --deep $(ARGS)

check-install: needs-claims+nbd build ## Install as a wheel, an sdist, from git and as a crate, and use each
	$(VENV) scripts/check_install.py $(ARGS)

test: setup ## Run the linters, the type checker and the tests
	@$(SIDE_BY_SIDE) lint-python test-rust
	$(VENV) -m pytest -q -n auto --dist loadfile --no-loadscope-reorder --timeout 900 $(ARGS)

lint: needs-claims+nbd+coq+vm+test build ## Run only the linters and the type checker
	@$(SIDE_BY_SIDE) lint-python lint-rust

lint-python:
	$(VENV) -m ruff check
	$(VENV) -m ruff format --check
	$(VENV) -m mypy

lint-rust:
	cargo fmt --all --check
	MAKEFLAGS= PYO3_PYTHON="$(CURDIR)/$(VENV)" cargo clippy --profile test --locked --quiet --workspace --all-targets -- -D warnings

test-rust: lint-rust
	$(CARGO_TEST)

bench: ## Run every benchmark; with ARGS, only the checker's
	@$(MAKE) --no-print-directory --keep-going bench-checker $(if $(ARGS),,bench-general bench-certify bench-recorded bench-timeline bench-traces bench-replicator bench-observer bench-defences)

bench-checker: needs-bench build ## Time the checker beside Porcupine
	$(VENV) bench/run.py $(ARGS)

bench-general: needs-bench build ## Time the general checker beside Porcupine
	$(VENV) bench/general.py $(ARGS)

bench-certify: needs-coq build ## Time certified verdicts
	$(VENV) bench/certify.py $(ARGS)

bench-recorded: needs-nbd+vm build ## Time the checker on real file systems' histories
	$(VENV) bench/recorded.py

bench-timeline: needs-test build ## Time the timeline of a million requests in Chromium
	$(VENV) bench/timeline.py

bench-traces: build ## Time import and stats on each format of trace
	$(VENV) bench/traces.py $(ARGS)

bench-replicator: needs-nbd build ## Time the replicator beside nbdkit
	$(VENV) bench/replicator.py $(ARGS)

bench-observer: needs-nbd+test build ## Time record and observe with and without a trusted store
	$(VENV) bench/observer.py $(ARGS)

bench-defences: build ## Simulate the counter protocols under contention, and draw docs/defences.svg
	$(VENV) bench/defences.py $(ARGS)

attack-table: build ## Run the attacks, and write their tables into docs/attacks.md
	$(VENV) -m durcut.harness._attack_table

release-record: build ## Record the latest results in review/, for the site of an installed durcut
	$(VENV) -m durcut.harness._review.release

setup: needs-claims+nbd+coq+vm+test build ## Install and build all that the tests need
	@$(SIDE_BY_SIDE) prebuild-tools prebuild-rust

prebuild-tools:
	@$(VENV) scripts/prebuild.py

prebuild-rust:
	@$(CARGO_TEST) --no-run

# Where Python may not write bytecode as it runs, each process would compile all of durcut again.
build: needs-build $(EXTENSION) ## Install just enough for durcut check, record and probe
	@$(VENV) -m compileall -qq $(wildcard */durcut) harness/tests/nbd/mock_disks.py || true

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 18

clean: ## Remove all that was built, fetched or cached
	rm -rf .venv .cache build dist target *.egg-info $(NATIVE).*.so

needs-%:
	@test -e $(FOUND)-$* || { $(PYTHON) scripts/install_system.py $(sort build $(subst +, ,$*)) \
		&& mkdir -p $(dir $(FOUND)) && touch $(FOUND)-$*; }

$(ENVIRONMENT): requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(VENV) -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@rm -f .venv/installed-* && touch $@

$(EXTENSION): $(ENVIRONMENT) pyproject.toml setup.py $(RUST_SOURCES)
	@echo "Building the checker."
	$(VENV) -m pip install --quiet --disable-pip-version-check --no-build-isolation --editable .
	@touch -c $@
