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

from texseg import _painted_copy, _strokes
from texseg._inputs import MAX_ID, marked_ids
from texseg._metadata import is_text
from texseg.io._header import Decoded, Header, Placement, UnusableFileError
from texseg.io._interpret import arrange, interpret, is_grey, split_alpha, upright
from texseg.io._names import has_shapes
from texseg.io._open import decode, open_stored
from texseg.io._read import ImageFile, shown
from texseg.io._reduced import reduced_pixels, to_size_of
from texseg.io._windows import FileArray
from texseg.pictures import RGB
lazy from texseg.io._gdal import is_same_grid
lazy from texseg.io._nifti import is_same_space
lazy from texseg.io._rasterise import shapes_as_mask, shapes_as_seeds

_IS_JPEG = "is a JPEG, which alters the values at edges; save it as PNG"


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
    names : dict
        The name of each id that the file names.
    """

    ids: NDArray[Any] = field(repr=False)
    colours: dict[int, RGB] = field(default_factory=dict)
    nodata: NDArray[np.bool_] | None = field(default=None, repr=False)
    names: dict[int, str] = field(default_factory=dict)
    _is_painted: bool = field(default=False, repr=False)  # Its ids stand for colours or names.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.ids, dtype=dtype, copy=copy)


def read_mask(path: str | os.PathLike[str], *, like: ImageFile | None = None) -> NDArray[np.bool_]:
    """Read a mask: True where the file is neither zero (black), transparent nor nodata.

    In a palette image it is the index that must not be zero, unless the palette is all greys.
    With the image that it is `like`, it may be a reduced one, or the shapes of a vector file. One
    that lies elsewhere on the map is refused.
    """
    if has_shapes(Path(path)):
        return np.asarray(shapes_as_mask(Path(path), _required(path, like)))
    return np.asarray(to_size_of(like, read_raster_mask(Path(path), like)))


def read_raster_mask(path: Path, like: ImageFile | None) -> NDArray[np.bool_]:
    """Read a mask at the size of its file."""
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
        return LabelFile(upright(header, values[..., 0]), {}, nodata, _names(header))
    ids, colours = _strokes.number_colours(_as_rgb(path, values))
    return LabelFile(upright(header, ids), colours, nodata)


def read_seeds(
    path: str | os.PathLike[str],
    *,
    colours: Mapping[int, RGB] | None = None,
    names: Mapping[int, str] | None = None,
    like: ImageFile | None = None,
    class_field: str | None = None,
) -> LabelFile:
    """Read seeds: an index image, a palette image, strokes from a paint program, or shapes.

    Strokes lie on a transparent, black or white ground, or on a copy of the image, and each colour
    is a class. The blended pixels at the edges of a soft brush are left unmarked. Shapes are the
    points, lines and polygons of a GeoJSON file, a GeoPackage or a Shapefile.

    Parameters
    ----------
    path : path
    colours, names : dict, optional
        Those of seeds read earlier, so that a colour or a name keeps its id in every file.
    like : ImageFile, optional
        The image that they mark, which shapes and copies need. Reduced seeds are enlarged to its
        size, and those that lie elsewhere on the map are refused.
    class_field : str, optional
        The field that holds a shape's class; by default `class`, or QuPath's classification.

    Returns
    -------
    LabelFile
        With uint16 ids, 0 where unmarked or nodata.
    """
    if has_shapes(Path(path)):
        seeds = open_shapes(
            Path(path), _required(path, like), colours or {}, names or {}, class_field
        )
    else:
        seeds = read_raster_seeds(Path(path), like, colours or {})
    return replace(seeds, ids=np.asarray(to_size_of(like, seeds.ids)))


def open_shapes(
    path: Path,
    like: ImageFile,
    colours: Mapping[int, RGB],
    names: Mapping[int, str],
    field: str | None,
) -> LabelFile:
    """Stand in for `read_seeds`, for a file of shapes."""
    drawing: Any
    drawing, found = shapes_as_seeds(path, like, field, names)
    return LabelFile(drawing, found.colours | dict(colours), None, found.names, found.is_text)


def read_raster_seeds(path: Path, like: ImageFile | None, colours: Mapping[int, RGB]) -> LabelFile:
    """Read seeds at the size of their file."""
    header, samples, stored_mask = _read_marks(path, like, may_be_copy=True)
    pixels, valid = interpret(header, samples, stored_mask)
    if like and (lifted := _from_copy(path, header, upright(header, pixels), like, colours)):
        return lifted
    if header.format.startswith("JPEG"):
        raise ValueError(f"{path}: {_IS_JPEG}")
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
            named = _with_palette(path, header, [values], colours)
            return LabelFile(upright(header, values.astype(np.uint16)), named, None, _names(header))
    rgb = _as_rgb(path, pixels)
    try:
        ids, named = _strokes.find(rgb, opacity, colours)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return LabelFile(upright(header, ids), named, _is_painted=True)


def _from_copy(
    path: Path, header: Header, pixels: NDArray[Any], like: ImageFile, colours: Mapping[int, RGB]
) -> LabelFile | None:
    """Return the strokes on a copy of the image, or None if a file is no such copy."""
    *shape, bands = pixels.shape
    pixels = pixels.reshape(-1, *pixels.shape[-2:])  # The slices of a stack make one tall picture.
    if bands not in (1, 3) or not _painted_copy.may_be_picture(pixels):
        return None
    if (image := reduced_pixels(like, tuple(shape))) is None:
        return None
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32))
        pixels = ((values - values.min()) * (255 / np.ptp(values))).round().astype(np.uint8)
    rgb = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
    if not _painted_copy.is_copy(rgb, image):
        return None
    is_lossy, is_resampled = header.format.startswith(("JPEG", "WebP")), tuple(shape) != like.shape
    try:
        ids, named = _painted_copy.lift(rgb, image, is_lossy, is_resampled, colours)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return LabelFile(ids.reshape(shape), named, _is_painted=True)


def _required(path: Any, like: ImageFile | None) -> ImageFile:
    if like is None:
        raise ValueError(f"{path}: holds shapes; pass like=, the image that they are drawn on")
    return like


def _names(header: Header) -> dict[int, str]:
    return {class_id: name for class_id, name in header.names.items() if is_text(name)}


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
            pixels = np.atleast_3d(pixels)
            if _painted_copy.may_be_picture(pixels) or not _strokes.are_ids(ids, pixels, None):
                return None
            break
    stand_in: Any = seeds
    named = _with_palette(path, header, (i for i, _ in seeds.scan()), colours)
    return LabelFile(stand_in, named, None, _names(header))


def _with_palette(
    path: Any, header: Header, parts: Iterable[NDArray[Any]], known: Mapping[int, RGB]
) -> dict[int, RGB]:
    """Add the palette's colours of the ids in some parts of a file to those known already."""
    if header.palette is None:
        return dict(known)
    ids = sorted({i for part in parts for i in marked_ids(part)})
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


def marks_header(header: Header, like: ImageFile | None, may_be_copy: bool = False) -> Header:
    """Check a mask or label file, and name its extra axes, which can only be slices."""
    if header.format.startswith("JPEG") and not may_be_copy:
        raise UnusableFileError(_IS_JPEG)
    if like:
        check_extent(header, like.placement, like.path, like.shape[-2:])
        if header.format == "NIfTI" and not is_same_space(like.frame, header.frame, like.shape):
            raise UnusableFileError(
                f"has another orientation or origin than {like.path}; resample it to match"
            )
    header = replace(header, colour="bands") if header.holds_flags else header
    if "?" in header.axes or ("TIFF" in header.format and "C" in header.axes):
        lead = header.axes.index("Y")
        return header.named("TZ"[max(2 - lead, 0) :] + header.axes[lead:].replace("S", "C"))
    return header


def check_extent(
    header: Header, placement: Placement | None, other: Path, plane: tuple[int, ...] | None = None
) -> None:
    """Refuse a file that lies elsewhere than another, whose `plane` may be a larger one."""
    own = header.placement
    if own and placement and not is_same_grid(placement, own, header.plane, plane or header.plane):
        raise UnusableFileError(f"has another extent on the map than {other}; warp it to match")


def _read_marks(
    path: Path, like: ImageFile | None, may_be_copy: bool = False
) -> tuple[Header, NDArray[Any], Any]:
    with open_stored(path) as stored:
        header, (samples, mask) = marks_header(stored.header, like, may_be_copy), decode(stored)
    return header, _mended(header, samples), mask


def _mended(header: Header, samples: NDArray[Any]) -> NDArray[Any]:
    """Round the ids that a NIfTI's slope has left a little off."""
    if header.format != "NIfTI" or samples.dtype.kind != "f":
        return samples
    whole = samples.round()
    return np.where(np.abs(samples - whole) < 0.05, whole, samples)


def _indices(header: Header, samples: NDArray[Any]) -> NDArray[Any]:
    return arrange(header, samples)[..., 0, 0].astype(np.uint16)


def _values(header: Header, samples: NDArray[Any], mask: Any, by_index: bool) -> tuple[Any, Any]:
    return interpret(header, _mended(header, samples), mask, by_index=by_index)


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
