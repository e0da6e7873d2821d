"""Finding that a TIFF is cut or lacks pages, where tifffile would go on with zeros or fewer."""

import math

import numpy as np
from tifffile import TiffFile, TiffPageSeries
from tifffile.tifffile import shaped_description_metadata

from texseg.io._header import UnusableFileError


def check_pages(tiff: TiffFile) -> None:
    """Check the chain of pages, and set aside a description that an edit has made stale."""
    if len(tiff.pages) and (link := tiff.pages.next_page_offset):
        tiff.filehandle.seek(link)
        _require(tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize))
    if tiff.is_shaped:
        declared = shaped_description_metadata(tiff.pages.first.shaped_description or "")["shape"]
        whole, page = ([n for n in shape if n > 1] for shape in (declared, tiff.pages.first.shape))
        tiff.is_shaped = whole[len(whole) - len(page) :] == page  # type: ignore[attr-defined]


def check_image(tiff: TiffFile, image: TiffPageSeries) -> None:
    """Check that the file holds every page and every byte that an image declares."""
    if tiff.is_imagej and image.kind == "generic":
        _require((tiff.imagej_metadata or {}).get("images", 1) <= len(tiff.pages))
    if image.dataoffset is not None:
        stored = image.size * (image.keyframe.dtype or image.dtype).itemsize
        return _require(image.dataoffset + stored <= image.keyframe.parent.filehandle.size)
    _require(len(image) * image.keyframe.size >= image.size)
    for page in image:
        _require(page is not None)
        assert page is not None
        count = math.prod(image.keyframe.chunked)
        _require(min(len(page.dataoffsets), len(page.databytecounts)) >= count)
        ends = np.add(page.dataoffsets[:count], page.databytecounts[:count])
        _require(ends.max() <= page.parent.filehandle.size)


def _require(is_whole: bool) -> None:
    if not is_whole:
        raise UnusableFileError("is damaged or incomplete (it lacks pages or pixels it declares)")
