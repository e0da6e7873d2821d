"""Zarr arrays, as xarray and others name and mask them, and the levels of an OME-Zarr image."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from texseg._extras import import_extra
from texseg._identity import is_zarr
from texseg._units import size_of
from texseg._xarray import axis_letter
from texseg.io._header import (
    BESIDE_A_SLIDE,
    Decoded,
    Header,
    Index,
    Selection,
    Stored,
    UnusableFileError,
    check_choice_of,
)
from texseg.io._npy import implied_axes


def open_zarr(path: Path, selection: Selection) -> Stored:
    """Open an array. Its axes of length 1 are left out, as they are of a TIFF."""
    levels, ome_axes = _find_levels(path.resolve(), selection)
    array = levels[selection.level or 0]
    attributes = array.attrs
    names = getattr(array.metadata, "dimension_names", None) or attributes.get("_ARRAY_DIMENSIONS")
    axes = "".join(axis_letter(n) or "?" for n in ome_axes or names or ())
    if axes.count("?") == 2 and not {"Y", "X"} & set(axes):
        axes = axes.replace("?", "Y", 1).replace("?", "X")
    if axes.count("Y") != 1 or axes.count("X") != 1 or len(axes) != array.ndim:
        axes = implied_axes(array.shape)
    kept = [i for i, length in enumerate(array.shape) if length > 1 or axes[i] in "YX"]
    steps = dict(zip(axes.lower(), ome_axes.values(), strict=False)) or attributes.get("steps")
    known: Any = steps if isinstance(steps, dict) else {}
    t, z, y, x = ((step[0], step[1]) for step in (known.get(a, (0, "")) for a in "tzyx"))
    scaling = (attributes.get("scale_factor", 1),), (attributes.get("add_offset", 0),)
    shifts = {a: step[2] for a, step in known.items() if ome_axes}
    listed = attributes.get("names")
    names_of_classes = listed if isinstance(listed, dict) and all(map(str.isdigit, listed)) else {}
    header = Header(
        format="OME-Zarr" if ome_axes else "Zarr",
        shape=tuple(array.shape[i] for i in kept),
        axes="".join(axes[i] for i in kept),
        dtype=array.dtype,
        nodata=None if ome_axes else zarr_nodata(array),
        scaling=None if scaling == ((1,), (0,)) else scaling,
        pixel_size=size_of(y, x, z),
        time_step=t if all(t) and "T" in axes else None,
        frame={"shifts": shifts} if any(shifts.values()) else {},
        names={int(i): name for i, name in names_of_classes.items()},
        levels=tuple(
            (a.shape[axes.index("Y")], a.shape[axes.index("X")]) for a in levels if a.ndim > 1
        ),
    )

    def decode(index: Index, threads: int) -> Decoded:
        spans = dict(zip(kept, index, strict=True))
        return array[tuple(spans.get(i, 0) for i in range(array.ndim))], None

    return Stored(header, decode, tuple(array.chunks[i] for i in kept))


def _find_levels(path: Path, selection: Selection) -> tuple[list[Any], dict[str, Any]]:
    """Return the array of each level and, for OME-Zarr, the `_axes` of the chosen one."""
    zarr = import_extra("zarr")
    node = zarr.open(path, mode="r")
    is_array = hasattr(node, "shape")
    group = zarr.open(path.parent, mode="r") if is_array and is_zarr(path.parent) else node
    if "bioformats2raw.layout" in _ome(group) and not is_array:
        group = _series(group, selection.series)
    else:
        check_choice_of("series", selection.series or 0, 1, "image")
    for pyramid in _ome(group).get("multiscales", ()):
        if levels := [d for d in pyramid["datasets"] if not is_array or d["path"] == path.name]:
            check_choice_of("level", selection.level or 0, len(levels), "level")
            return [group[d["path"]] for d in levels], _axes(pyramid, levels[selection.level or 0])
    if not is_array:
        raise UnusableFileError(f"is a group; give the path of an array in it: {', '.join(node)}")
    check_choice_of("level", selection.level or 0, 1, "level")
    return [node], {}


def _axes(pyramid: Any, level: Any) -> dict[str, tuple[float, str, float]]:
    """Return by name each axis's step, its unit, and how many steps it is shifted by."""
    axes = pyramid.get("coordinateSystems", [pyramid])[0].get("axes", "tczyx")
    axes = [a if isinstance(a, dict) else {"name": a} for a in axes]
    moves = [m for owner in (level, pyramid) for m in owner.get("coordinateTransformations", ())]
    steps, shifts = np.ones(len(axes)), np.zeros(len(axes))
    for move in (part for whole in moves for part in whole.get("transformations", [whole])):
        steps *= move.get("scale", 1)
        shifts = shifts * move.get("scale", 1) + move.get("translation", 0)
    return {
        axis["name"]: (step * bool(moves), axis.get("unit", ""), step and shift / step)
        for axis, step, shift in zip(axes, steps.tolist(), shifts.tolist(), strict=True)
    }


def _ome(group: Any) -> Any:
    """Return OME's attributes, which have had a key of their own since version 0.5."""
    return group.attrs.get("ome", group.attrs)


def _series(root: Any, series: int | None) -> Any:
    """Return an image of a file that Bio-Formats has converted. A slide's main one is first."""
    images = [root[name] for name in sorted(filter(str.isdigit, root), key=int)] or [root]
    names = (_ome(image)["multiscales"][0].get("name", "") for image in images[1:])
    if series is None and not all(map(BESIDE_A_SLIDE.fullmatch, names)):
        raise UnusableFileError(
            f"holds {len(images)} separate images; choose one with series=0 and so on"
        )
    check_choice_of("series", series or 0, len(images), "image")
    return images[series or 0]


def zarr_nodata(array: Any) -> Any:
    """Return the value that means no data. Every array has a fill value, so 0 says nothing."""
    given = (array.attrs.get(name) for name in ("_FillValue", "missing_value", "nodata"))
    value = next((v for v in given if v is not None), array.fill_value or None)
    if isinstance(value, str):  # xarray packs a float as base64.
        return (
            np.frombuffer(base64.b64decode(value), "<f8").item() if "=" in value else float(value)
        )
    return None if array.dtype == bool else value
