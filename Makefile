# Each target makes its own virtual environment. Python, make and a C compiler are enough.
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
C_FILES = $(shell find csrc tests examples benchmarks -name '*.[ch]')

.PHONY: demo test test-c lint format clean

demo: $(VENV)/.package
	$(VENV)/bin/python examples/demo.py

test: $(VENV)/.tools
	$(VENV)/bin/python -m pytest

# The C tests, with warnings as errors, under AddressSanitizer and UBSan.
test-c: $(VENV)/.package
	$(VENV)/bin/meson setup --reconfigure build/sanitize -Dtests=true -Dwerror=true -Ddebug=true \
		-Doptimization=1 -Db_sanitize=address,undefined -Db_lundef=false
	$(VENV)/bin/meson test -C build/sanitize --print-errorlogs

lint: $(VENV)/.tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/clang-format --dry-run --Werror $(C_FILES)

format: $(VENV)/.tools
	$(VENV)/bin/ruff format .
	$(VENV)/bin/clang-format -i $(C_FILES)

clean:
	rm -rf build out $(VENV)

# The install is editable: importing texseg rebuilds whatever has changed.
$(VENV)/.package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q meson-python Cython ninja
	$(VENV)/bin/pip install -q --no-build-isolation -e .
	touch $@

$(VENV)/.tools: $(VENV)/.package
	$(VENV)/bin/pip install -q --no-build-isolation -e '.[dev]'
	touch $@
