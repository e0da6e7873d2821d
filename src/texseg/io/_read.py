"""Reading images, masks, labels and seeds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg._inputs import MAX_ID
from texseg.io import _strokes
from texseg.io._header import Decoded, GeoTag, Header, PixelSize, UnusableFileError
from texseg.io._interpret import arrange, interpret, is_grey, is_transposed, split_alpha, upright
from texseg.io._open import decode, open_stored
from texseg.pictures import RGB


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageFile:
    """An image as it is displayed, with what is needed to write labels that line up with it.

    Attributes
    ----------
    path : pathlib.Path
    pixels : (H, W) or (H, W, bands) array
        In the file's own dtype. A stack has its T and Z axes in front. From `open_image` it may
        be a stand-in that decodes the windows sliced from it, and masks them itself.
    mask : bool array or None
        True where pixels count; None if all do.
    axes : str
        A letter for each axis of `pixels`, out of "TZYXC".
    pixel_size : PixelSize or None
    notes : tuple of str
        The format, and whatever was done to the stored values.
    """

    path: Path
    pixels: NDArray[Any] = field(repr=False)
    mask: NDArray[np.bool_] | None = field(repr=False)
    axes: str
    pixel_size: PixelSize | None
    notes: tuple[str, ...]
    geo_tags: tuple[GeoTag, ...] = field(repr=False)

    @property
    def channel_axis(self) -> int | None:
        """The value to pass to a segmenter with the image, or with one slice of it."""
        return -1 if "C" in self.axes else None

    @property
    def bands(self) -> int:
        """The number of bands."""
        return int(self.pixels.shape[-1]) if "C" in self.axes else 1

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without the bands: that of the mask, the seeds and the labels."""
        return self.pixels.shape[: self.axes.index("X") + 1]

    def describe(self) -> str:
        """Say in one line how the file was read."""
        *stack, height, width = self.shape
        parts = [f"{width} x {height}"]
        parts += [f"{n} {axis} slices" for n, axis in zip(stack, self.axes, strict=False)]
        parts += [f"{self.bands} band{'s' * (self.bands > 1)} of {self.pixels.dtype}", *self.notes]
        if self.mask is not None:
            masked = self.mask.size - np.count_nonzero(self.mask)
            parts.append(f"{masked:,} pixel{'s' * int(masked > 1)} masked")
        if self.pixel_size:
            parts.append(f"pixel size {self.pixel_size}")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Class ids read from a file. `numpy.asarray` gives the ids.

    Attributes
    ----------
    ids : integer array
    colours : dict
        The (red, green, blue) that each id stands for, if the file was painted in colours.
    """

    ids: NDArray[Any] = field(repr=False)
    colours: dict[int, RGB] = field(default_factory=dict)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.ids, dtype=dtype, copy=copy)


def read_image(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    series: int | None = None,
    keep_rgb: bool = False,
) -> ImageFile:
    """Read a TIFF, PNG, JPEG, BMP, WebP, PNM, .npy or Zarr image as it is displayed.

    Parameters
    ----------
    path : path
    axes : str, optional
        The stored axes, such as "ZYX" or "CYX", for a file that does not name them or that takes
        slices for channels.
    series : int, optional
        Which image to read, from 0, of a TIFF that holds several separate ones.
    keep_rgb : bool
        Keep the three equal bands of a grey picture that was saved as RGB or with a palette.

    Returns
    -------
    ImageFile

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous, of another format, or too large.
    """
    path = Path(path)
    with open_stored(path, series) as stored:
        header = stored.header.named(axes)
        samples, stored_mask = decode(stored)
    pixels, mask = interpret(header, samples, stored_mask)
    grey = not keep_rgb and header.colour != "bands" and is_grey(pixels, mask)
    return image_file(path, header, *as_shown(header, pixels, mask, grey), grey)


def as_shown(
    header: Header, pixels: NDArray[Any], mask: NDArray[np.bool_] | None, grey: bool
) -> Decoded:
    """Turn pixels and mask upright, and drop a lone band's axis and a mask that hides nothing."""
    return (
        upright(header, pixels[..., 0] if grey or pixels.shape[-1] == 1 else pixels),
        None if mask is None or mask.all() else upright(header, mask),
    )


def image_file(path: Path, header: Header, pixels: Any, mask: Any, grey: bool) -> ImageFile:
    """Join the displayed pixels of a file with what its header says of them."""
    size = header.pixel_size
    if size and is_transposed(header):
        size = replace(size, height=size.width, width=size.height)
    return ImageFile(
        path=path,
        pixels=pixels,
        mask=mask,
        axes=(header.stack_axes + "YXC")[: pixels.ndim],
        pixel_size=size,
        notes=tuple(_notes(header) + ["grey stored as colour"] * grey),
        geo_tags=header.geo_tags,
    )


def read_mask(path: str | os.PathLike[str]) -> NDArray[np.bool_]:
    """Read a mask: True where the file is neither zero (black), transparent nor nodata.

    In a palette image it is the index that must not be zero, unless the palette is all greys.
    """
    header, samples, stored_mask = _read_marks(Path(path))
    pixels, valid = interpret(header, samples, stored_mask)
    if header.palette is not None and not is_grey(pixels, valid):
        pixels = palette_indices(header, samples)[..., None]
    return as_mask(header, pixels, valid)


def as_mask(
    header: Header, values: NDArray[Any], valid: NDArray[np.bool_] | None
) -> NDArray[np.bool_]:
    """Mark, upright, the valid pixels that are not zero in every band."""
    mask = np.asarray(values.any(axis=-1))
    return upright(header, mask if valid is None else mask & valid)


def read_labels(path: str | os.PathLike[str]) -> LabelFile:
    """Read a label image: its values, its palette indices, or one id for each colour.

    Colours are numbered from 1, and black is 0.
    """
    header, samples, _ = _read_marks(Path(path))
    if header.palette is not None:
        return LabelFile(upright(header, palette_indices(header, samples)))
    pixels, _ = interpret(header, samples)
    if pixels.shape[-1] == 1 or is_grey(pixels, None):
        return LabelFile(upright(header, pixels[..., 0]))
    ids, colours = _strokes.number_colours(_as_rgb(path, pixels))
    return LabelFile(upright(header, ids), colours)


def read_seeds(
    path: str | os.PathLike[str], *, colours: Mapping[int, RGB] | None = None
) -> LabelFile:
    """Read seeds: an index image, a palette image, or strokes from a paint program.

    Strokes lie on a transparent, black or white ground, and each colour is a class. The blended
    pixels at the edges of a soft brush are left unmarked.

    Parameters
    ----------
    path : path
    colours : dict, optional
        The `colours` of seeds read earlier, so that a colour keeps its id in every file.

    Returns
    -------
    LabelFile
        With uint16 ids, 0 where unmarked.
    """
    header, samples, stored_mask = _read_marks(Path(path))
    pixels, valid = interpret(header, samples, stored_mask)
    _, alpha = split_alpha(header, arrange(header, samples))
    transparent = alpha is not None and not alpha.all()
    values = None
    if header.palette is not None:
        values = palette_indices(header, samples)
    elif pixels.shape[-1] == 1 or is_grey(pixels, valid):
        values = pixels[..., 0]

    if values is not None and _strokes.are_ids(values, pixels, valid if transparent else None):
        values = values if valid is None else np.where(valid, values, 0)
        if values.min() < 0 or values.max() > MAX_ID or (values % 1).any():
            raise ValueError(f"{path}: seeds must be whole numbers from 0 to {MAX_ID}")
        seeds = LabelFile(values.astype(np.uint16), dict(colours or {}))
    else:
        try:
            found = _strokes.find(
                _as_rgb(path, pixels), alpha if transparent else None, colours or {}
            )
        except UnusableFileError as error:
            raise ValueError(f"{path}: {error}") from None
        seeds = LabelFile(*found)
    return replace(seeds, ids=upright(header, seeds.ids))


def _read_marks(path: Path) -> tuple[Header, NDArray[Any], NDArray[Any] | None]:
    with open_stored(path) as stored:
        return marks_header(stored.header), *decode(stored)


def marks_header(header: Header) -> Header:
    """Name the axes of a mask or label file, whose extra axes can only be slices."""
    if header.format == "JPEG":
        raise UnusableFileError("is a JPEG, which alters the values at edges; save it as PNG")
    if "?" in header.axes or (header.format.endswith("TIFF") and "C" in header.axes):
        lead = header.axes.index("Y")
        return header.named("TZ"[max(2 - lead, 0) :] + header.axes[lead:].replace("S", "C"))
    return header


def palette_indices(header: Header, samples: NDArray[Any]) -> NDArray[Any]:
    """Return each pixel's index into the palette."""
    return arrange(header, samples)[..., 0, 0].astype(np.uint16)


def _as_rgb(path: str | os.PathLike[str], pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.shape[-1] not in (1, 3) or pixels.dtype not in (np.uint8, np.uint16):
        raise ValueError(
            f"{path}: has {pixels.shape[-1]} bands of {pixels.dtype}, "
            "but classes are marked by ids in one band or by RGB colours"
        )
    rgb = (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels
    return np.broadcast_to(rgb, (*rgb.shape[:-1], 3))


def _notes(header: Header) -> list[str]:
    notes = [header.format, *header.notes]
    if header.colour not in ("bands", "RGB"):
        notes.append(f"converted from {header.colour}")
    if header.alpha is not None or (header.palette is not None and header.palette.shape[1] == 4):
        notes.append("alpha as mask")
    if header.nodata is not None:
        notes.append(f"nodata {header.nodata:g}")
    if header.orientation in range(2, 9):
        notes.append("turned upright")
    return notes
