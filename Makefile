PYTHON ?= $(shell command -v python3.11 || echo python3)
CORES ?= all
BIN := .venv/bin

.PHONY: run test test-slurm bench

run: .venv/installed
	$(BIN)/snakemake --cores $(CORES)
	@cat results/tables/sample-*.md

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# As root, on Debian or Ubuntu. `make test` includes these tests wherever they can run.
test-slurm: .venv/installed-dev
	tests/install-slurm.sh
	CI=true $(BIN)/pytest tests/test_slurm.py

# About 50 minutes on two cores. docs/performance.md explains it, and ARGS.
bench: .venv/installed .venv-flair/installed .venv-trainer/installed
	$(BIN)/python benchmarks/bench.py $(ARGS)

.venv-%/installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

.venv/installed: envs/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/installed-dev: .venv/installed envs/requirements-dev.txt
	$(BIN)/pip install --quiet --requirement envs/requirements-dev.txt
	touch $@
