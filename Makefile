# `make demo` and `make test` need nothing but Python: they set up .venv first.
CANDIDATES := python3 python3.15 python3.14 python3.13 python3.12 python3.11 python
SUPPORTED := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for python in $(CANDIDATES); do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin

.PHONY: demo test lint wheel-check

demo: .venv/installed
	$(BIN)/python scripts/train.py

test: .venv/installed
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Runs the demo from a built wheel, in a clean environment outside the checkout.
wheel-check: .venv/installed
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	$(BIN)/python -m build --outdir "$$folder" . >/dev/null && \
	$(BIN)/python -m venv "$$folder/venv" && cd "$$folder" && \
	venv/bin/pip install --quiet --upgrade setuptools *.whl && \
	venv/bin/bilstm-theano train --out demo && \
	venv/bin/bilstm-theano trace demo --text "leave Taipei"

.venv/installed: setup.cfg
	@[ -n "$(PYTHON)" ] && $(PYTHON) -c '$(SUPPORTED)' || { \
		echo "bilstm_theano needs Python 3.11 or newer: install one, or name it with make PYTHON=/path/to/python."; \
		exit 1; } >&2
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
