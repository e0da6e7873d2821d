"""Reading images, whole or by windows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg._units import PixelSize, in_words
from texseg.io._header import Decoded, Frame, Header, Placement, Scaling, Selection, TimeStep
from texseg.io._interpret import interpret, is_grey, is_transposed, upright
from texseg.io._open import decode, open_stored, sidecars
from texseg.io._windows import FileArray, has_windows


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
    time_step : (float, str) or None
        The time between T slices, and its unit.
    notes : tuple of str
        The format, and whatever was done to the stored values.
    """

    path: Path
    pixels: NDArray[Any] = field(repr=False)
    mask: NDArray[np.bool_] | None = field(repr=False)
    axes: str
    pixel_size: PixelSize | None
    notes: tuple[str, ...]
    time_step: TimeStep | None = None
    placement: Placement | None = field(default=None, repr=False)
    frame: Frame = field(default=frozendict(), repr=False)
    scaling: Scaling | None = field(default=None, repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)  # All that it is read from.
    full_plane: tuple[int, int] | None = field(default=None, repr=False)  # At level 0, if not read.
    slices: tuple[Path, ...] = field(default=(), repr=False)  # Of a folder, in their order.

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
            parts.append(in_words(self.pixel_size))
        return ", ".join(parts)


def read_image(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    series: int | None = None,
    level: int | None = None,
    bands: Sequence[int] | None = None,
    keep_rgb: bool = False,
) -> ImageFile:
    """Read a TIFF, PNG, JPEG, BMP, WebP, PNM, .npy, Zarr, NIfTI or MRC image as it is displayed.

    Parameters
    ----------
    path : path
        A file, or a folder whose images are the slices of a Z stack.
    axes : str, optional
        The stored axes, such as "ZYX" or "CYX", for a file that does not name them or that takes
        slices for channels.
    series : int, optional
        Which image to read, from 0, of a TIFF or Zarr group that holds several separate ones.
    level : int, optional
        Which level of a pyramid to read: 0 is the full resolution.
    bands : sequence of int, optional
        Which bands to read, in this order. They count from 1, as in a GIS or ImageJ.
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
    return read_file(Path(path), Selection(axes, series, level, bands), keep_rgb)


def read_file(path: Path, selection: Selection, keep_rgb: bool) -> ImageFile:
    """Read an image whole."""
    with open_stored(path, selection) as stored:
        header = stored.header.selected(selection)
        samples, stored_mask = decode(stored)
    pixels, mask = interpret(header, samples, stored_mask)
    grey = not keep_rgb and header.colour != "bands" and is_grey(pixels, mask)
    return _image_file(path, header, *_as_shown(header, pixels, mask, grey), grey)


def open_image(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    series: int | None = None,
    level: int | None = None,
    bands: Sequence[int] | None = None,
    keep_rgb: bool = False,
) -> ImageFile:
    """Open an image for `texseg.tiled`, leaving its pixels in the file.

    A TIFF, .npy, Zarr, or uncompressed NIfTI or MRC image is decoded window by window, with the
    values that `read_image` gives. Any other, and a stack, is read whole.
    The arguments are those of `read_image`.

    Returns
    -------
    ImageFile
    """
    return open_file(Path(path), Selection(axes, series, level, bands), keep_rgb, by_slices=False)


def open_file(
    path: Path, selection: Selection, keep_rgb: bool, by_slices: bool = True
) -> ImageFile:
    """Open an image, or a stack too, leaving its pixels in the file where the format allows."""
    with open_stored(path, selection) as stored:
        header = stored.header.selected(selection)
    if not has_windows(stored, header) or (header.stack_axes and not by_slices):
        return read_file(path, selection, keep_rgb)
    pixels = FileArray(path, header, shown)
    grey = not keep_rgb and header.colour != "bands" and pixels.is_all_grey()
    if grey:
        pixels = FileArray(path, header, partial(shown, grey=True))
    return _image_file(path, header, pixels, None, grey)


def shown(header: Header, samples: NDArray[Any], mask: Any, grey: bool = False) -> Decoded:
    """Turn stored samples into pixels as they are displayed, and their mask."""
    return _as_shown(header, *interpret(header, samples, mask), grey)


def _as_shown(header: Header, pixels: NDArray[Any], mask: Any, grey: bool) -> Decoded:
    """Turn pixels and mask upright, and drop a lone band's axis and a mask that hides nothing."""
    return (
        upright(header, pixels[..., 0] if grey or pixels.shape[-1] == 1 else pixels),
        None if mask is None or mask.all() else upright(header, mask),
    )


def _image_file(path: Path, header: Header, pixels: Any, mask: Any, grey: bool) -> ImageFile:
    size, full = header.pixel_size, header.levels[0] if header.selection.level else None
    if size and "Z" not in header.axes:
        size = replace(size, depth=None)  # With a depth, it would stand for a volume.
    if size and is_transposed(header):
        size = replace(size, height=size.width, width=size.height)
    return ImageFile(
        path=path,
        pixels=pixels,
        mask=mask,
        axes=(header.stack_axes + "YXC")[: pixels.ndim],
        pixel_size=size,
        notes=tuple(_notes(header) + ["grey stored as colour"] * grey),
        time_step=header.time_step if "T" in header.axes else None,
        placement=header.placement,
        frame=header.frame,
        scaling=header.scaling,
        files=tuple(p.resolve() for p in (path, *sidecars(path), *header.other_files)),
        slices=header.other_files if header.format.endswith(" files") else (),
        full_plane=full[::-1] if full and is_transposed(header) else full,
    )


def _notes(header: Header) -> list[str]:
    notes = [header.format, *header.notes]
    if len(header.levels) > 1:
        notes.append(f"level {header.selection.level or 0} of 0 to {len(header.levels) - 1}")
    if picked := header.selection.bands:
        numbers = ",".join(map(str, picked))
        notes.append(f"band{'s' * (len(picked) > 1)} {numbers} of {header.shown_bands}")
    if header.data_bar:
        notes.append(f"data bar of {header.data_bar} rows masked")
    if header.colour not in ("bands", "RGB"):
        notes.append(f"converted from {header.colour}")
    if header.alpha is not None or (header.palette is not None and header.palette.shape[1] == 4):
        notes.append("alpha as mask")
    if header.nodata is not None:
        notes.append(f"nodata {header.nodata:g}")
    if header.scaling:
        notes.append("scale and offset applied to means")
    if header.orientation in range(2, 9):
        notes.append("turned upright")
    return notes
