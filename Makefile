PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test test-slow soak lint bench docs

run: $(INSTALLED)
	$(BIN)/sweep submit grids/eve_vs_power.yaml
	$(BIN)/sweep plot results/eve_vs_power.zarr

test: $(INSTALLED)
	$(BIN)/pytest -m "not slow and not soak"

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

soak: $(INSTALLED)
	$(BIN)/pytest -m soak -s

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(INSTALLED)
	{ sed '/^## /,$$d' docs/parameters.md; $(BIN)/sweep params eavesdropper --markdown; echo; \
	  $(BIN)/sweep params transfer --markdown; } > docs/parameters.new
	mv docs/parameters.new docs/parameters.md

bench: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/pip install --quiet --no-deps torchsig==2.2.0
	$(BIN)/python -m benchmarks $(ONLY)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
