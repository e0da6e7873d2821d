"""Decoding only those tiles or strips of a TIFF image that a window touches."""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffPage, TiffPageSeries

from texseg.io._header import Decoded, Header, Pieces, UnusableFileError


def tiff_pieces(
    header: Header, image: TiffPageSeries, mask: TiffPageSeries | None
) -> Pieces | None:
    """Return the way to decode windows, unless the pages are not planes of the image."""
    page = image.keyframe
    if header.stack_axes or "Y" not in header.axes or "X" not in header.axes:
        return None
    y, x = header.axes.index("Y"), header.axes.index("X")
    if image.dataoffset is not None and image.transform is None and mask is None:
        return Pieces((1,) * len(header.shape), partial(_copy_window, header, image))
    if page.shaped[1:4] != (1, *header.plane) or image.transform is not None or x != y + 1:
        return None

    def decode(index: tuple[slice, ...], threads: int) -> Decoded:
        samples = _decode_window(image, index[y], index[x], threads)
        shape = [span.stop - span.start for span in index]
        valid = _decode_window(mask, index[y], index[x], threads) if mask else None
        return samples.reshape(shape), None if valid is None else valid.reshape(shape[y : x + 1])

    return Pieces((1,) * y + _segment_shape(page) + header.shape[x + 1 :], decode)


def _copy_window(
    header: Header, image: TiffPageSeries, index: tuple[slice, ...], threads: int
) -> Decoded:
    """Read from samples that are stored as a plain array."""
    tiff = image.keyframe.parent
    dtype = header.dtype.newbyteorder(tiff.byteorder)
    mapped = np.memmap(tiff.filehandle.path, dtype, "r", image.dataoffset or 0, header.shape)
    return np.array(mapped[index]), None


def _segment_shape(page: TiffPage) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return page.rowsperstrip, page.imagewidth


def _decode_window(
    image: TiffPageSeries, rows: slice, columns: slice, threads: int
) -> NDArray[Any]:
    """Return (pages, planes, rows, columns, samples)."""
    from concurrent.futures import ThreadPoolExecutor

    key = image.keyframe
    planes, _, height, width, samples = key.shaped
    tall, wide = _segment_shape(key)
    down, across = math.ceil(height / tall), math.ceil(width / wide)
    shape = (len(image), planes, rows.stop - rows.start, columns.stop - columns.start, samples)
    out = np.empty(shape, key.dtype)
    pages = list(image)

    def paste(segment: tuple[int, int, int, int]) -> None:
        number, plane, row, column = segment
        top, left = row * tall - rows.start, column * wide - columns.start
        target = out[number, plane, max(top, 0) : top + tall, max(left, 0) : left + wide]
        values = _decode_segment(pages[number], (plane * down + row) * across + column)
        if values is None:
            target[...] = key.nodata
        else:
            target[...] = values[0, max(-top, 0) :, max(-left, 0) :][
                : target.shape[0], : target.shape[1]
            ]

    segments = list(
        product(
            range(len(pages)),
            range(planes),
            range(rows.start // tall, math.ceil(rows.stop / tall)),
            range(columns.start // wide, math.ceil(columns.stop / wide)),
        )
    )
    for page in pages:
        if page is None:
            raise UnusableFileError("is damaged or incomplete (a page is missing)")
        page.parent.filehandle.open()  # An OME image can go on in other files.
        page.parent.filehandle.set_lock(True)
    paste(segments.pop())  # tifffile prepares its decoder on first use.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda first: list(map(paste, segments[first::threads])), range(threads)))
    return out


def _decode_segment(page: Any, index: int) -> NDArray[Any] | None:
    """Decode a tile or strip. A sparse file leaves out those that are all nodata."""
    offset, size = page.dataoffsets[index], page.databytecounts[index]
    if not (offset and size):
        return None
    file, key = page.parent.filehandle, page.keyframe
    with file.lock:
        file.seek(offset)
        data = file.read(size)
    if len(data) < size:
        raise UnusableFileError("is damaged or incomplete (it ends before its pixels do)")
    values, _, _ = key.decode(data, index, jpegtables=page.jpegtables, jpegheader=key.jpegheader)
    return np.asarray(values)
