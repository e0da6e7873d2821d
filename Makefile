# Each target makes its own virtual environment. Python, make and a C compiler are enough.
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
C_FILES = $(shell find csrc tests examples benchmarks training -name '*.[ch]')
SETUP_TESTS = $(VENV)/bin/meson setup --reconfigure -Dtests=true -Dwerror=true
# -Og compiles in half the time of -O1. The kernels, where the time goes, have their own level.
SANITIZE = -Ddebug=false -Dc_args='-g1 -fno-sanitize-recover=all $(COVERAGE)' -Doptimization=g \
	-Db_lundef=false -Db_sanitize=
# The editable install and the wheel share one build folder, so the core is compiled once.
PIP_BUILD = -q --no-build-isolation -Cbuild-dir=build/python

# Byte-compiling all of a package takes longer than installing it, and little of it is imported.
PIP_INSTALL = $(VENV)/bin/pip install --no-compile

.PHONY: demo check check-python wheel test test-c test-embedding test-gui test-training lint format clean

demo: $(VENV)/.package
	$(VENV)/bin/python examples/demo.py

# With -j3, the C tests use whatever the mostly serial steps on the Python side leave idle.
check: test-c check-python test-gui test-deep lint

# One after another, since they share a build folder. Last is the one that fills every core.
check-python: wheel
	$(MAKE) -j1 -o wheel test-embedding demo test

# The import comes first, or the workers would all rebuild the core at once.
test: $(VENV)/.tools
	$(VENV)/bin/python -c 'import texseg'
	$(VENV)/bin/python -m pytest -n auto --dist worksteal

# The C tests, with warnings as errors, under AddressSanitizer and UBSan.
test-c: | $(VENV)/bin/meson
	$(SETUP_TESTS) build/sanitize $(SANITIZE)address,undefined
	$(VENV)/bin/meson test -C build/sanitize --print-errorlogs

wheel: $(VENV)/.tools
	rm -rf build/wheel
	$(VENV)/bin/pip wheel $(PIP_BUILD) --no-deps --wheel-dir build/wheel .

# The examples, built against the C library and against the wheel. Needs a C++ compiler too.
test-embedding: wheel
	$(VENV)/bin/python -m pytest tests/embedding

# The tests of training/ that need PyTorch, which is too large a download for `make test`.
test-training: $(VENV)/.tools
	$(PIP_INSTALL) $(PIP_BUILD) -e '.[training]'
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

$(VENV)/bin/meson:
	$(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) -q 'pip>=23.1' meson-python Cython ninja

# The install is editable: importing texseg rebuilds whatever has changed.
$(VENV)/.package: pyproject.toml | $(VENV)/bin/meson
	$(PIP_INSTALL) $(PIP_BUILD) -e .
	touch $@

$(VENV)/.tools: pyproject.toml | $(VENV)/bin/meson
	$(PIP_INSTALL) $(PIP_BUILD) -e '.[dev]'
	touch $(VENV)/.package $@

include tests/gui/gui.mk tests/deep/deep.mk tests/release.mk
