"""Finding that a TIFF is cut or lacks pages, where tifffile would go on with zeros or fewer."""

import math

import numpy as np
from tifffile import TiffFile, TiffPageSeries
from tifffile.tifffile import shaped_description_metadata

from texseg.io._header import require_whole


def check_pages(tiff: TiffFile) -> None:
    """Check the chain of pages, and set aside a description that an edit has made stale."""
    if len(tiff.pages) and (link := tiff.pages.next_page_offset):
        tiff.filehandle.seek(link)
        require_whole(tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize))
    if tiff.is_shaped:
        declared = shaped_description_metadata(tiff.pages.first.shaped_description or "")["shape"]
        whole, page = ([n for n in shape if n > 1] for shape in (declared, tiff.pages.first.shape))
        tiff.is_shaped = whole[len(whole) - len(page) :] == page  # type: ignore[attr-defined]


def check_image(tiff: TiffFile, image: TiffPageSeries) -> None:
    """Check that the file holds every page and every byte that an image declares."""
    if tiff.is_imagej and image.kind == "generic":
        require_whole((tiff.imagej_metadata or {}).get("images", 1) <= len(tiff.pages))
    if image.dataoffset is not None:
        stored = image.size * (image.keyframe.dtype or image.dtype).itemsize
        return require_whole(image.dataoffset + stored <= image.keyframe.parent.filehandle.size)
    require_whole(len(image) * image.keyframe.size >= image.size)
    for page in image:
        require_whole(page is not None)
        assert page is not None
        count = math.prod(image.keyframe.chunked)
        require_whole(min(len(page.dataoffsets), len(page.databytecounts)) >= count)
        ends = np.add(page.dataoffsets[:count], page.databytecounts[:count])
        require_whole(ends.max() <= page.parent.filehandle.size)
