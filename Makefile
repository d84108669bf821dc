PYTHON ?= python3
PORT ?= 8000
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start many processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-quick test-slow test-postgresql test-team bench lint docs constraints

run: $(VENV)/.run
	$(BIN)/python manage.py serve --demo --port $(PORT)

test: $(VENV)/.test
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

test-quick: $(VENV)/.test
	$(BIN)/pytest -n auto --maxprocesses 4 -m quick $(ARGS)

test-slow: $(VENV)/.test
	$(BIN)/pytest -n auto --maxprocesses 4 -m 'slow and not team' $(ARGS)

# These two start scratch servers of their own. They need PostgreSQL's programs, and the second needs Redis too.
test-postgresql: $(VENV)/.test
	$(BIN)/python -m tests.team.with_postgres $(BIN)/pytest -n auto --maxprocesses 4 -m 'database and not browser and not team' $(ARGS)

test-team: $(VENV)/.test
	$(BIN)/pytest -n auto --maxprocesses 4 -m team $(ARGS)

# Every benchmark, or one: make bench ONLY=judge
ONLY ?= $(filter-out __init__ harness large_store,$(basename $(notdir $(wildcard tests/benchmarks/*.py))))
bench: $(VENV)/.test
	@status=0; for name in $(ONLY); do $(BIN)/python -m tests.benchmarks.$$name $(ARGS) || status=1; done; exit $$status

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.run
	$(BIN)/python -m tests.command_reference

# Pins the newest versions that fit pyproject.toml.
constraints: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "flaskeval needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: EXTRAS =
$(VENV)/.test: EXTRAS = [team,test]
$(VENV)/.lint: EXTRAS = [team,test,lint]
$(VENV)/.run $(VENV)/.test $(VENV)/.lint: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.$(EXTRAS)'
	@touch $@
