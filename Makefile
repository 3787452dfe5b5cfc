PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs examples bench

demo: .venv/has-train
	run=runs/demo-$$(date +%Y%m%d-%H%M%S) && \
	$(BIN)/dackel train quick --out $$run && \
	$(BIN)/dackel tournament $$run racer trusting --field champion --players 2 --games 20000

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(if $(SLOW),,-m "not slow")

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

docs: .venv/has-dev
	$(BIN)/mkdocs build --strict

examples: .venv/has-train
	$(INSTALL) --requirement examples/requirements.txt
	for example in examples/*.py; do echo $$example; $(BIN)/python $$example || exit 1; done

bench: .venv/has-train
	$(INSTALL) --requirement benchmarks/requirements.txt
	$(BIN)/python benchmarks/run.py $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-train: pyproject.toml setup.py constraints.txt | $(BIN)/python
	@echo "Installing into .venv. This takes a few minutes."
	$(INSTALL) --editable ".[train]"
	@touch $@

.venv/has-dev: pyproject.toml setup.py constraints.txt | $(BIN)/python
	@echo "Installing into .venv. This takes a few minutes."
	$(INSTALL) --editable ".[train,cluster,jax,llm,openspiel,web,dev]"
	@touch $@ .venv/has-train
