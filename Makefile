PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: setup demo test bench lock

setup: .venv/.package .venv/stock

demo: setup
	$(BIN)/autohorizon demo

test: setup
	scripts/system-packages --tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadgroup

bench: setup
	$(BIN)/autohorizon bench

.venv/.dependencies: requirements/lock.txt
	scripts/system-packages
	$(PYTHON) -m venv --clear .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip install --quiet --no-compile --no-deps --require-hashes -r $<
	-$(BIN)/python -m compileall -qq -j 0 .venv/lib
	touch $@

# The build is for the messages. The .pth file puts this checkout first, so that edits need no rebuild.
.venv/.package: .venv/.dependencies $(wildcard msg/* srv/* action/*) CMakeLists.txt setup.py
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --force-reinstall .
	rm -rf *.egg-info
	$(BIN)/python scripts/link_checkout.py
	touch $@

# The baseline of `autohorizon bench`. Only that command's own process for it has this folder on its path.
.venv/stock: .venv/.dependencies requirements/stock.txt
	rm -rf $@
	$(BIN)/pip install --quiet --no-compile --no-deps --require-hashes --target $@ -r requirements/stock.txt

# Needs uv. The lock covers the build requirements too, since `setup` builds without isolation.
lock:
	$(PYTHON) -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['build-system']['requires'], sep='\n')" \
	  | uv pip compile - pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
	    --generate-hashes --no-header --no-annotate --quiet -o requirements/lock.txt
	uv pip compile requirements/stock.in --no-deps --universal --python-version 3.11 \
	    --generate-hashes --no-header --no-annotate --quiet -o requirements/stock.txt
