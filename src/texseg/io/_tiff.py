"""TIFF files, through tifffile."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPageSeries

from texseg._units import PixelSize
from texseg.io._header import (
    BESIDE_A_SLIDE,
    Colour,
    Decoded,
    Header,
    Index,
    Selection,
    Stored,
    UnusableFileError,
    check_choice_of,
)
from texseg.io._tiff_damage import check_image, check_pages
from texseg.io._tiff_pieces import decode_part, piece_shape
from texseg.io._tiff_sizes import steps
from texseg.io._tiff_vendors import data_bar

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # It remarks on sound files too.

_GDAL_TAGS = (33550, 33922, 34264, 34735, 42112, 42113, 50674, 50844)  # Place, nodata and LERC.
_COLOURS: dict[int, Colour] = {
    PHOTOMETRIC.MINISBLACK: "bands",
    PHOTOMETRIC.MINISWHITE: "min-is-white",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.PALETTE: "palette",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
}


@contextmanager
def open_tiff(path: Path, selection: Selection) -> Iterator[Stored]:
    """Open one image of a TIFF file."""
    with TiffFile(path) as tiff:
        check_pages(tiff)
        full, notes = choose_series(tiff, selection.series)
        check_choice_of("level", selection.level or 0, len(full.levels), "level")
        image = full.levels[selection.level or 0]
        header = describe(tiff, full, image, notes)

        def decode(index: Index, threads: int) -> Decoded:
            is_all = index == header.index()
            return image.asarray() if is_all else decode_part(header, image, index, threads), None

        check = cache(partial(check_image, tiff, image))
        piece, is_gdal_s = piece_shape(header, image), _is_gdal_s(tiff, full)
        offset = full.keyframe.offset * (full.keyframe.offset != tiff.pages.first.offset)
        yield Stored(header, decode, piece, check, is_gdal_s, offset)


def choose_series(tiff: TiffFile, series: int | None) -> tuple[TiffPageSeries, tuple[str, ...]]:
    """Return the image to read, and a note if there are others."""
    images = [s for s in tiff.series if not s.keyframe.is_mask]
    if not images:
        raise UnusableFileError("holds no image")
    if series is not None:
        check_choice_of("series", series, len(images), "image")
        return images[series], (f"series {series} of {len(images)}",)
    if len(images) == 1:
        return images[0], ()
    if tiff.is_shaped and len({(s.shape, s.dtype, len(s)) for s in images}) == 1 == len(images[0]):
        # A stack that was written by appending one page at a time.
        pages, first = [s.keyframe for s in images], images[0].keyframe
        return TiffPageSeries(pages, (len(pages), *first.shape), first.dtype, "I" + first.axes), ()
    named = [image for image in images if not BESIDE_A_SLIDE.fullmatch(image.name or "")]
    for main in (named, [image for image in named if image.is_pyramidal]):
        if len(main) == 1:
            return main[0], (f"the main one of {len(images)} images",)
    *others, largest = sorted(images, key=_plane_size)
    if 4 * _plane_size(others[-1]) > _plane_size(largest):  # Too large to be a thumbnail.
        raise UnusableFileError(
            f"holds {len(images)} separate images; choose one with series=0 and so on"
        )
    return largest, (f"the largest of {len(images)} images",)


def _is_gdal_s(tiff: TiffFile, image: TiffPageSeries) -> bool:
    """Tell whether an image has GDAL's tags, its mask page, or its JPEG of bands."""
    page = image.keyframe
    if any(code in page.tags for code in _GDAL_TAGS) or any(
        s.keyframe.is_mask for s in tiff.series
    ):
        return True
    is_jpeg = page.compression == COMPRESSION.JPEG and page.jpegtables is not None
    return is_jpeg and page.photometric == PHOTOMETRIC.MINISBLACK and page.shaped[4] > 1


def describe(
    tiff: TiffFile, full: TiffPageSeries, image: TiffPageSeries, notes: tuple[str, ...]
) -> Header:
    """Interpret the tags of an image, which is a level of the `full` one. Nothing is decoded."""
    page = image.keyframe
    if page.dtype is None:
        raise UnusableFileError(
            f"has {page.bitspersample}-bit samples of a kind that cannot be decoded"
        )
    # Axes of length 1 say nothing, and would only ask the user for a name.
    kept = [(n, a) for n, a in zip(image.shape, image.axes, strict=True) if n > 1 or a in "YX"]
    colour, (pixel_size, time_step) = _colour(page), steps(tiff, full)
    levels = tuple((s.keyframe.imagelength, s.keyframe.imagewidth) for s in full.levels)
    if pixel_size and image is not full:
        down, across, deep = (full.sizes.get(a, 1) / image.sizes.get(a, 1) for a in "YXZ")
        pixel_size = PixelSize(
            pixel_size.height * down,
            pixel_size.width * across,
            pixel_size.unit,
            pixel_size.depth and pixel_size.depth * deep,
        )
    files = {p.parent.filehandle.path for p in image if p is not None} if image.is_multifile else ()
    return Header(
        format="OME-TIFF" if tiff.is_ome else "ImageJ TIFF" if tiff.is_imagej else "TIFF",
        shape=tuple(n for n, _ in kept),
        axes="".join(axis if axis in "TZCYXS" else "?" for _, axis in kept),
        dtype=page.dtype,
        colour=colour,
        bits=int(np.max(page.bitspersample)),
        palette=_palette(page.colormap) if colour == "palette" else None,
        alpha=_alpha(page),
        orientation=int(full.keyframe.tags.valueof("Orientation", 1)),
        pixel_size=pixel_size,
        time_step=time_step,
        # tifffile marks every array of booleans as min-is-white.
        holds_flags=page.bitspersample == 1 and page.software.startswith("tifffile"),
        other_files=tuple(map(Path, files)),
        levels=levels,
        data_bar=data_bar(tiff) if page.offset == tiff.pages.first.offset else 0,
        notes=notes,
    )


def _plane_size(image: TiffPageSeries) -> int:
    return image.keyframe.imagelength * image.keyframe.imagewidth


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
