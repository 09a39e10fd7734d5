# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
FLOORS := build/floors

.PHONY: demo docs test lint bench floors

demo: .venv/installed
	$(BIN)/netspec new demo/car.toml --example car --force
	$(BIN)/netspec check demo/car.toml
	$(BIN)/netspec train demo/car.toml --force
	$(BIN)/netspec draw demo/car.trained.toml -o demo/car.svg

docs: .venv/installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/docs
	@echo "Open build/docs/index.html"

test: lint
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

# The README's first steps on every engine, with the lowest versions that pyproject.toml allows.
floors:
	$(PYTHON) -m venv --clear $(FLOORS)
	$(FLOORS)/bin/pip install --quiet uv pytest
	$(FLOORS)/bin/uv pip install --python $(FLOORS) --resolution lowest-direct --requirements pyproject.toml
	$(FLOORS)/bin/pip install --quiet --no-deps --editable .
	NUMBA_CACHE_DIR=$(CURDIR)/$(FLOORS)/numba $(FLOORS)/bin/pytest -q tests/test_first_steps.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
