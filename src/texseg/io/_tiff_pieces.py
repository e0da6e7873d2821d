"""Decoding only those pages, tiles or strips of a TIFF image that an index touches."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffPage, TiffPageSeries

from texseg.io._header import Header, Index


def piece_shape(header: Header, image: TiffPageSeries) -> tuple[int, ...] | None:
    """Return the least that can be decoded, unless the pages are not planes of the image."""
    page = image.keyframe
    if image.transform is not None:
        return None
    if image.dataoffset is not None:
        return (1,) * len(header.shape)
    planes, depth, height, width, samples = page.shaped
    inner = (planes,) * (planes > 1) + (height, width) + (samples,) * (samples > 1)
    piece = _segment_shape(page) + (samples,) * (samples > 1)
    fits = depth == 1 and header.shape[-len(inner) :] == inner
    return (1,) * (len(header.shape) - len(piece)) + piece if fits else None


def decode_part(header: Header, image: TiffPageSeries, index: Index, threads: int) -> NDArray[Any]:
    """Return the samples at an index into the header's shape."""
    key = image.keyframe
    if image.dataoffset is not None:
        dtype = header.dtype.newbyteorder(key.parent.byteorder)
        file = key.parent.filehandle.path
        return np.array(np.memmap(file, dtype, "r", image.dataoffset, header.shape)[index])
    *outer, rows, columns, samples = index + (slice(0, 1),) * (key.shaped[4] == 1)
    (tall, wide), (planes, _, height, width, _) = _segment_shape(key), key.shaped
    lengths = header.shape[: len(outer)]
    layers = np.arange(math.prod(lengths)).reshape(lengths)[tuple(outer)].ravel().tolist()
    pages: dict[int, Any] = {layer: image[layer // planes] for layer in layers}
    out = np.empty([len(layers), *(s.stop - s.start for s in (rows, columns, samples))], key.dtype)

    def paste(segment: tuple[int, int, int]) -> None:
        at, row, column = segment
        top, left = row * tall - rows.start, column * wide - columns.start
        target = out[at, max(top, 0) : top + tall, max(left, 0) : left + wide]
        number = (layers[at] % planes * -(-height // tall) + row) * -(-width // wide) + column
        values = _decode_segment(pages[layers[at]], number)
        if values is None:
            target[...] = key.nodata
        else:
            values = values[0, max(-top, 0) :, max(-left, 0) :, samples]
            target[...] = values[: target.shape[0], : target.shape[1]]

    down = range(rows.start // tall, -(-rows.stop // tall))
    across = range(columns.start // wide, -(-columns.stop // wide))
    segments = list(product(range(len(layers)), down, across))
    files = {page.parent.filehandle for page in pages.values()}
    others = [file for file in files if file.closed]  # An OME image can go on in other files.
    for file in files:
        file.open()
        file.set_lock(True)
    paste(segments.pop())  # tifffile prepares its decoder on first use.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda first: list(map(paste, segments[first::threads])), range(threads)))
    for file in others:
        file.close()
    return out.reshape([span.stop - span.start for span in index])


def _segment_shape(page: TiffPage) -> tuple[int, int]:
    return (
        (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
    )


def _decode_segment(page: Any, index: int) -> Any:
    """Decode a tile or strip. A sparse file leaves out those that are empty."""
    offset, size = page.dataoffsets[index], page.databytecounts[index]
    if not (offset and size):
        return None
    file, key = page.parent.filehandle, page.keyframe
    with file.lock:
        file.seek(offset)
        data = file.read(size)
    return key.decode(data, index, jpegtables=page.jpegtables, jpegheader=key.jpegheader)[0]
