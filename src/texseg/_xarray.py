"""Reading an xarray DataArray's axes, nodata and spacing, and giving labels its coordinates.

The names of attributes are those of the CF conventions and of rioxarray.
"""

import sys
from collections.abc import Hashable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy from rasterio.crs import CRS

from texseg._units import PixelSize, converted, size_of, unit_name

_NAMES = {
    "T": "t time frame",
    "Z": "z depth slice plane",
    "Y": "y row lat latitude northing",
    "X": "x col column lon longitude easting",
    "C": "c band channel wavelength variable rgb",
}
_LETTERS = {name: letter for letter, names in _NAMES.items() for name in names.split()}
_NODATA = ("_FillValue", "missing_value", "fill_value", "nodata", "nodatavals")
_PLACING = ("crs", "grid_mapping", "transform", "AREA_OR_POINT", "proj:", "spatial:", "zarr_conv")
_UNEVEN = 0.01  # The most by which a coordinate may stray from a regular grid, in steps.

type Dims = dict[str, Hashable]  # By letter, in the order TZYXC.


def is_data_array(value: Any) -> bool:
    """Tell a DataArray without importing xarray."""
    return "xarray" in sys.modules and isinstance(value, sys.modules["xarray"].DataArray)


def axis_letter(name: Hashable) -> str | None:
    """Return which of "TZYXC" the usual name of a dimension stands for, here or in Zarr."""
    return _LETTERS.get(str(name).lower().removesuffix("s"))


def named_dims(
    array: Any, channel_axis: int | None = None, is_volume: bool = False, letters: str | None = None
) -> Dims:
    """Give each dimension its letter: from `letters`, by its name, or as in a bare array."""
    if letters:
        if len(letters) != array.ndim or letters.count("C") > 1:
            raise ValueError(f"axes={letters} must name each of the image's dims, {array.dims}")
        return {
            letter: array.dims[letters.index(letter)] for letter in "TZYXC" if letter in letters
        }
    found: Dims = {}
    if channel_axis is not None:
        if not -array.ndim <= channel_axis < array.ndim or array.ndim < 3:
            raise ValueError(f"channel_axis is {channel_axis}, but image has dims {array.dims}")
        found["C"] = array.dims[channel_axis]
    for dim in array.dims:
        if dim not in found.values() and (letter := axis_letter(dim)):
            found.setdefault(letter, dim)
    if "Y" not in found or "X" not in found:
        found = {letter: dim for letter, dim in found.items() if letter == "C" and array.ndim > 2}
    unknown = [dim for dim in array.dims if dim not in found.values()]
    free = [letter for letter in "Z" * is_volume + "YXC" if letter not in found]
    if len(unknown) > len(free) or "X" in free[len(unknown) :]:
        raise ValueError(
            f"image has dims {array.dims}; it must have y and x, and may have z, time and band"
        )
    is_guess = "X" in free and "C" in free[: len(unknown)]
    if is_guess and array.sizes[unknown[-1]] > 4:
        raise ValueError(
            f"image has dims {array.dims}, which do not say where its bands are; "
            "name them y, x and band, or pass channel_axis="
        )
    found |= zip(free, unknown, strict=False)
    return {letter: found[letter] for letter in "TZYXC" if letter in found}


def in_order(array: Any) -> Any:
    """Turn a DataArray of seeds or a mask to the order of its image. Leave any other value."""
    if not is_data_array(array):
        return array
    places = {dim: axis_letter(dim) or "Z" for dim in array.dims}
    if {"Y", "X"} <= set(places.values()):
        lone = [dim for dim in array.dims if places[dim] == "C" and array.sizes[dim] == 1]
        array = array.squeeze(lone)
        array = array.transpose(*sorted(array.dims, key=lambda dim: "TZYXC".index(places[dim])))
    if (valid := _is_data(array, array.data)) is not None:
        return np.where(valid, array.data, array.dtype.type())
    return array.data


def unwrap(array: Any, dims: Dims) -> tuple[Any, Any]:
    """Return the values in the order of `dims`, and a mask if there is a nodata value.

    Both stay lazy in Dask. As in a file, a pixel is missing only if all its bands are.
    """
    values = array.transpose(*dims.values()).data
    valid = _is_data(array, values)
    return values, valid.any(axis=-1) if valid is not None and "C" in dims else valid


def as_image(array: Any, channel_axis: int | None, is_volume: bool) -> tuple[Any, Any, Frame]:
    """Return the values of an image or a volume with their bands last, any mask, and the frame."""
    dims, kept = named_dims(array, channel_axis, is_volume), "Z" * is_volume + "YX"
    if is_volume and "Z" not in dims:
        raise ValueError(f"spacing has three lengths, but image has dims {array.dims}")
    lone = {letter: dim for letter, dim in dims.items() if letter not in kept + "C"}
    for letter, dim in lone.items():
        if array.sizes[dim] != 1:
            raise ValueError(
                f"image has {array.sizes[dim]} steps along {dim}; "
                + "for a volume, give even coordinates or spacing=(z, y, x); " * (letter == "Z")
                + "to label each step, use texseg.tiled.segment; "
                "to take the steps for bands, pass channel_axis="
            )
    rest = {letter: dim for letter, dim in dims.items() if letter not in lone}
    values, valid = unwrap(array.squeeze(list(lone.values())).compute(), rest)
    return values if "C" in dims else values[..., np.newaxis], valid, Frame.of(array, dims, kept)


def _is_data(array: Any, values: Any) -> Any:
    for name in _NODATA:
        nodata = np.ravel(array.attrs.get(name, ()))
        if nodata.size and nodata.dtype.kind in "iuf" and np.isfinite(nodata[0]):
            with np.errstate(over="ignore"):
                return values != nodata[0].item()  # A Python number takes the values' precision.
    return None


def own_spacing(array: Any, dims: Dims) -> PixelSize | None:
    """Return the size of a pixel, where the coordinates are evenly spaced lengths."""
    y, x, z = (_step(array, dims.get(letter)) for letter in "YXZ")
    if not (y and x):
        return None
    unit = x[1] or y[1] or (_map_unit(array) or "")
    names = {str(dims[letter]).lower() for letter in "YX"}
    if unit.startswith("deg") or (not unit and names & {"lat", "latitude"}):
        return None  # A degree is no fixed length.
    if size := size_of(*((step, own or unit) for step, own in (y, x, z or (0, "")))):
        return size
    depth = z and converted(z[0], z[1] or unit, unit)
    is_index = y[0] == x[0] == 1 and not depth
    return None if is_index or y[1] != x[1] else PixelSize(y[0], x[0], "", depth)


def _step(array: Any, dim: Hashable) -> tuple[float, str] | None:
    if dim not in array.coords or array[dim].dtype.kind not in "iuf" or array.sizes[dim] < 2:
        return None
    places, attributes = array[dim].values, array[dim].attrs
    even, step = np.linspace(float(places[0]), float(places[-1]), len(places), retstep=True)
    rounding = np.spacing(np.abs(places).max()) if places.dtype.kind == "f" else 0
    if not step or not np.abs(places - even).max() <= _UNEVEN * abs(step) + rounding:
        return None
    return float(f"{abs(step):.10g}"), unit_name(
        attributes.get("units", attributes.get("unit", ""))
    )


def _map_unit(array: Any) -> str | None:
    """Return the unit of the CRS, where there is one."""
    texts = [c.attrs.get("crs_wkt", c.attrs.get("spatial_ref")) for c in array.coords.values()]
    for text in filter(None, [*texts, array.attrs.get("crs")]):
        crs = CRS.from_user_input(text)
        return "degree" if crs.is_geographic else crs.linear_units if crs.is_projected else None
    return None


class Frame(NamedTuple):
    """All of a DataArray that its labels keep."""

    dims: tuple[Hashable, ...]  # Of the labels as they are stored.
    order: tuple[Hashable, ...]  # The array's own, with any lone slice or time.
    coords: Any  # A Dataset.
    attrs: dict[str, Any]
    encoding: dict[str, Any]
    size: PixelSize | None

    @classmethod
    def of(cls, array: Any, dims: Dims, kept: str) -> Self:
        """Take the coordinates of an array, whose labels have the axes of the letters `kept`."""
        coords = array.coords.to_dataset().drop_dims(dims.get("C", ()), errors="ignore")
        attrs, encoding = (
            {key: value for key, value in given.items() if str(key).startswith(_PLACING)}
            for given in (array.attrs, array.encoding)
        )
        order = tuple(dim for dim in array.dims if dim != dims.get("C"))
        size = own_spacing(array, {letter: dims[letter] for letter in kept})
        return cls(tuple(map(dims.get, kept)), order, coords.copy(deep=True), attrs, encoding, size)


def labelled(
    labels: NDArray[Any], frame: Frame | None, spacing: Sequence[float] | None, unit: str | None
) -> Any:
    """Make a DataArray of labels, with the coordinates of a frame or else of a spacing."""
    array = import_module("xarray").DataArray(
        labels.copy(), dims=frame.dims if frame else tuple("zyx"[-labels.ndim :]), name="labels"
    )
    if frame:
        array = array.expand_dims([dim for dim in frame.order if dim not in frame.dims])
        array = array.transpose(*frame.order).assign_coords(frame.coords.copy(deep=True).coords)
        array.attrs, array.encoding = dict(frame.attrs), dict(frame.encoding)
    elif spacing:
        for dim, step in zip(array.dims, spacing, strict=True):
            array[dim] = dim, np.arange(array.sizes[dim]) * step, {"units": unit} if unit else {}
    array.attrs["_FillValue"] = np.uint16(0)
    return array
