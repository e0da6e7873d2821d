"""Zarr arrays, as xarray and others name and mask them, and the levels of an OME-Zarr image."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from texseg._extras import import_extra
from texseg._identity import is_zarr
from texseg._units import size_of
from texseg.io._header import Decoded, Header, Index, Stored, UnusableFileError
from texseg.io._npy import implied_axes

_NAMES = {"T": "t time frame", "Z": "z depth slice plane", "C": "c band channel wavelength rgb"}
_NAMES |= {"Y": "y lat latitude northing row", "X": "x lon longitude easting col column"}
_AXES = {name: axis for axis, names in _NAMES.items() for name in names.split()}


def open_zarr(path: Path) -> Stored:
    """Open an array. Its axes of length 1 are left out, as they are of a TIFF."""
    array, ome_axes = _find_array(path.resolve())
    attributes = array.attrs
    names = getattr(array.metadata, "dimension_names", None) or attributes.get("_ARRAY_DIMENSIONS")
    axes = "".join(
        _AXES.get(str(n).lower().removesuffix("s"), "?") for n in ome_axes or names or ()
    )
    if axes.count("?") == 2 and not {"Y", "X"} & set(axes):
        axes = axes.replace("?", "Y", 1).replace("?", "X")
    if axes.count("Y") != 1 or axes.count("X") != 1 or len(axes) != array.ndim:
        axes = implied_axes(array.shape)
    kept = [i for i, length in enumerate(array.shape) if length > 1 or axes[i] in "YX"]
    steps = dict(zip(axes.lower(), ome_axes.values(), strict=False)) or attributes.get("steps")
    known: Any = steps if isinstance(steps, dict) else {}
    t, z, y, x = ((step[0], step[1]) for step in (known.get(a, (0, "")) for a in "tzyx"))
    scaling = (attributes.get("scale_factor", 1),), (attributes.get("add_offset", 0),)
    header = Header(
        format="Zarr",
        shape=tuple(array.shape[i] for i in kept),
        axes="".join(axes[i] for i in kept),
        dtype=array.dtype,
        nodata=None if ome_axes else zarr_nodata(array),
        scaling=None if scaling == ((1,), (0,)) else scaling,
        pixel_size=size_of(y, x, z),
        time_step=t if all(t) and "T" in axes else None,
    )

    def decode(index: Index, threads: int) -> Decoded:
        spans = dict(zip(kept, index, strict=True))
        return array[tuple(spans.get(i, 0) for i in range(array.ndim))], None

    return Stored(header, decode, tuple(array.chunks[i] for i in kept))


def _find_array(path: Path) -> tuple[Any, dict[str, tuple[float, str]]]:
    """Return the array to read and, for OME-Zarr, the step and the unit of each named axis."""
    zarr = import_extra("zarr")
    node = zarr.open(path, mode="r")
    is_array = hasattr(node, "shape")
    group = zarr.open(path.parent, mode="r") if is_array and is_zarr(path.parent) else node
    for pyramid in group.attrs.get("ome", group.attrs).get("multiscales", ()):
        for level in (d for d in pyramid["datasets"] if not is_array or d["path"] == path.name):
            axes = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
            moves = (m for o in (level, pyramid) for m in o.get("coordinateTransformations", ()))
            scales = [move["scale"] for move in moves if "scale" in move] or [[0] * len(axes)]
            steps = zip(axes, np.prod(scales, axis=0).tolist(), strict=True)
            return group[level["path"]], {a["name"]: (n, a.get("unit", "")) for a, n in steps}
    if not is_array:
        raise UnusableFileError(f"is a group; give the path of an array in it: {', '.join(node)}")
    return node, {}


def zarr_nodata(array: Any) -> Any:
    """Return the value that means no data. Every array has a fill value, so 0 says nothing."""
    given = (array.attrs.get(name) for name in ("_FillValue", "missing_value", "nodata"))
    value = next((v for v in given if v is not None), array.fill_value or None)
    if isinstance(value, str):  # xarray packs a float as base64.
        return (
            np.frombuffer(base64.b64decode(value), "<f8").item() if "=" in value else float(value)
        )
    return None if array.dtype == bool else value
