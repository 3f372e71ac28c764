PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark constraints

run: .venv/.run
	@$(BIN)/pith $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n auto $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

constraints: .venv/.dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--upgrade pyproject.toml -o constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.run
