# `make demo` and `make test` need only Python 3.11 or later; each sets up what it uses.
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo test lint

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@

demo: $(VENV)/installed
	python examples/demo.py

lint: $(VENV)/installed
	ruff check .
	ruff format --check .
	basedpyright --pythonpath $(VENV)/bin/python
	lint-imports

test: lint
	lit --succinct --verbose tests/filecheck $(wildcard examples/*/tests)
	pytest --quiet --numprocesses auto

include $(wildcard benchmarks/*.mk)
