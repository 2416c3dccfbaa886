# Every target sets up what it needs, given Python 3.11 or later and make.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# Only `test-model` and the benchmarks need the extras `embed` and `models`, which brings PyTorch.
EXTRAS := --extra cells --extra web --extra demo --extra s3 --extra hpc --extra leiden --extra llm --extra explore
SYNC := UV_COMPILE_BYTECODE=1 $(UV) sync --quiet --frozen --inexact $(EXTRAS) --python $(PYTHON)
PARALLEL := -n auto --maxprocesses 4 --dist loadfile
PYTEST := $(BIN)/pytest $(PARALLEL)
NEWEST_PYTHON ?= 3.14
TORCH ?= torch==2.13.0

.PHONY: install demo test test-slow test-services test-scanpy test-model test-real-data test-lowest test-newest lint docs benchmark

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "narrows needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet "uv>=0.9"

install: $(UV)
	$(SYNC)
	@$(BIN)/python -m compileall -q build/*/narrows  # uv leaves out an editable package

demo: install
	$(BIN)/narrows demo --themes --prefect

# The files keep their order, which puts those that run whole commands first.
test: install
	$(PYTEST) --no-loadscope-reorder -m "not slow" $(ARGS)

test-slow: install
	$(PYTEST) --no-loadscope-reorder tests/faults tests/end_to_end $(ARGS)
	$(if $(ARGS),,$(PYTEST) -m slow)

test-services: install
	tests/install-services
	$(BIN)/pytest -n 2 --dist loadfile tests/services $(ARGS)

# scanpy has its own environment, so that no other test can come to depend on it.
test-scanpy: $(UV)
	UV_PROJECT_ENVIRONMENT=.tools/$@ $(UV) sync --quiet --frozen --no-editable --reinstall-package narrows --extra cells --group scanpy --python $(PYTHON)
	.tools/$@/bin/pytest tests/with_scanpy $(ARGS)

# This downloads models. It has its own environment, in which pip takes a CPU build if it knows one.
test-model: $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .tools/$@
	.tools/bin/python -m pip --python .tools/$@ install --quiet $(TORCH)
	$(UV) build --quiet --clear --python .tools/$@ --out-dir .tools/$@/dist
	$(UV) pip install --quiet --python .tools/$@ --reinstall-package narrows --group dev --group llm-server "$$(ls .tools/$@/dist/*.whl)[models,llm]"
	.tools/$@/bin/pytest tests/model $(ARGS)

# NARROWS_DATA=folder make test-real-data
test-real-data: install
	$(PYTEST) tests/real_data $(ARGS)

# These run the quick tests in environments of their own, with other versions than those locked.
test-lowest: VERSIONS := --resolution lowest-direct
test-lowest: INTERPRETER := $(PYTHON)
test-newest: INTERPRETER := $(NEWEST_PYTHON)
test-lowest test-newest: $(UV)
	$(UV) venv --quiet --clear --python $(INTERPRETER) .tools/$@
	$(UV) pip compile --quiet --python .tools/$@ $(EXTRAS) $(VERSIONS) pyproject.toml > .tools/$@/pins.txt
	$(UV) build --quiet --python .tools/$@ --out-dir .tools/$@/dist
	$(UV) pip install --quiet --compile-bytecode --python .tools/$@ -r .tools/$@/pins.txt --group dev .tools/$@/dist/*.whl
	.tools/$@/bin/pytest $(PARALLEL) --no-loadscope-reorder -m "not slow" $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: install
	$(BIN)/python docs/generate.py

# make benchmark ARGS="sib corpus.jsonl.gz -k 20"
benchmark: $(UV)
	$(SYNC) --extra embed --group peers $(if $(filter themes names raw-texts codebook map,$(firstword $(ARGS))),--group topic-models)
	$(BIN)/python -m benchmarks $(ARGS)
