# Everything runs in .venv, which is made on first use. Needs Python 3.11 or later, and Rust.
PYTHON ?= python3
PROFILE ?= release
# Not "all": maturin would look for the regomi that it names on PyPI.
EXTRAS := cli,sklearn,plot,images,report,progress
BIN := $(CURDIR)/.venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(BIN)/python
# Most of what is installed is never imported.
export PIP_COMPILE := false

.PHONY: demo test lint docs develop bench-tools bench-diff wheel check-wheel check-lowest null-table calibrate ablation

PENGUINS = "$$(PYTHONPATH=tests $(BIN)/python -B -c 'from cases.real import *; print(penguins_file())')"

demo: EXTRAS := cli,report
demo: develop .venv/demo.installed
	$(BIN)/regomi pairs $(PENGUINS)
	$(BIN)/regomi report $(PENGUINS) --quiet --output report.html
	@echo "Open report.html in a browser."

test: develop .venv/test.installed
	cargo test
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: develop .venv/test.installed .venv/lint.installed
	cargo fmt --check
	cargo clippy --all-targets --features python -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml regomi._core

docs: develop .venv/docs.installed
	$(BIN)/mkdocs build

develop: .venv/build.installed
	$(BIN)/maturin develop --profile $(PROFILE) --extras $(EXTRAS)

# latentmi would bring NumPy down to version 1.
bench-tools: develop .venv/test.installed .venv/bench.installed
	$(BIN)/pip install --quiet --no-deps latentmi

# make bench-diff OLD=main NEW=HEAD
OLD ?= HEAD~1
NEW ?= HEAD
bench-diff: .venv/test.installed
	$(BIN)/python benches/diff.py $(OLD) $(NEW)

wheel: .venv/build.installed
	rm -rf dist
	$(BIN)/maturin build --release --compatibility pypi --out dist
	$(BIN)/maturin sdist --out dist

check-wheel: wheel
	bash .ci/check-install dist/*.whl

check-lowest: wheel
	bash .ci/check-lowest dist/*.whl

null-table:
	cargo bench --profile $(PROFILE) --bench null_table

calibrate: .venv/build.installed .venv/test.installed .venv/bench.installed
	$(BIN)/maturin develop --profile $(PROFILE) --features python,calibration
	$(BIN)/python benches/run.py calibration

ablation: .venv/build.installed .venv/test.installed .venv/bench.installed
	$(BIN)/maturin develop --profile $(PROFILE) --features python,calibration
	$(BIN)/python benches/run.py accuracy.ablation

.venv/bin/python:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"

# One of the dependency groups in pyproject.toml.
.venv/%.installed: pyproject.toml | .venv/bin/python
	$(BIN)/pip install --quiet --group $*
	touch $@
