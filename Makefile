# `make demo` and `make test` need nothing but Python: they set up .venv first.
CANDIDATES := python3 python3.15 python3.14 python3.13 python3.12 python3.11 python
SUPPORTED := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for python in $(CANDIDATES); do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint wheel-check

demo: $(VENV)/installed
	$(BIN)/python scripts/train.py

test: $(VENV)/installed
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Runs the demo from a built wheel, in a clean environment outside the checkout.
wheel-check: $(VENV)/installed
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	$(BIN)/python -m build --outdir "$$folder" . >/dev/null && \
	$(BIN)/python -m venv "$$folder/venv" && cd "$$folder" && \
	venv/bin/pip install --quiet --upgrade setuptools *.whl && \
	venv/bin/bilstm-theano train --out demo && \
	venv/bin/bilstm-theano trace demo --text "leave Taipei"

$(VENV)/installed: setup.cfg
	@[ -n "$(PYTHON)" ] && $(PYTHON) -c '$(SUPPORTED)' || { \
		echo "bilstm_theano needs Python 3.11 or newer: install one, or name it with make PYTHON=/path/to/python."; \
		exit 1; } >&2
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
