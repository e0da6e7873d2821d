"""What a file declares about its image, known before any pixel is decoded."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg._units import PixelSize

MAX_PIXELS = 10**12
"""The most pixels that a file may declare, over all its slices."""

# The names of the pictures that a slide scanner stores beside the slide.
BESIDE_A_SLIDE = re.compile(r"(thumbnail|label|macro|overview|map)( image)?", re.IGNORECASE)

type Colour = Literal["bands", "RGB", "min-is-white", "palette", "CMYK", "YCbCr"]
type Placement = dict[str, Any]  # rasterio's crs, transform, gcps and rpcs, where present.
type Frame = Mapping[str, Any]  # Where a NIfTI, MRC or OME-Zarr image lies, in its format's terms.
type Scaling = tuple[tuple[float, ...], tuple[float, ...]]  # Scales and offsets, by band.
type TimeStep = tuple[float, str]  # With its unit.
type Index = tuple[slice, ...]  # A start and a stop along each stored axis.
type Window = tuple[slice, slice]  # Rows and columns, each with a start and a stop.
type Position = tuple[int | slice, ...]  # Along the stack's axes: one slice, or a run of them.
type Decoded = tuple[NDArray[Any], NDArray[Any] | None]  # Samples, and the file's own mask.


class UnusableFileError(ValueError):
    """Why a file cannot be used, worded to follow its name."""


class Selection(NamedTuple):
    """What to read of a file: the arguments of `read_image`."""

    axes: str | None = None
    series: int | None = None
    level: int | None = None
    bands: Sequence[int] | None = None


DEFAULT = Selection()
UNNAMED_ARE_SLICES = "?=Z"  # In place of `axes`: it leaves the axes that a file names as they are.


def require_whole(is_whole: bool) -> None:
    """Refuse a file that is cut."""
    if not is_whole:
        raise UnusableFileError("is damaged or incomplete (it lacks pages or pixels it declares)")


def class_names(items: Mapping[Any, Any]) -> dict[int, str]:
    """Find the names that `write_labels` has put among a file's items of text."""
    keys = (re.fullmatch(r"CLASS_([0-9]{1,5})", str(key)) for key in items)
    return {int(key[1]): str(items[key[0]]) for key in keys if key}


def check_choice_of(option: str, number: int, count: int, things: str) -> None:
    """Refuse a series or a level, counted from 0, that a file does not have."""
    if not 0 <= number < count:
        has = f"{things}s 0 to {count - 1}" if count > 1 else f"only {things} 0"
        raise UnusableFileError(f"has {has}, so {option}={number} is not there")


@dataclass(frozen=True, kw_only=True, eq=False)
class Header:
    """How a file stores its image.

    `axes` has a letter for each entry of `shape`: T, Z, C (channels), Y, X, S (the samples of a
    pixel, which `colour` and `alpha` describe) or ? where the file does not say.
    """

    format: str
    shape: tuple[int, ...]
    axes: str
    dtype: np.dtype[Any]
    colour: Colour = "bands"
    bits: int = 8
    palette: NDArray[np.uint8] | None = None  # Rows of RGB or RGBA.
    alpha: int | None = None  # Its index along S.
    nodata: Any = None
    orientation: int = 1  # As in EXIF.
    pixel_size: PixelSize | None = None
    time_step: TimeStep | None = None
    placement: Placement | None = None
    frame: Frame = frozendict()
    scaling: Scaling | None = None
    names: Mapping[int, str] = frozendict()  # Of the classes, in a file of labels.
    holds_flags: bool = False  # Its bits are an array's True and False, however they display.
    other_files: tuple[Path, ...] = ()  # Those in which the image goes on.
    levels: tuple[tuple[int, int], ...] = ()  # The plane at each level of a pyramid.
    data_bar: int = 0  # The rows at the foot that a microscope has filled with text.
    selection: Selection = DEFAULT
    notes: tuple[str, ...] = ()

    @property
    def stack_axes(self) -> str:
        """The axes that slices run along, in the order in which they are read."""
        return "".join(axis for axis in "TZ" if axis in self.axes)

    @property
    def plane(self) -> tuple[int, int]:
        """The stored height and width."""
        return self.shape[self.axes.index("Y")], self.shape[self.axes.index("X")]

    @property
    def pixels(self) -> int:
        """The number of pixels in all slices."""
        return math.prod(n for n, a in zip(self.shape, self.axes, strict=True) if a not in "CS")

    @property
    def bands(self) -> int:
        """The number of stored samples in a pixel."""
        return math.prod(self.shape) // self.pixels

    @property
    def shown_bands(self) -> int:
        """The number of bands as displayed, before any are picked."""
        samples = self.shape[self.axes.index("S")] if "S" in self.axes else 1
        is_converted = self.colour in ("palette", "CMYK")
        return self.bands // samples * (3 if is_converted else samples - (self.alpha is not None))

    @property
    def pixel_bytes(self) -> int:
        """The size of a pixel: as stored, or as displayed if that is larger."""
        return self.bands * self.dtype.itemsize * (1 if self.palette is None else 3)

    def index(self, window: Window | None = None, position: Position = ()) -> Index:
        """Return what picks a window of a slice out of the stored samples; by default all."""
        spans = dict(zip("YX", window or (), strict=False))
        for axis, at in zip(self.stack_axes, position, strict=False):
            spans[axis] = at if isinstance(at, slice) else slice(at, at + 1)
        return tuple(spans.get(a, slice(0, n)) for n, a in zip(self.shape, self.axes, strict=True))

    def check(self) -> None:
        """Refuse an image that cannot be segmented, whatever its pixels are."""
        if self.dtype.kind not in "biuf":
            raise UnusableFileError(
                f"holds {self.dtype} values, and an image must hold real numbers"
            )
        if len(self.shape) < 2 or min(self.shape) < 1:
            raise UnusableFileError(f"has shape {self.shape}, which is not that of an image")
        if self.pixels > MAX_PIXELS:
            raise UnusableFileError(
                f"declares {self.pixels:,} pixels, over the limit of {MAX_PIXELS:,}"
            )

    def selected(self, selection: Selection) -> Header:
        """Return the header with every axis named, and with the bands that are to be read."""
        header, bands = self.named(selection.axes), selection.bands
        if bands is None:
            return replace(header, selection=selection)
        bands = tuple(bands) if np.ndim(bands) == 1 else ()
        if not (bands and all(isinstance(band, Integral) for band in bands)):
            raise UnusableFileError(f"bands={selection.bands} must list numbers, such as [1, 3]")
        count, scaling = header.shown_bands, header.scaling
        for band in bands:
            if not 1 <= band <= count:
                has = f"bands 1 to {count}" if count > 1 else "only band 1"
                raise UnusableFileError(f"has {has}, so bands={band} is not there")
        if scaling and len(scaling[0]) >= count:
            scales, offsets = (tuple(values[band - 1] for band in bands) for values in scaling)
            scaling = scales, offsets
        return replace(header, selection=selection._replace(bands=bands), scaling=scaling)

    def named(self, axes: str | None) -> Header:
        """Return the header with every axis named, by the file or else by `axes`."""
        own = self.axes.replace("S", "C")
        stack = own.replace("?", "Z") if own.count("?") == 1 else own.replace("??", "TZ")
        if axes == UNNAMED_ARE_SLICES:
            axes = stack if "?" in own and "Z" not in own else None
        if axes is not None:
            axes = check_axes(axes)
        if "?" not in self.axes and not (axes and self._can_rename(axes)):
            return self
        if axes is None or len(axes) != len(self.axes):
            choices = f"axes={stack} for a stack or axes={own.replace('?', 'C')} for bands"
            if own == "?YX":
                choices += " (axes=YXC if the bands come last)"
            raise UnusableFileError(
                f"has shape {self.shape} and does not name every axis; set {choices}"
            )
        if "S" in self.axes and axes[self.axes.index("S")] != "C":
            return replace(self, axes=axes, colour="bands", alpha=None)
        kept = "".join("S" if old == "S" else new for old, new in zip(self.axes, axes, strict=True))
        return replace(self, axes=kept)

    def _can_rename(self, axes: str) -> bool:
        """Files mistake slices for channels, but they know their rows and columns."""
        same_plane = all(axes.index(axis) == self.axes.index(axis) for axis in "YX")
        return len(axes) == len(self.axes) and same_plane


def check_axes(axes: str) -> str:
    """Return a user's names of axes in capitals."""
    letters = axes.upper()
    if sorted(letters.replace("C", "")) not in map(sorted, ("YX", "ZYX", "TYX", "TZYX")):
        raise UnusableFileError(
            f"axes={axes} must have Y and X, and may have T, Z and C, as in ZYXC"
        )
    return letters


class Stored(NamedTuple):
    """An open file."""

    header: Header
    decode: Callable[[Index, int], Decoded]  # Takes a thread count too.
    piece: tuple[int, ...] | None = None  # The least that can be decoded, if that is not all.
    check: Callable[[], None] = lambda: None  # Raises if some of the samples are missing.
    has_gdal_tags: bool = False
    page_offset: int = 0  # Of a TIFF image that does not start on the first page.
