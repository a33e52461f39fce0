# `make demo` and `make test` each make .venv if it is missing, install into it, and run.
PYTHON ?= python3
BIN := .venv/bin
ifeq ($(OS),Windows_NT)
PYTHON := python
BIN := .venv/Scripts
endif
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-all lint

demo: .venv/installed-train
	$(BIN)/batman train --players 2 --opponents random --seconds 60 --seed 0 --out runs/demo --overwrite

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing batman-env[$*] into .venv. The first time, this takes a few minutes."
	$(INSTALL) ".[$*]"
	touch $@
