PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
KERNELS := CMakeLists.txt pyproject.toml $(shell find kernels -type f)

.PHONY: install example test quick-test lint bench general-model models

install: .venv/installed

# Editable, so only a change to the kernels needs another install.
.venv/installed: $(KERNELS) | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/test-tools: .venv/installed
	$(PIP) --editable '.[test]'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

example: install
	mkdir -p example
	$(BIN)/gpuvar simulate -n 18 -o example/curves.csv
	$(BIN)/gpuvar classify example/curves.csv

test: .venv/test-tools
	$(BIN)/pytest

quick-test: .venv/test-tools
	$(BIN)/pytest -m "not slow"

lint: .venv/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(shell find kernels -type f)

# The shipped models, from the labelled surveys in $(DATA): a folder each, with
# lightcurves.parquet and catalog.parquet. Only their train splits are read.
DATA ?= ../shared/data
SURVEYS := crts_south crts_north crts_field asas3_acvs asas3_macc eros2_lmc ogle3_lmc \
	ogle4_lmc_cepheids ogle2_be hipparcos_ogle gaia_dr3 m33_miras sdss_rrlyrae ztf_yso
labelled = $(foreach s,$(1),$(DATA)/$(s)/lightcurves.parquet --labels $(DATA)/$(s)/catalog.parquet)

general-model: .venv/test-tools
	$(BIN)/gpuvar train $(call labelled,$(SURVEYS)) --train-periods --device cpu -o gpuvar/models/general/weights
	$(BIN)/python -m gpuvar.training.general.colours $(DATA)/asassn_96/catalog.parquet \
		$(DATA)/*_catalog/catalog.parquet $(DATA)/asas3_macc/catalog.parquet $(DATA)/ztf_yso/catalog.parquet

ASASSN_SURVEYS := crts_south crts_north asas3_acvs asas3_macc hipparcos_ogle eros2_lmc ztf_yso ogle2_be

# In this order: the second fits the forest of eclipses at the first one's periods.
models: general-model
	$(BIN)/gpuvar train $(call labelled,$(ASASSN_SURVEYS)) --recipe asassn --augment \
		--per-group 120 --trees 200 --device cpu -o gpuvar/models/asassn/weights
	cp gpuvar/models/asassn/weights/binaries.npz gpuvar/types/
	$(BIN)/python -m gpuvar.training.lpv.shipped $(DATA) -o gpuvar/models/lpv/weights --threads 1

bench: install
	$(PIP) light-curve nifty-ls
	$(BIN)/python bench/classify.py $(DATA)/crts_south/lightcurves.parquet
