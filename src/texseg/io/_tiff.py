"""TIFF files, through tifffile."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPageSeries

from texseg.io._header import Colour, Header, Stored, UnusableFileError
from texseg.io._logs import captured_log
from texseg.io._tiff_pieces import tiff_pieces
from texseg.io._tiff_placement import geo_tags, pixel_size

NODATA_TAG = 42113
_COLOURS: dict[int, Colour] = {
    PHOTOMETRIC.MINISBLACK: "bands",
    PHOTOMETRIC.MINISWHITE: "min-is-white",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.PALETTE: "palette",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
}


@contextmanager
def open_tiff(path: Path, series: int | None) -> Iterator[Stored]:
    """Open one image of a TIFF file."""
    with _damage_raises(), TiffFile(path) as tiff:
        image, notes = choose_series(tiff, series)
        mask = mask_series(tiff, image)
        header = describe(tiff, image, notes)
        pieces = tiff_pieces(header, image, mask)
        yield Stored(header, image.asarray, mask.asarray if mask else None, pieces)


def choose_series(tiff: TiffFile, series: int | None) -> tuple[TiffPageSeries, tuple[str, ...]]:
    """Return the image to read, and a note if there are others."""
    images = [s for s in tiff.series if not s.keyframe.is_mask]
    if not images:
        raise UnusableFileError("holds no image")
    if series is not None:
        if not 0 <= series < len(images):
            raise UnusableFileError(
                f"has images 0 to {len(images) - 1}, so series={series} is not there"
            )
        return images[series], (f"series {series} of {len(images)}",)
    if len(images) == 1:
        return images[0], ()
    if tiff.is_shaped and len({(s.shape, s.dtype, len(s)) for s in images}) == 1 == len(images[0]):
        # A stack that was written by appending one page at a time.
        pages, first = [s.keyframe for s in images], images[0].keyframe
        return TiffPageSeries(pages, (len(pages), *first.shape), first.dtype, "I" + first.axes), ()
    *others, largest = sorted(images, key=_plane_size)
    if 4 * _plane_size(others[-1]) > _plane_size(largest):  # Too large to be a thumbnail.
        raise UnusableFileError(
            f"holds {len(images)} separate images; choose one with series=0 and so on"
        )
    return largest, (f"the largest of {len(images)} images",)


def mask_series(tiff: TiffFile, image: TiffPageSeries) -> TiffPageSeries | None:
    """Return the file's internal mask for an image, if it has one."""
    plane = (image.keyframe.imagelength, image.keyframe.imagewidth)
    return next((s for s in tiff.series if s.keyframe.is_mask and s.shape == plane), None)


def describe(tiff: TiffFile, image: TiffPageSeries, notes: tuple[str, ...] = ()) -> Header:
    """Interpret the tags of an image. Nothing is decoded."""
    page = image.keyframe
    if page.dtype is None:
        raise UnusableFileError(
            f"has {page.bitspersample}-bit samples of a kind that cannot be decoded"
        )
    # Axes of length 1 say nothing, and would only ask the user for a name.
    kept = [(n, a) for n, a in zip(image.shape, image.axes, strict=True) if n > 1 or a in "YX"]
    colour, georeferencing = _colour(page), geo_tags(page)
    return Header(
        format=_format_name(tiff, bool(georeferencing)),
        shape=tuple(n for n, _ in kept),
        axes="".join(axis if axis in "TZCYXS" else "?" for _, axis in kept),
        dtype=page.dtype,
        colour=colour,
        bits=int(np.max(page.bitspersample)),
        palette=_palette(page.colormap) if colour == "palette" else None,
        alpha=_alpha(page),
        nodata=_nodata(page),
        # A GIS ignores the orientation tag, and the transform refers to the stored grid.
        orientation=1 if georeferencing else int(page.tags.valueof("Orientation", 1)),
        pixel_size=pixel_size(tiff, image),
        geo_tags=georeferencing,
        notes=notes,
    )


def _plane_size(image: TiffPageSeries) -> int:
    return image.keyframe.imagelength * image.keyframe.imagewidth


def _format_name(tiff: TiffFile, georeferenced: bool) -> str:
    if georeferenced:
        return "GeoTIFF"
    return "OME-TIFF" if tiff.is_ome else "ImageJ TIFF" if tiff.is_imagej else "TIFF"


def _colour(page: tifffile.TiffPage) -> Colour:
    if "PhotometricInterpretation" not in page.tags:
        return "bands"  # tifffile would report min-is-white.
    if page.photometric not in _COLOURS:
        space = getattr(page.photometric, "name", page.photometric)
        raise UnusableFileError(f"is in the colour space {space}; save it as RGB or grey")
    colour = _COLOURS[page.photometric]
    if colour == "YCbCr" and page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS:
        return "RGB"  # JPEG and its like convert as they decode.
    if colour == "CMYK" and page.samplesperpixel - (_alpha(page) is not None) != 4:
        return "bands"
    return colour


def _palette(colormap: NDArray[Any] | None) -> NDArray[np.uint8]:
    if colormap is None:
        raise UnusableFileError("is a palette image without a palette")
    # Some writers put 8-bit values into the 16-bit entries.
    return (colormap >> 8 if colormap.max() > 255 else colormap).T.astype(np.uint8)


def _alpha(page: tifffile.TiffPage) -> int | None:
    first_extra = page.samplesperpixel - len(page.extrasamples)
    for index, kind in enumerate(page.extrasamples, first_extra):
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA) and index > 0:
            return index
    return None


def _nodata(page: tifffile.TiffPage) -> Any:
    """Read the tag itself: `page.nodata` is 0 where it is absent and for large values."""
    text = page.tags.valueof(NODATA_TAG)
    if not text or page.dtype is None:
        return None
    value = float(text.replace(",", "."))
    if page.dtype.kind != "f":
        return int(value) if value.is_integer() else None
    limit = float(np.finfo(page.dtype).max)
    return page.dtype.type(np.clip(value, -limit, limit))


@contextmanager
def _damage_raises() -> Iterator[None]:
    """Raise where tifffile would log that data is lost, and go on with zeros or fewer pages."""
    with captured_log("tifffile") as records:
        try:
            yield
        finally:
            for record in records:
                message = record.getMessage()
                is_error = record.levelno >= logging.ERROR and "TiffTag" not in message
                if is_error or "zeroed" in message:
                    cause = message.rpartition("> ")[2]
                    raise UnusableFileError(f"is damaged or incomplete ({cause})")
