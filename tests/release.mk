# The slow checks. The packages are made from the last commit. On Debian they also need:
# git gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user gcc-mingw-w64-x86-64 wine clang, and
# for `fuzz`, libclang-rt-dev.
RELEASE_CHECKS = check-wheel check-extras check-git check-oldest check-aarch64 check-mingw check-clang \
	check-threads check-exhaustive
RELEASE = $(abspath build/release)
FUZZ_SECONDS ?= 600

.PHONY: check-release $(RELEASE_CHECKS) fuzz

check-release: $(RELEASE_CHECKS)

EXTRAS = plot dask volumes geo gui deep
COMMA = ,
ALL_EXTRAS = $(subst $() ,$(COMMA),$(strip $(EXTRAS)))

# Installs $(2) in a new environment $(1), and does a job there with each of the extras $(3).
define install_and_try
	$(PYTHON) -m venv --clear $(RELEASE)/$(1)
	$(RELEASE)/$(1)/bin/pip install -q --no-compile $(2)
	cd $(RELEASE)/$(1) && XDG_CONFIG_HOME=$$PWD XDG_DATA_HOME=$$PWD \
		$(if $(filter gui,$(3)),xvfb-run -a) bin/python $(CURDIR)/tests/try_install.py $(3)
endef

check-wheel: $(VENV)/.package
	$(VENV)/bin/pip install -q build auditwheel patchelf
	rm -rf dist wheelhouse
	$(VENV)/bin/python -m build
	$(VENV)/bin/auditwheel repair dist/*-abi3-*.whl
	$(call install_and_try,wheel,wheelhouse/*.whl)

# Each by itself, so that none can lean on another's libraries.
check-extras: $(EXTRAS:%=check-extra-%)

check-extra-%: check-wheel gui-debs
	$(call install_and_try,$*,"$$(ls wheelhouse/*.whl)[$*]",$*)

GIT_URL = git+file://$(CURDIR)@$(shell git rev-parse HEAD)
check-git: gui-debs
	$(call install_and_try,git,"texseg[$(ALL_EXTRAS)] @ $(GIT_URL)",$(EXTRAS))

# Each `name>=version` among the dependencies and the extras, held at that version.
check-oldest: check-wheel
	sed -n '/^dependencies/,/^bench/p' pyproject.toml | grep -o '"[^"]*>=[^"]*"' \
		| sed 's/"//g; s/\[.*\]//; s/>=/==/' > $(RELEASE)/oldest.txt
	$(call install_and_try,oldest,-c $(RELEASE)/oldest.txt "$$(ls wheelhouse/*.whl)[test]")
	$(RELEASE)/oldest/bin/python -m pytest -m "not checkout"

# Runs the C tests for platform $(1) by way of $(2), and compares their labels with this machine's.
define cross_test
	$(SETUP_TESTS) build/$(1) --cross-file tests/cross/$(1).ini
	$(VENV)/bin/meson test -C build/$(1) --print-errorlogs --timeout-multiplier 10
	$(2) build/$(1)/tests/c/test_threads$(3) build/$(1)/labels
	build/sanitize/tests/c/test_threads build/sanitize/labels
	cmp build/$(1)/labels build/sanitize/labels
endef

check-aarch64: $(VENV)/.package test-c
	$(call cross_test,aarch64,qemu-aarch64 -L /usr/aarch64-linux-gnu)

check-mingw: $(VENV)/.package test-c
	$(call cross_test,mingw,wine,.exe)

check-clang: $(VENV)/.package
	CC=clang $(SETUP_TESTS) build/clang
	$(VENV)/bin/meson test -C build/clang --print-errorlogs

check-threads: $(VENV)/.package
	$(SETUP_TESTS) build/threads $(SANITIZE)thread
	$(VENV)/bin/meson test -C build/threads --print-errorlogs runtime threads thread_failure

check-exhaustive: test-c
	TEXSEG_EXHAUSTIVE=1 $(VENV)/bin/meson test -C build/sanitize --print-errorlogs \
		--timeout-multiplier 0

# Meson ignores CFLAGS once it is given c_args.
fuzz: COVERAGE = -fsanitize=fuzzer-no-link
fuzz: $(VENV)/.package
	CC=clang $(SETUP_TESTS) build/fuzz -Dfuzzer=true $(SANITIZE)address,undefined
	$(VENV)/bin/meson compile -C build/fuzz fuzz_model test_damaged_models
	mkdir -p build/fuzz/corpus
	build/fuzz/tests/c/test_damaged_models build/fuzz/corpus
	UBSAN_OPTIONS=halt_on_error=1 build/fuzz/tests/c/fuzz_model -max_total_time=$(FUZZ_SECONDS) \
		-artifact_prefix=build/fuzz/ build/fuzz/corpus
