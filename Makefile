# Only a rule that installs into an environment looks for a Python. It keeps that environment's own
# if it will do, and otherwise tries every folder of the PATH, since a pyenv shim may not run.
PYTHON ?= $(or $(FOUND_PYTHON),$(error $(NO_PYTHON)))
SUITS := import ensurepip, sys, venv; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
FOUND_PYTHON = $(shell IFS=:; \
	suits() { "$$1" -c '$(SUITS)' >/dev/null 2>&1 && echo "'$$1'" && exit; }; \
	suits $(@D)/bin/python; \
	for name in python3.11 python3.12 python3.13 python3 python; do \
		for folder in $$PATH; do suits "$$folder/$$name"; done; \
	done)
NO_PYTHON := Found no Python 3.11, 3.12 or 3.13 with venv. Install one, such as python3.12-venv \
	with apt, python@3.12 with brew or python=3.12 with conda, or name yours with PYTHON=PATH
# An environment that another version of Python made is emptied first.
OTHER_PYTHON = $(filter-out $(shell $(@D)/bin/python -V 2>/dev/null),$(shell $(PYTHON) -V))
MAKE_VENV = $(PYTHON) -m venv $(if $(OTHER_PYTHON),--clear) $(@D)

CORES ?= all
BIN := .venv/bin

.PHONY: run test test-quick test-slurm check-gpu bench bench-corpus bench-fast-paths bench-few-shot \
	bench-entities bench-labelling bench-racing bench-search bench-serve bench-small

run: .venv/installed
	$(BIN)/encoderlab run --cores $(CORES)

# The order of imports depends on which folders exist, and ruff's cache does not notice a new one.
test: .venv/installed-dev
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-quick: .venv/installed-dev
	$(BIN)/ruff check --no-cache .
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

# As root, on Debian or Ubuntu. `make test` includes these tests wherever they can run.
test-slurm: .venv/installed-dev
	tests/install-slurm.sh
	CI=true $(BIN)/pytest tests/pipeline/test_slurm.py

# At most eight minutes, and no network. docs/reference/gpu.md explains it, and ARGS. Without a .venv, it
# takes a Python that has torch already, and installs only if there is none.
HAS_TORCH := import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))
check-gpu:
	@python=$(BIN)/python; \
	$$python -c '$(HAS_TORCH)' 2>/dev/null || python=$(if $(filter file,$(origin PYTHON)),python3,$(PYTHON)); \
	$$python -c '$(HAS_TORCH)' 2>/dev/null || { python=$(BIN)/python; $(MAKE) .venv/installed; } && \
	PYTHONPATH=workflow $$python -m encoderlab.gpu_check $(ARGS)

# About two hours on two cores. docs/reference/performance.md explains it, and ARGS.
bench: .venv/installed .venv-flair/installed .venv-trainer/installed .venv-datatrove/installed \
		.venv-runtimes/installed
	$(BIN)/python benchmarks/bench.py $(ARGS)

# About five minutes on two cores, with 3 GB of disk and no network. It needs Linux.
bench-corpus: .venv/installed
	$(BIN)/python benchmarks/corpus_growth.py $(ARGS)

# About a minute, with 2 GB of disk and no network.
bench-search: .venv/installed
	$(BIN)/python benchmarks/search_growth.py

# About five minutes on two cores, and no network.
bench-fast-paths: .venv/installed
	$(BIN)/python benchmarks/fast_paths.py $(ARGS)

# Half an hour to two hours on one core, nearly all of it SetFit's.
bench-few-shot: .venv/installed .venv-setfit/installed
	$(BIN)/python benchmarks/few_shot.py $(ARGS)

# About a quarter of an hour on two cores.
bench-entities: .venv/installed
	$(BIN)/python benchmarks/entities.py $(ARGS)

# About 40 minutes on two cores.
bench-labelling: .venv/installed
	$(BIN)/python benchmarks/labelling.py $(ARGS)
	$(BIN)/python benchmarks/labelling_coverage.py $(ARGS)
	$(BIN)/python benchmarks/labelling_growth.py $(ARGS)
	$(BIN)/python benchmarks/familiar.py $(ARGS)

# About a minute. ARGS names a classifier and a file with one text a line.
bench-serve: .venv/installed
	$(BIN)/python benchmarks/serving.py $(ARGS)

# About two minutes on two cores, and no network.
bench-small: .venv/installed
	$(BIN)/python benchmarks/small_trials.py

# About half an hour on two cores.
bench-racing: .venv/installed
	$(BIN)/python benchmarks/racing.py $(ARGS)

.venv-%/installed: benchmarks/peers/%.txt
	$(MAKE_VENV)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

.venv/installed: envs/requirements.txt pyproject.toml
	$(MAKE_VENV)
	$(BIN)/pip install --quiet --requirement envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/installed-dev: .venv/installed envs/requirements-dev.txt envs/requirements-transformers-4.txt
	$(BIN)/pip install --quiet --requirement envs/requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/transformers-4 \
		--requirement envs/requirements-transformers-4.txt
	touch $@
