# Each target makes its own virtual environment. Python, make and a C compiler are enough.
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
C_FILES = $(shell find csrc tests examples benchmarks training -name '*.[ch]')
SETUP_TESTS = $(VENV)/bin/meson setup --reconfigure -Dtests=true -Dwerror=true
SANITIZE = -Ddebug=false -Dc_args=-g1 -Doptimization=1 -Db_lundef=false -Db_sanitize=
# The editable install and the wheel share one build folder, so the core is compiled once.
PIP_BUILD = -q --no-build-isolation -Cbuild-dir=build/python

.PHONY: demo test test-c test-embedding test-training lint format clean

demo: $(VENV)/.package
	$(VENV)/bin/python examples/demo.py

# The import comes first, or the workers would all rebuild the core at once.
test: $(VENV)/.tools
	$(VENV)/bin/python -c 'import texseg'
	$(VENV)/bin/python -m pytest -n auto --dist worksteal

# The C tests, with warnings as errors, under AddressSanitizer and UBSan.
test-c: $(VENV)/.package
	$(SETUP_TESTS) build/sanitize $(SANITIZE)address,undefined
	$(VENV)/bin/meson test -C build/sanitize --print-errorlogs

# The examples, built against the C library and against the wheel. Needs a C++ compiler too.
test-embedding: $(VENV)/.tools
	rm -rf build/wheel
	$(VENV)/bin/pip wheel $(PIP_BUILD) --no-deps --wheel-dir build/wheel .
	$(VENV)/bin/python -m pytest tests/embedding

# The tests of training/ that need PyTorch, which is too large a download for `make test`.
test-training: $(VENV)/.tools
	$(VENV)/bin/pip install $(PIP_BUILD) -e '.[training]'
	$(VENV)/bin/python -m pytest -m torch

lint: $(VENV)/.tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/clang-format --dry-run --Werror $(C_FILES)

format: $(VENV)/.tools
	$(VENV)/bin/ruff format .
	$(VENV)/bin/clang-format -i $(C_FILES)

clean:
	rm -rf build dist out wheelhouse $(VENV)

# The install is editable: importing texseg rebuilds whatever has changed.
$(VENV)/.package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q 'pip>=23.1' meson-python Cython ninja
	$(VENV)/bin/pip install $(PIP_BUILD) -e .
	touch $@

$(VENV)/.tools: $(VENV)/.package
	$(VENV)/bin/pip install $(PIP_BUILD) -e '.[dev]'
	touch $@

include tests/release.mk
