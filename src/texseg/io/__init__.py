"""Reading images as they are displayed, and writing results that line up with them.

A file goes through three steps: a format module (`_tiff`, `_pillow`, `_npy`, `_zarr`) describes it
in a `Header` without decoding it; a library decodes the samples; `_interpret` turns them into
pixels and a mask. `_windows` does the same for a part of a file, and `_write_tiles` writes one in
parts. The libraries are imported only when a file needs them.
"""

from texseg.io._header import MAX_PIXELS, PixelSize
from texseg.io._read import ImageFile, LabelFile, read_image, read_labels, read_mask, read_seeds
from texseg.io._windows import open_image
from texseg.io._write import write_confidence, write_image, write_labels

__all__ = [
    "MAX_PIXELS",
    "ImageFile",
    "LabelFile",
    "PixelSize",
    "open_image",
    "read_image",
    "read_labels",
    "read_mask",
    "read_seeds",
    "write_confidence",
    "write_image",
    "write_labels",
]
