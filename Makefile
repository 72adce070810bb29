# `make demo` and `make test` need nothing but Python: they set up .venv first.
CANDIDATES := python3 python3.12 python3.11 python3.10 python
SUPPORTED := import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 12))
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
		echo "bilstm_theano needs Python 3.10, 3.11 or 3.12, because Aesara runs on no newer one: install one, or name it with make PYTHON=/path/to/python."; \
		exit 1; } >&2
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
