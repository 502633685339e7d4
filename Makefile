PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo install test quick long check

demo: install
	$(BIN)/roca demo

install: .venv/.installed

# Ordered by their number of tests, the slow files would come last and leave a core idle.
test: .venv/.for-tests
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder -m "not long" $(ARGS)

quick:
	$(MAKE) test ARGS='-m "not server and not model and not slow and not long" $(ARGS)'

long:
	$(MAKE) test ARGS='-m long $(ARGS)'

check: .venv/.for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing RoCA into .venv, which takes a minute or two"
	$(INSTALL) --editable .
	@touch $@

# The tests import a small part of what is installed, so compiling it all would waste minutes.
.venv/.for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable ".[dev,embeddings,s3,gcs,azure,delta,iceberg,sql,contracts,lineage,baselines]"
	@touch $@ .venv/.installed

docs/report.schema.json: FORCE
	$(BIN)/python -c "import json, roca.report.model as m; print(json.dumps(m.Report.model_json_schema(mode='serialization'), indent=1))" > $@

FORCE:
