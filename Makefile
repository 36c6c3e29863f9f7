PYTHON ?= python3
BIN := .venv/bin

.PHONY: app demo test lint install

app: .venv/installed
	$(BIN)/vos app $(if $(FOLDER),"$(FOLDER)")

demo: .venv/installed
	$(BIN)/vos demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

install: .venv/installed

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e ".[sam2,decord,dev]"
	touch $@ .venv/installed
