PYTHON ?= python3
BIN := .venv/bin
KERNELS := CMakeLists.txt pyproject.toml $(shell find kernels -type f)

.PHONY: install example test lint bench

install: .venv/installed

# Editable, so only a change to the kernels needs another install.
.venv/installed: $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

example: install
	mkdir -p example
	$(BIN)/gpuvar simulate -n 18 -o example/curves.csv
	$(BIN)/gpuvar classify example/curves.csv

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
