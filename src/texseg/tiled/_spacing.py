"""Deciding whether a stack is a volume, and with which spacing."""

import warnings
from dataclasses import replace

from texseg._model import Model
from texseg._units import PixelSize, converted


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
    if model and getattr(model, "ndim", 2) == 2:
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
