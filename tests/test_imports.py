"""A library is loaded only by what needs it, since start-up is most of a small image's time."""

import subprocess
import sys

from files import save
from small_scene import TRUTH, draw

import texseg

HEAVY = {"scipy", "PIL", "tifffile", "imagecodecs", "matplotlib", "click", "dask", "rasterio"}


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_package_and_io_need_numpy_alone():
    loaded = python("-c", "import sys, texseg.io; print(*sys.modules); texseg.metrics")
    assert "numpy" in loaded.split() and not HEAVY.intersection(loaded.split())


def test_plain_files_do_not_load_rasterio():
    for name in ("a.png", "b.tif"):
        save(name, draw(TRUTH))
    script = "import sys, texseg.cli; assert not texseg.cli.main(); print(*sys.modules)"
    loaded = python("-c", script, "segment", ".").split()
    assert "tifffile" in loaded and "rasterio" not in loaded


def test_the_module_runs_as_the_command():
    assert python("-m", "texseg", "--version") == f"texseg {texseg.__version__}\n"
