"""Checks of what users pass in: images, masks, seeds and settings."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg._units import PixelSize
from texseg._xarray import Frame, as_image, in_order, is_data_array

MAX_ID = 65535
# What bad input or a missing extra raises. Any other error is a fault of ours.
USER_ERRORS = (ValueError, TypeError, OSError, MemoryError, ImportError)
MAX_BANDS = 1024
MAX_BANDS_WITHOUT_AXIS = 4


class Image(NamedTuple):
    """A checked image or volume: views of the user's data, in the form that the bindings take."""

    pixels: NDArray[Any]  # (H, W, bands), or (Z, H, W, bands)
    mask: NDArray[np.bool_] | None  # (H, W); the core finds NaN and infinities itself

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.pixels.shape[:-1]

    @property
    def bands(self) -> int:
        return int(self.pixels.shape[-1])

    @property
    def is_volume(self) -> bool:
        return self.pixels.ndim == 4

    def slice(self, z: int) -> Image:
        """Return one slice of a volume."""
        return Image(self.pixels[z], None if self.mask is None else self.mask[z])

    def framed(self, frame: Frame | None) -> Image:
        """Return the image with the coordinates of the DataArray that it came from."""
        image = FramedImage(*self)
        image.frame = frame
        return image


class FramedImage(Image):
    """An image with what its result keeps of a DataArray."""

    frame: Frame | None


def frame_of(image: Image) -> Frame | None:
    """Return the frame of an image that has one."""
    return image.frame if isinstance(image, FramedImage) else None


def check_image(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    size: PixelSize | None = None,
) -> Image:
    """Check an image and its mask, and put its bands last. Copies no pixels of a usual dtype.

    A `size` with a depth makes it a volume.
    """
    if is_data_array(image):
        values, is_data, frame = as_image(image, channel_axis, bool(size and size.depth))
        pixels, valid = check_image(values, mask, -1, size)
        if is_data is not None:
            valid = is_data if valid is None else valid & is_data
        return Image(pixels, valid).framed(frame)
    image, ndim = computed(image), 3 if size and size.depth else 2
    pixels = _bands_last(real_array("image", image), ndim, channel_axis)
    if pixels.size == 0:
        raise ValueError(f"image is empty: its shape is {np.shape(image)}")
    if pixels.shape[-1] > MAX_BANDS:
        raise ValueError(f"image has {pixels.shape[-1]} bands; at most {MAX_BANDS} are allowed")
    if pixels.dtype.kind == "b":
        pixels = pixels.astype(np.uint8)  # a view would show any nonzero byte that means True
    elif pixels.dtype.itemsize > 8:
        pixels = pixels.astype(np.float64)

    valid = None if mask is None else check_mask(mask, pixels.shape[:-1])
    hidden = _hidden_entries(image)
    if hidden is not None:
        shown = np.asarray(~_bands_last(hidden, ndim, channel_axis).any(axis=-1))
        valid = shown if valid is None else valid & shown
    return Image(pixels, valid)


def shown_axis(image: Any) -> int | None:
    """Return the `channel_axis` of an image for a picture, whose bands are last unless named."""
    return -1 if np.ndim(image) == 3 and not is_data_array(image) else None


def check_seeds(
    seeds: ArrayLike, shape: tuple[int, ...], name: str = "seeds"
) -> NDArray[np.uint16]:
    """Check an image of class ids, 0 where unmarked, and return it as packed uint16."""
    ids = _plane(name, seeds, shape)
    if ids.dtype.kind == "f" and not np.array_equal(ids, np.floor(ids)):
        raise ValueError(f"{name} must hold whole numbers, but it has fractions or NaN")
    low, high = ids.min().item(), ids.max().item()
    if low < 0 or high > MAX_ID:
        raise ValueError(f"{name} holds ids from {low} to {high}; they must be 0 to {MAX_ID}")
    return np.require(ids, np.uint16, ["C", "A"])


def marked_ids(marks: NDArray[Any]) -> list[int]:
    """Return the classes that some seeds mark."""
    return np.unique_values(marks[marks > 0]).tolist()


def check_integer(name: str, value: Any, low: int, high: int, *, optional: bool = False) -> None:
    """Check that a setting is a whole number from `low` to `high`, or None if it is optional."""
    _check_range(name, value, low, high, optional, Integral, "an integer")


def check_number(name: str, value: Any, low: float, high: float, *, optional: bool = False) -> None:
    """Check that a setting is a number from `low` to `high`, or None if it is optional."""
    _check_range(name, value, low, high, optional, Real, "a number")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Check that a setting is one of some words."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")


def check_flag(name: str, value: Any) -> None:
    """Check that a setting is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} is {value!r}; it must be True or False")


def _check_range(
    name: str, value: Any, low: float, high: float, optional: bool, kind: type, noun: str
) -> None:
    if value is None and optional:
        return
    right_kind = isinstance(value, kind) and not isinstance(value, bool)
    if not (right_kind and low <= value <= high):
        error = ValueError if right_kind else TypeError
        raise error(f"{name} is {value!r}; it must be {noun} from {low} to {high}")


def real_array(name: str, value: ArrayLike) -> NDArray[Any]:
    """Check that a value is an array of real numbers or booleans."""
    array = np.asarray(value)
    if array.dtype.kind not in "buif":
        came = f"has dtype {array.dtype}" if array.ndim else f"is a {type(value).__name__}"
        raise TypeError(f"{name} {came}; it must be an array of real numbers or booleans")
    return array


def is_dask(array: Any) -> bool:
    """Tell a Dask array without importing Dask."""
    return type(array).__module__.partition(".")[0] == "dask"


def computed(value: Any) -> Any:
    """Compute a Dask array, whose masked entries `numpy.asarray` would uncover."""
    return value.compute() if is_dask(value) else value


def _hidden_entries(value: Any) -> NDArray[np.bool_] | None:
    """The mask of a masked array. Plain arrays are told apart without importing numpy.ma."""
    if hasattr(value, "mask") and np.ma.is_masked(value):
        return np.ma.getmaskarray(value)
    return None


def _plane(name: str, value: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """A real array of the image's height and width, with any masked entries as 0."""
    value = computed(in_order(value))
    array = real_array(name, value)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}; it must match the image's {shape}")
    hidden = _hidden_entries(value)
    return array if hidden is None else np.where(hidden, array.dtype.type(0), array)


def check_mask(mask: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Check an (H, W) mask, and return it as booleans."""
    array = _plane("mask", mask, shape)
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError("mask holds NaN; it must be True (nonzero) where pixels count, else False")
    return array.astype(bool, copy=False)


def _bands_last(array: NDArray[Any], ndim: int, channel_axis: int | None) -> NDArray[Any]:
    """Give the bands of an image, or with an `ndim` of 3 those of a volume, the last axis."""
    name, shape = "image" if ndim == 2 else "the volume", array.shape
    if array.ndim not in (ndim, ndim + 1):
        raise ValueError(
            f"image has shape {shape}; it must be (H, W) or (H, W, bands), "
            "or a volume with spacing=(z, y, x)"
            if ndim == 2
            else f"spacing has three lengths, but image has shape {shape}; "
            "a volume must be (Z, H, W) or (Z, H, W, bands)"
        )
    if channel_axis is not None:
        if array.ndim == ndim:
            raise ValueError(f"channel_axis is given, but {name} has no axis of bands: {shape}")
        check_integer("channel_axis", channel_axis, -ndim - 1, ndim)
        return np.moveaxis(array, channel_axis, ndim)
    if array.ndim == ndim:
        return array[..., np.newaxis]
    if shape[-1] > MAX_BANDS_WITHOUT_AXIS:
        raise ValueError(
            f"{name} has shape {shape}, with more than {MAX_BANDS_WITHOUT_AXIS} entries on its "
            "last axis; pass channel_axis= to say which axis holds the bands"
            + ", or spacing=(z, y, x) if it is a volume"
            * (ndim == 2)
        )
    return array
