PYTHON ?= python3
BIN = .venv/bin
LOWEST = build/lowest
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

# The tests' libraries are compiled as they are imported, which must happen only once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs lowest maps studies test

demo: .venv/.installed
	$(BIN)/spatial-dtr demo

docs: .venv/.installed-dev
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/manual
	@echo "Open build/manual/index.html"

maps: .venv/.installed-dev
	$(BIN)/python maps/redraw.py

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports
	$(PYTEST) -m "not study"

studies: .venv/.installed-dev
	$(PYTEST) -m study

# The tests on the lowest versions that pyproject.toml allows, but for torch, which stays as pinned.
lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --no-deps --constraint constraints.txt torch uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[deep,cluster]"
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) "arviz<1" piqp playwright pytest pytest-xdist
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(TESTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[deep,cluster,dev,docs]"
	touch $@
