"""NIfTI files, through nibabel. Their first axis runs fastest, so here it is the last, X."""

import gzip
import math
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from texseg._extras import import_extra
from texseg._units import TIME_SYMBOLS, PixelSize, converted, size_of, unit_name
from texseg.io._encoders import Layout, Put, bands_apart, raw_writer
from texseg.io._header import Decoded, Frame, Header, Index, Stored, TimeStep, require_whole

_AXES = "XYZTC"
_UNITS = {"m": "meter", "mm": "mm", "µm": "micron"}
_TIMES = {"s": "sec", "ms": "msec", "µs": "usec"}
_MAX_VERSION_1_SIDE = 2**15 - 1


def open_nifti(path: Path, is_packed: bool) -> Stored:
    """Open a volume. A slope and an intercept are applied, since they differ from scan to scan."""
    nibabel, opener = import_extra("nibabel"), gzip.open if is_packed else open
    with opener(path, "rb") as file:
        is_version_2 = file.read(7)[4:] == b"n+2"
        file.seek(0)
        own = (nibabel.Nifti2Header if is_version_2 else nibabel.Nifti1Header).from_fileobj(file)
    shape, stored = own.get_data_shape(), own.get_data_dtype()
    kept = [i for i, length in enumerate(shape) if length > 1 or i < 2][::-1]
    samples = (len(stored.names),) if stored.names else ()
    is_scaled = own.get_slope_inter() not in ((None, None), (1, 0)) and not samples
    space, time = own.get_xyzt_units()
    unit = "mm" if space == "unknown" else unit_name(space)  # As FSL and ITK take it.
    x, y, z, t = (float(f"{abs(step):.7g}") for step in own["pixdim"][1:5])
    forms = own.get_qform(coded=True), own.get_sform(coded=True)
    symbol = next((symbol for symbol, name in _TIMES.items() if name == time), None)
    header = Header(
        format="NIfTI",
        shape=(*(shape[i] for i in kept), *samples),
        axes="".join(_AXES[min(i, 4)] for i in kept) + "S" * len(samples),
        dtype=np.dtype("u1" if samples else "f4" if is_scaled else stored),
        colour="RGB" if samples else "bands",
        alpha=3 if samples == (4,) else None,
        pixel_size=size_of((y, unit), (x, unit), (z, unit)),
        time_step=(t, symbol) if t and symbol else None,
        frame={"forms": forms, "unit": unit},
        notes=("slope and intercept applied",) * is_scaled,
    )

    def decode(index: Index, threads: int) -> Decoded:
        spans = dict(zip(kept, index, strict=False))
        with opener(path, "rb") as file:
            proxy = nibabel.arrayproxy.ArrayProxy(file, own, mmap=False)
            values = proxy[tuple(spans.get(i, 0) for i in range(len(shape)))].T
        return structured_to_unstructured(values)[..., index[-1]] if samples else values, None

    def check() -> None:
        end = own.get_data_offset() + math.prod(shape) * stored.itemsize
        require_whole(is_packed or end <= path.stat().st_size)

    return Stored(header, decode, None if is_packed else (1,) * len(header.shape), check)


def is_same_space(first: Frame, second: Frame, shape: tuple[int, ...]) -> bool:
    """Tell whether two volumes put their corners within half a voxel of each other.

    The identity is what scripts write when they do not know, so it lies anywhere.
    """
    ours, theirs = (
        next((matrix for matrix, code in frame.get("forms", ())[::-1] if code), np.eye(4))
        for frame in (first, second)
    )
    if np.allclose(ours, np.eye(4)) or np.allclose(theirs, np.eye(4)):
        return True
    sides = (*shape[::-1], 1)[:3]
    corners = np.array([(*np.multiply(corner, sides), 1) for corner in np.ndindex(2, 2, 2)])
    return bool(np.abs(np.linalg.pinv(ours) @ theirs @ corners.T - corners.T).max() < 0.5)


@contextmanager
def nifti_writer(
    path: Path,
    layout: Layout,
    size: PixelSize | None,
    time: TimeStep | None,
    frame: Frame,
    is_packed: bool,
) -> Iterator[Put]:
    """Write rows where they belong, and pack the file once it is whole."""
    header = _header(layout, size, time, frame)
    plain = path.with_suffix(".plain.part") if is_packed else path
    path.touch()
    with ExitStack() as stack:
        if is_packed:
            stack.callback(plain.unlink, missing_ok=True)
        file = stack.enter_context(plain.open("w+b"))
        header.write_to(file)
        file.seek(header.get_data_offset())
        stored = layout._replace(dtype=header.get_data_dtype())
        yield bands_apart(stored, 0, lambda apart: raw_writer(file, apart))
        if is_packed:
            file.seek(0)
            with path.open("wb") as out, gzip.GzipFile("", "wb", 1, out, mtime=0) as packed:
                shutil.copyfileobj(file, packed)


def _header(layout: Layout, size: PixelSize | None, time: TimeStep | None, frame: Frame) -> Any:
    nibabel, lengths = import_extra("nibabel"), dict(zip(layout.axes, layout.shape, strict=True))
    shape = [lengths.get(axis, 1) for axis in _AXES[: max(map(_AXES.index, lengths)) + 1]]
    is_long = max(shape) > _MAX_VERSION_1_SIDE
    header = (nibabel.Nifti2Header if is_long else nibabel.Nifti1Header)()
    header.set_data_shape(shape)
    header.set_data_dtype({"b1": "u1", "f2": "f4"}.get(kind := layout.dtype.str[1:], kind))
    header.set_intent("vector" if "C" in lengths else "none" if layout.palette is None else "label")

    own = frame.get("unit") or (size and size.unit)
    unit = own if own in ("m", "mm") else "µm"
    sides = (size.width, size.height, size.depth) if size else (None,) * 3
    steps = [size and converted(side, size.unit, unit) for side in sides]
    diagonal = np.diag([step or 1.0 for step in (*steps, 1)])
    forms = frame.get("forms", ((diagonal, "aligned"),) * 2)
    for store, (matrix, code) in zip((header.set_qform, header.set_sform), forms, strict=True):
        if code:  # A pixel size that the user has given stretches the source's axes.
            lengths_now = np.linalg.norm(matrix[:3, :3], axis=0)
            gains = [
                new / old if new and old else 1 for new, old in zip(steps, lengths_now, strict=True)
            ]
            store(matrix * [*(1 if abs(gain - 1) < 1e-3 else gain for gain in gains), 1], code)
    header["pixdim"][1:4] = diagonal.diagonal()[:3]
    beat = time and _TIMES.get(TIME_SYMBOLS.get(time[1], time[1]))
    header["pixdim"][4] = time[0] if time and beat else 0
    header.set_xyzt_units(_UNITS[unit] if steps[0] else None, beat)
    return header
