# Every target sets up its own environment; Python 3.11 or later and make are all that is needed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-oldest test-install clean

demo: .venv/.core
	@echo "examples/churn.csv is generated data; no real customer is in it."
	$(BIN)/baselift evaluate examples/churn.csv --target churned --split split \
		--pred model=p_model --rule "today=active = 0 AND age >= 50" \
		--metric "payoff(tp=1000,fp=-250)" --html build/demo.html
	@echo "The same report as a page: build/demo.html"

# One thread for each library, since the tests already run on every core.
ALONE := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1

test: .venv/.dev
	$(ALONE) $(BIN)/pytest -q -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The lowest versions that pyproject.toml allows, with pandas 2, and statsforecast to compare with.
test-oldest:
	$(PYTHON) -m venv build/oldest
	$(PYTHON) .ci/oldest.py > build/oldest/constraints.txt
	build/oldest/bin/pip install -q -c build/oldest/constraints.txt -e ".[test]" statsforecast
	$(ALONE) build/oldest/bin/pytest -q -n auto -m "not simulation"

test-install:
	PYTHON=$(PYTHON) bash .ci/install-check

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.core
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

clean:
	rm -rf .venv build
