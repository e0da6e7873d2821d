"""Reading images as they are displayed, and writing results that line up with them.

A format module (`_tiff`, `_pillow`, `_npy`, `_zarr`, `_nifti`, `_mrc`, `_folder`) describes a file
in a `Header`, to which `_gdal` adds what a GIS would read; a library decodes the samples;
`_interpret` turns them into pixels and a mask. `_windows` does so for part of a file. `_marks`
reads seeds and masks, and `_shapes` and `_rasterise` those that are drawn as vectors. Libraries
load when a file needs them.
"""

from texseg._units import PixelSize
from texseg.io._header import MAX_PIXELS
from texseg.io._read import ImageFile, open_image, read_image
from texseg.io._write import write_confidence, write_image, write_labels
lazy from texseg.io._marks import LabelFile, read_labels, read_mask, read_seeds
lazy from texseg.io._polygons import write_polygons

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
    "write_polygons",
]
