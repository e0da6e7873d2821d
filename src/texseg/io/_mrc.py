"""MRC files of electron microscopy, through mrcfile."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg._extras import import_extra
from texseg._units import PixelSize, converted, size_of
from texseg.io._encoders import Layout, Put, raw_writer
from texseg.io._header import Decoded, Frame, Header, Index, Stored, require_whole

_IMOD_STAMP = 1146047817
_VOLUME_STACK = 401  # The first space group that stands for several volumes.
_PLACING = ("origin", "nxstart", "nystart", "nzstart", "mapc", "mapr", "maps", "cellb")
_MODES = {"b1": "i1", "u1": "u2"} | {kind: kind for kind in ("i1", "i2", "u2", "f2", "f4")}


def open_mrc(path: Path, is_packed: bool) -> Stored:
    """Open an image, a stack of images or a volume, with its rows as they are stored."""
    mrcfile = import_extra("mrcfile")
    with mrcfile.open(path, permissive=True, header_only=True) as file:
        own = file.header.copy()
    shape = mrcfile.utils.data_shape_from_header(own)
    dtype = mrcfile.utils.data_dtype_from_header(own)
    if dtype == np.int8 and _has_unsigned_bytes(own):
        dtype = np.dtype(np.uint8)
    cell = zip(own.cella.item(), (own.mx, own.my, own.mz), strict=True)
    steps = [float(f"{length / count:.7g}") if count > 0 else 0 for length, count in cell]
    x, y, z = (steps[axis] for axis in _axis_order(own))
    # The images of a stack, such as a tilt series, lie at no distance from each other.
    depth = z if own.ispg > 0 or own.mz == own.nz else 0
    kept = [(n, a) for n, a in zip(shape, "TZYX"[-len(shape) :], strict=True) if n > 1 or a in "YX"]
    header = Header(
        format="MRC",
        shape=tuple(n for n, _ in kept),
        axes="".join(axis for _, axis in kept),
        dtype=dtype,
        pixel_size=size_of((y, "Å"), (x, "Å"), (depth, "Å")),
        frame={"mrc": {name: own[name].item() for name in _PLACING}},
    )
    start = own.nbytes + int(own.nsymbt)

    def decode(index: Index, threads: int) -> Decoded:
        if is_packed:
            with mrcfile.open(path, permissive=True) as file:
                require_whole(file.data is not None)
                return np.array(file.data.view(dtype).reshape(header.shape)[index]), None
        return np.array(np.memmap(path, dtype, "r", start, header.shape)[index]), None

    def check() -> None:
        require_whole(is_packed or start + math.prod(shape) * dtype.itemsize <= path.stat().st_size)

    return Stored(header, decode, None if is_packed else (1,) * len(kept), check)


def _has_unsigned_bytes(header: Any) -> bool:
    """Bytes are signed since MRC2014. IMOD has a flag for it, and before it they were not."""
    stamp, flags = np.frombuffer(header.tobytes(), header.mode.dtype, 2, 152)
    return bool(not flags & 1 if stamp == _IMOD_STAMP else header.nversion == 0)


def _axis_order(header: Any) -> list[int]:
    """Return the axis of the cell along which columns, rows and sections run."""
    order = [int(header[name]) - 1 for name in ("mapc", "mapr", "maps")]
    return order if sorted(order) == [0, 1, 2] else [0, 1, 2]


def mrc_dtype(layout: Layout) -> np.dtype[Any] | None:
    """Return the type in which MRC holds an output, if it can."""
    kind = _MODES.get(layout.dtype.str[1:])
    return np.dtype(kind) if kind and "C" not in layout.axes else None


@contextmanager
def mrc_writer(path: Path, layout: Layout, size: PixelSize | None, frame: Frame) -> Iterator[Put]:
    """Write rows where they belong, and then the header, by whose range viewers show them."""
    layout = layout._replace(dtype=np.dtype(mrc_dtype(layout)))
    with import_extra("mrcfile").new(path, np.zeros((1, 1, 1), layout.dtype)) as new:
        header = new.header.copy()
    lengths = dict(zip(layout.axes, layout.shape, strict=True))
    counts = [lengths.get(axis, 1) for axis in "XYZ"]
    header.nx, header.ny, header.nz = *counts[:2], math.prod(layout.shape[:-2])
    header.ispg = 0 if "Z" not in lengths else _VOLUME_STACK if "T" in lengths else 1
    for name, value in frame.get("mrc", {}).items():
        header[name] = value
    sides = (size.width, size.height, size.depth) if size else (None,) * 3
    steps = [(size and converted(side, size.unit, "Å")) or 0 for side in sides]
    order = np.argsort(_axis_order(header))
    header.mx, header.my, header.mz = np.take(counts, order)
    header.cella = tuple(np.multiply(counts, steps)[order])
    low, high, total, squares = math.inf, -math.inf, 0.0, 0.0

    def put(place: tuple[Any, ...], values: NDArray[Any]) -> None:
        nonlocal low, high, total, squares
        write(place, values)
        low, high = min(low, values.min()), max(high, values.max())
        total += values.sum(dtype=float)
        squares += np.square(values, dtype=float).sum()

    with path.open("wb") as file:
        file.seek(header.nbytes)
        write = raw_writer(file, layout)
        yield put
        count = math.prod(layout.shape)
        header.dmin, header.dmax, header.dmean = low, high, total / count
        header.rms = math.sqrt(max(squares / count - (total / count) ** 2, 0))
        file.seek(0)
        file.write(header.tobytes())
