# `make test-gui`: the plugin in a real viewer, on a virtual display. It is for Debian and Ubuntu.
GUI = build/gui
GUI_DEBS = xvfb xauth libgl1 libegl1 libgl1-mesa-dri libxkbcommon-x11-0 libdbus-1-3 libfontconfig1 \
	libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxcb-xinerama0
APT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq
SITE = -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
GUI_EXTRA = -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["gui"])'

.PHONY: gui-debs

# napari finds no plugin in an editable install, so this tests the wheel. Its settings stay here.
test-gui: gui-debs $(GUI)/.packages wheel
	$(GUI)/bin/python -m pip install -q --no-compile --no-deps --force-reinstall build/wheel/*.whl
	XDG_CONFIG_HOME=$(abspath $(GUI))/config XDG_CACHE_HOME=$(abspath $(GUI))/cache \
		xvfb-run -a $(GUI)/bin/python -m pytest -p no:napari tests/gui

gui-debs:
	dpkg -s $(GUI_DEBS) >/dev/null 2>&1 || \
		{ $(APT) update && $(APT) install -y --no-install-recommends $(GUI_DEBS) >/dev/null; }

# An environment of its own, so `make test` runs without Qt. It borrows the packages of the other.
$(GUI)/.packages: $(VENV)/.tools
	$(PYTHON) -m venv --without-pip $(GUI)
	$(VENV)/bin/python $(SITE) > "$$($(GUI)/bin/python $(SITE))/borrowed.pth"
	$(GUI)/bin/python -m pip install -q --no-compile $$($(PYTHON) $(GUI_EXTRA))
	touch $@
