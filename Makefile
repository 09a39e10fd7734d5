# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/netspec new demo/car.toml --example car --force
	$(BIN)/netspec check demo/car.toml
	$(BIN)/netspec train demo/car.toml --force
	$(BIN)/netspec draw demo/car.trained.toml -o demo/car.svg

test: lint
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
