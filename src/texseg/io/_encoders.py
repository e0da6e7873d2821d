"""A writer for each format. Each yields a function that takes a window's place and its values.

A place is a position in the stack, then rows and columns. Windows come in any order; they start
at multiples of `TILE`, and end at one or at the edge.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import imagecodecs
lazy import tifffile
lazy from PIL import Image, PngImagePlugin

from texseg._extras import import_extra
from texseg._machine import allowed_cores

TILE = 256
_CHUNK = 1024

type Put = Callable[[tuple[Any, ...], NDArray[Any]], object]


class Layout(NamedTuple):
    """What an output holds. `axes` runs T, Z, Y, X, C."""

    shape: tuple[int, ...]
    axes: str
    dtype: np.dtype[Any]
    palette: NDArray[np.uint8] | None = None  # It marks labels.
    is_picture: bool = True  # Three bands are red, green and blue.
    tiled: bool = False  # Windows may be narrower than the image.
    names: Mapping[int, str] = frozendict()  # Of the classes, for labels.


def raw_writer(file: BinaryIO, layout: Layout) -> Put:
    """Write rows where they belong. Through a memory map, a full disk would kill the process."""
    start = file.tell()

    def put(place: tuple[Any, ...], values: NDArray[Any]) -> None:
        *position, rows, columns = place
        values = np.ascontiguousarray(values, layout.dtype)
        corner = (*position, rows.start, columns.start)
        first = int(np.ravel_multi_index(corner, layout.shape[: len(corner)]))
        width = layout.shape[len(corner) - 1]
        for y, row in enumerate(values if values.shape[1] < width else [values]):
            file.seek(start + (first + y * width) * values[0, 0].nbytes)
            file.write(row.data)

    return put


def bands_apart(layout: Layout, at: int, writer: Callable[[Layout], Put]) -> Put:
    """Write an image whose bands are to lie along the axis `at`, as if that were a stack's."""
    if "C" not in layout.axes:
        return writer(layout)
    *shape, bands = layout.shape
    axes = layout.axes[:at] + "C" + layout.axes[at:-1]
    write = writer(layout._replace(shape=(*shape[:at], bands, *shape[at:]), axes=axes))
    return lambda place, values: [
        write((*place[:at], band, *place[at:]), values[..., band]) for band in range(bands)
    ]


@contextmanager
def npy_writer(path: Path, layout: Layout) -> Iterator[Put]:
    """Write NumPy's header, and the rows after it."""
    with path.open("wb") as file:
        header = {"descr": layout.dtype.str, "fortran_order": False, "shape": layout.shape}
        np.lib.format.write_array_header_1_0(file, header)
        yield raw_writer(file, layout)


@contextmanager
def png_writer(path: Path, layout: Layout) -> Iterator[Put]:
    """A PNG has no tiles, so it is gathered in memory."""
    whole = np.zeros(layout.shape, layout.dtype.name)
    yield whole.__setitem__
    if layout.palette is None or whole.dtype != np.uint8:
        fast: Any = {"filter": imagecodecs.PNG.FILTER.UP, "strategy": imagecodecs.PNG.STRATEGY.RLE}
        path.write_bytes(imagecodecs.png_encode(whole, level=1, **fast))
    else:
        picture = Image.fromarray(whole)
        picture.putpalette(layout.palette.tobytes())
        texts = PngImagePlugin.PngInfo()
        for class_id, name in layout.names.items():
            texts.add_itxt(f"CLASS_{class_id}", name)
        picture.save(path, "PNG", pnginfo=texts)


@contextmanager
def zarr_writer(path: Path, layout: Layout, steps: dict[str, Any]) -> Iterator[Put]:
    """Write a chunk in each call, from threads that are waited for.

    After a failure or an interrupt, Zarr's own tasks would go on writing into the removed folder.
    """
    shape, axes, dtype, *_ = layout
    chunks = [_CHUNK if axis in "YX" else 1 for axis in axes]
    chunks[-1] = shape[-1] if axes[-1] == "C" else _CHUNK
    options = {"shape": shape, "dtype": dtype, "chunks": chunks, "dimension_names": axes.lower()}
    known = {"steps": steps, "names": {str(i): name for i, name in layout.names.items()}}
    options["attributes"] = {key: value for key, value in known.items() if value} or None
    with ThreadPoolExecutor(allowed_cores()) as pool:
        array = pool.submit(import_extra("zarr").create_array, path, **options).result()

        def put(place: tuple[Any, ...], values: NDArray[Any]) -> None:
            list(pool.map(array.__setitem__, *_cut(place, values, _CHUNK, _CHUNK)))

        vars(put)["array"] = array  # For Dask's workers, which write it themselves.
        yield put


@contextmanager
def tiff_writer(path: Path, layout: Layout, options: dict[str, Any]) -> Iterator[Put]:
    """tifffile takes tiles or strips only in order, so they wait, compressed, in a second file."""
    wide = TILE if layout.tiled else layout.shape[layout.axes.index("X")]
    found: dict[tuple[int, ...], tuple[int, int]] = {}

    def encode(part: NDArray[Any]) -> Any:
        if layout.tiled and part.shape[:2] != (TILE, TILE):
            part = np.pad(
                part, [(0, TILE - n) for n in part.shape[:2]] + [(0, 0)] * (part.ndim - 2)
            )
        part = np.ascontiguousarray(part, options["dtype"])
        packed: Any = np.packbits(part, 1) if part.dtype == bool else part
        return imagecodecs.deflate_encode(packed, 1)

    def put(place: tuple[Any, ...], values: NDArray[Any]) -> None:
        places, parts = _cut(place, values, TILE, wide)
        for (*position, rows, columns), data in zip(places, pool.map(encode, parts), strict=True):
            found[(*position, rows.start, columns.start)] = spool.tell(), spool.write(data)

    def in_order() -> Iterator[bytes]:
        for _, (offset, size) in sorted(found.items()):
            spool.seek(offset)
            yield spool.read(size)

    path.touch()
    with ExitStack() as stack:
        spool_path = path.with_suffix(".tiles.part")
        stack.callback(spool_path.unlink, missing_ok=True)
        spool = stack.enter_context(spool_path.open("w+b"))
        pool = stack.enter_context(ThreadPoolExecutor(allowed_cores()))
        yield put
        segments: Any = {"tile": (TILE, TILE)} if layout.tiled else {"rowsperstrip": TILE}
        tifffile.imwrite(path, in_order(), compression="zlib", **segments, **options)


def _cut(place: tuple[Any, ...], values: NDArray[Any], *steps: int) -> tuple[list[Any], list[Any]]:
    """Cut a window along a grid of the image, into places and their values."""
    *position, rows, columns = place
    down, across = (
        [
            slice(max(at, s.start), min(at + step, s.stop))
            for at in range(s.start // step * step, s.stop, step)
        ]
        for s, step in zip((rows, columns), steps, strict=True)
    )
    places = [(*position, y, x) for y, x in product(down, across)]
    top, left = rows.start, columns.start
    return places, [
        values[y.start - top : y.stop - top, x.start - left : x.stop - left] for *_, y, x in places
    ]
