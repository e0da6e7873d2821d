"""The features of the C library, timed by `in_c.c`."""

import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.array_utils import byte_bounds
from timing import Measurement

from interfaces.forms import Scene

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "benchmarks"
DTYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8")


@cache
def _program() -> Path:
    """Build the C benchmarks, against the library as it is released."""
    if not BUILD.exists():
        setup = ["meson", "setup", "-Dbenchmarks=true", BUILD, ROOT]
        subprocess.run(setup, check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["ninja", "--quiet", "-C", BUILD], check=True, stdout=sys.stderr)
    return BUILD / "benchmarks" / "in_c"


def measure_all(scene: Scene, folder: Path, is_large: bool) -> Iterator[Measurement]:
    image = scene.image
    owner = image if image.base is None else image.base
    start = image.ctypes.data - byte_bounds(owner)[0]
    view = [DTYPES.index(image.dtype.str[1:]), int(not image.dtype.isnative), start]
    sizes = [*image.shape, *image.strides, owner.nbytes, int(scene.mask is not None)]
    mask = np.ones(scene.form.shape, bool) if scene.mask is None else scene.mask
    arrays = (owner.ravel("K"), scene.seeds, scene.truth.astype(np.uint16), mask)
    lines = subprocess.run(
        [_program(), *map(str, view + sizes)],
        input=b"".join(array.tobytes() for array in arrays),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    for line in lines.decode().splitlines():
        name, ms, peak = line.split("\t")
        yield Measurement(name, float(ms), int(peak))
