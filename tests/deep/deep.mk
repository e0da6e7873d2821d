# `make test-deep`: the wheel with the `deep` extra, on the CPU.
DEEP = build/deep
DEEP_EXTRA = $(subst "gui","deep",$(GUI_EXTRA))

.PHONY: test-deep

test-deep: $(DEEP)/.packages wheel
	$(DEEP)/bin/python -m pip install -q --no-compile --no-deps --force-reinstall build/wheel/*.whl
	CUDA_VISIBLE_DEVICES= $(DEEP)/bin/python -m pytest tests/deep

# An environment of its own, so `make test` runs without PyTorch. That is gigabytes on Linux, which
# uv unpacks as they arrive. Triton only compiles for GPUs.
$(DEEP)/.packages: $(VENV)/.tools
	$(PYTHON) -m venv --without-pip $(DEEP)
	$(VENV)/bin/python $(SITE) > "$$($(DEEP)/bin/python $(SITE))/borrowed.pth"
	$(DEEP)/bin/python -m pip install -q uv
	echo triton > $(DEEP)/excludes.txt
	$(DEEP)/bin/uv pip install -q --no-cache --python $(DEEP)/bin/python \
		--excludes $(DEEP)/excludes.txt $$($(PYTHON) $(DEEP_EXTRA))
	touch $@
