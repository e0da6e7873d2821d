"""Reading masks, labels and seeds."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg import _strokes
from texseg._inputs import MAX_ID
from texseg.io._header import Decoded, Header, Placement, UnusableFileError
from texseg.io._interpret import arrange, interpret, is_grey, split_alpha, upright
from texseg.io._open import decode, open_stored
from texseg.io._read import ImageFile, shown
from texseg.io._windows import FileArray
from texseg.pictures import RGB
lazy from texseg.io._gdal import is_same_grid
lazy from texseg.io._nifti import is_same_space


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Class ids read from a file. `numpy.asarray` gives the ids.

    Attributes
    ----------
    ids : integer array
    colours : dict
        The (red, green, blue) that each id stands for, if the file was painted in colours or, for
        seeds, has a palette of colours.
    nodata : bool array or None
        True where a file of labels declares that it has none. Scores leave that truth out.
    """

    ids: NDArray[Any] = field(repr=False)
    colours: dict[int, RGB] = field(default_factory=dict)
    nodata: NDArray[np.bool_] | None = field(default=None, repr=False)
    _is_painted: bool = field(default=False, repr=False)  # Its ids were made up for its colours.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.ids, dtype=dtype, copy=copy)


def read_mask(path: str | os.PathLike[str], *, like: ImageFile | None = None) -> NDArray[np.bool_]:
    """Read a mask: True where the file is neither zero (black), transparent nor nodata.

    In a palette image it is the index that must not be zero, unless the palette is all greys.
    A file that lies elsewhere on the map than the image `like` is refused.
    """
    header, samples, stored_mask = _read_marks(Path(path), like)
    by_index = header.palette is not None and not is_grey(*interpret(header, samples, stored_mask))
    return _mask(header, samples, stored_mask, by_index)[0]


def read_labels(path: str | os.PathLike[str]) -> LabelFile:
    """Read a label image: its values, its palette indices, or one id for each colour.

    Colours are numbered from 1, and black is 0.
    """
    header, samples, stored_mask = _read_marks(Path(path), None)
    values, valid = _values(header, samples, stored_mask, header.palette is not None)
    is_declared = header.nodata is not None or stored_mask is not None or values.dtype.kind == "f"
    nodata = upright(header, ~valid) if is_declared and not valid.all() else None
    if values.shape[-1] == 1 or is_grey(values, None):
        return LabelFile(upright(header, values[..., 0]), {}, nodata)
    ids, colours = _strokes.number_colours(_as_rgb(path, values))
    return LabelFile(upright(header, ids), colours, nodata)


def read_seeds(
    path: str | os.PathLike[str],
    *,
    colours: Mapping[int, RGB] | None = None,
    like: ImageFile | None = None,
) -> LabelFile:
    """Read seeds: an index image, a palette image, or strokes from a paint program.

    Strokes lie on a transparent, black or white ground, and each colour is a class. The blended
    pixels at the edges of a soft brush are left unmarked.

    Parameters
    ----------
    path : path
    colours : dict, optional
        The `colours` of seeds read earlier, so that a colour keeps its id in every file.
    like : ImageFile, optional
        The image that they mark. Seeds that lie elsewhere on the map are refused.

    Returns
    -------
    LabelFile
        With uint16 ids, 0 where unmarked or nodata.
    """
    header, samples, stored_mask = _read_marks(Path(path), like)
    pixels, valid = interpret(header, samples, stored_mask)
    _, alpha = split_alpha(header, arrange(header, samples))
    opacity = None if alpha is None or alpha.all() else alpha * valid
    if valid is not None and opacity is None:
        pixels = np.where(valid[..., None], pixels, pixels.dtype.type())  # Nodata is ground.
    if header.palette is not None or pixels.shape[-1] == 1 or is_grey(pixels, valid):
        values = pixels[..., 0] if header.palette is None else _indices(header, samples)
        values = values if valid is None else np.where(valid, values, values.dtype.type())
        if _strokes.are_ids(values, pixels, None if opacity is None else valid):
            if values.min() < 0 or values.max() > MAX_ID or (values % 1).any():
                raise ValueError(f"{path}: seeds must be whole numbers from 0 to {MAX_ID}")
            named = _with_palette(path, header, [values], colours or {})
            return LabelFile(upright(header, values.astype(np.uint16)), named)
    rgb = _as_rgb(path, pixels)
    try:
        ids, named = _strokes.find(rgb, opacity, colours or {})
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return LabelFile(upright(header, ids), named, _is_painted=True)


def open_mask(path: Path, header: Header) -> FileArray:
    """Stand in for `read_mask`, for a file that has windows."""
    by_index = header.palette is not None and not FileArray(path, header, shown).is_all_grey()
    return FileArray(path, header, partial(_mask, by_index=by_index))


def open_seeds(path: Path, header: Header, colours: Mapping[int, RGB]) -> LabelFile | None:
    """Stand in for `read_seeds` if a file holds ids. Paint can only be told apart in the whole."""
    if header.alpha is not None or {"C", "S"} & set(header.axes):
        return None
    seeds, picture = FileArray(path, header, _ids), FileArray(path, header, shown)
    for (ids, _), (pixels, _) in zip(seeds.scan(), picture.scan(), strict=True):
        if ids.any():
            if not _strokes.are_ids(ids, np.atleast_3d(pixels), None):
                return None
            break
    stand_in: Any = seeds
    return LabelFile(stand_in, _with_palette(path, header, (i for i, _ in seeds.scan()), colours))


def _with_palette(
    path: Any, header: Header, parts: Iterable[NDArray[Any]], known: Mapping[int, RGB]
) -> dict[int, RGB]:
    """Add the palette's colours of the ids in some parts of a file to those known already."""
    if header.palette is None:
        return dict(known)
    ids = sorted({i for part in parts for i in np.unique_values(part[part > 0]).tolist()})
    rows = np.take(header.palette[:, :3], np.array(ids, int), axis=0, mode="clip")
    if not np.ptp(rows, axis=1).any():
        return dict(known)  # A ramp of greys is no choice of colours.
    own: dict[int, RGB] = {i: tuple(row) for i, row in zip(ids, rows.tolist(), strict=True)}
    owners = {colour: i for i, colour in known.items()}
    for i, colour in own.items():
        if colour in owners and known.get(i) != colour:
            warnings.warn(
                f"{path}: its #{bytes(colour).hex()} marks class {i}, by its index in the palette, "
                f"though that is the colour of class {owners[colour]}; "
                "to go by colour, save the file as RGB",
                stacklevel=3,
            )
    return own | dict(known)


def marks_header(header: Header, like: ImageFile | None) -> Header:
    """Check a mask or label file, and name its extra axes, which can only be slices."""
    if header.format == "JPEG":
        raise UnusableFileError("is a JPEG, which alters the values at edges; save it as PNG")
    if like:
        check_extent(header, like.placement, like.path)
        if header.format == "NIfTI" and not is_same_space(like.frame, header.frame, like.shape):
            raise UnusableFileError(
                f"has another orientation or origin than {like.path}; resample it to match"
            )
    header = replace(header, colour="bands") if header.holds_flags else header
    if "?" in header.axes or (header.format.endswith("TIFF") and "C" in header.axes):
        lead = header.axes.index("Y")
        return header.named("TZ"[max(2 - lead, 0) :] + header.axes[lead:].replace("S", "C"))
    return header


def check_extent(header: Header, placement: Placement | None, other: Path) -> None:
    """Refuse a file that lies elsewhere than another, if both say where they lie."""
    own = header.placement
    if own and placement and not is_same_grid(placement, own, header.plane):
        raise UnusableFileError(f"has another extent on the map than {other}; warp it to match")


def _read_marks(path: Path, like: ImageFile | None) -> tuple[Header, NDArray[Any], Any]:
    with open_stored(path) as stored:
        header, (samples, mask) = marks_header(stored.header, like), decode(stored)
    if header.format == "NIfTI" and samples.dtype.kind == "f":  # A slope leaves ids a little off.
        whole = samples.round()
        samples = np.where(np.abs(samples - whole) < 0.05, whole, samples)
    return header, samples, mask


def _indices(header: Header, samples: NDArray[Any]) -> NDArray[Any]:
    return arrange(header, samples)[..., 0, 0].astype(np.uint16)


def _values(header: Header, samples: NDArray[Any], mask: Any, by_index: bool) -> tuple[Any, Any]:
    values, valid = interpret(header, samples, mask)
    return _indices(header, samples)[..., None] if by_index else values, valid


def _mask(header: Header, samples: NDArray[Any], mask: Any, by_index: bool) -> Decoded:
    values, valid = _values(header, samples, mask, by_index)
    return upright(header, values.any(axis=-1) & (True if valid is None else valid)), None


def _ids(header: Header, samples: NDArray[Any], mask: Any) -> Decoded:
    values, valid = _values(header, samples, mask, header.palette is not None)
    ids = values[..., 0] if valid is None else np.where(valid, values[..., 0], 0)
    return upright(header, ids), None


def _as_rgb(path: str | os.PathLike[str], pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.shape[-1] not in (1, 3) or pixels.dtype not in (np.uint8, np.uint16):
        raise ValueError(
            f"{path}: has {pixels.shape[-1]} bands of {pixels.dtype}, "
            "but classes are marked by ids in one band or by RGB colours"
        )
    rgb = (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels
    return np.broadcast_to(rgb, (*rgb.shape[:-1], 3))
