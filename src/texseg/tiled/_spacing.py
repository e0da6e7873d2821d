"""Deciding whether a stack is a volume, and with which spacing."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from texseg._inputs import check_flag, check_image
from texseg._metadata import Spacing, check_spacing, size_for
from texseg._model import Model
from texseg._units import PixelSize, converted
from texseg._xarray import is_data_array, named_dims
from texseg.io import ImageFile
from texseg.tiled._files import is_path
from texseg.tiled._source import Source


def given_size(
    image: Any,
    spacing: Spacing | None,
    axes: str | None,
    channel_axis: int | None,
    model: Model | None = None,
) -> tuple[PixelSize | None, str | None]:
    """Check the spacing that a caller gave, and return it with the axes that it implies.

    For an array, a model of volumes has its own spacing by default, as in `Model.predict`.
    """
    if is_path(image) or isinstance(image, ImageFile):
        return check_spacing(spacing), axes
    if is_data_array(image):
        size = check_spacing(spacing)
        is_volume = bool(size and size.depth) or bool(model and model.ndim == 3)
        dims = named_dims(image, channel_axis, is_volume and image.ndim > 2, axes and axes.upper())
        letters = {dim: letter for letter, dim in dims.items()}
        return size, axes or "".join(letters[dim] for dim in image.dims)
    if spacing is None and model and model.ndim == 3:
        spacing = model._pixel_size
    size = check_spacing(spacing) if axes else size_for(spacing, image, channel_axis)
    if axes or not (size and size.depth):
        return size, axes
    shape = np.shape(image)
    check_image(np.broadcast_to(np.uint8(), shape), None, channel_axis, size)
    at = 3 if channel_axis is None else channel_axis % 4
    return size, "ZYX" if len(shape) == 3 else "ZYX"[:at] + "C" + "ZYX"[at:]


def joined(
    source: Source, given: PixelSize | None, volume: bool | None, model: Model | None = None
) -> Source:
    """Return a source whose Z slices are one volume, if `voxel_size` says so."""
    if volume is not None:
        check_flag("volume", volume)
    voxel = voxel_size(source.pixel_size, given, source.stack_axes, volume, model)
    if model and model.ndim == 3 and not voxel:
        raise ValueError("the model was fitted to volumes, and cannot label a 2-D image")
    return source.as_volume(voxel)


def with_depth_of(own: PixelSize | None, given: PixelSize | None) -> PixelSize | None:
    """Return a size that replaces a file's `own`. It keeps the file's Z step if it has none."""
    if given and own and given.depth is None:
        return replace(given, depth=converted(own.depth, own.unit, given.unit))
    return given or own


def voxel_size(
    own: PixelSize | None,
    given: PixelSize | None,
    stack_axes: str,
    volume: bool | None,
    model: Model | None = None,
) -> PixelSize | None:
    """Return the size of a voxel if the Z slices are labelled together, and None if one by one.

    They are if the step between them is known, unless `volume` or a model says otherwise.
    """
    if model and model.ndim == 2:
        return None
    if model and volume is False:
        raise ValueError("the model was fitted to volumes, so it cannot work with volume=False")
    if volume and stack_axes == "T":
        raise ValueError("has time points but no Z slices; if they are slices, set axes=ZYX")
    size = with_depth_of(own, given)
    if "Z" not in stack_axes or volume is False:
        return None
    if size and size.depth:
        return size
    if volume and given:
        return replace(given, depth=given.width)
    if model and model._pixel_size:  # As an image of unknown pixel size is taken to have a model's.
        return replace(model._pixel_size, unit="")
    advice = "give it with pixel_size=Z,Y,X"
    if volume:
        warnings.warn(
            f"the step between slices is unknown, and is taken to be a pixel's width; {advice}",
            stacklevel=3,
        )
        return PixelSize(size.height / size.width if size else 1.0, 1.0, "", 1.0)
    if model:
        raise ValueError(
            f"the model is for volumes, but the step between slices is unknown; {advice}"
        )
    return None
