"""An even sample of the pixels that count, in some images or volumes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg import _core
from texseg._context import new_context
from texseg._inputs import Image

_SLICES, _PIXELS = 16, 8192


def sample_pixels(images: Sequence[Image]) -> NDArray[Any]:
    """Return (N, bands) in the first image's dtype. If no pixel counts, it is one of zeros."""
    planes = [
        plane
        for image in images
        for plane in (map(image.slice, range(image.shape[0])) if image.is_volume else [image])
        if plane.bands == images[0].bands and (plane.mask is None or plane.mask.any())
    ]
    chosen, context = planes[:: max(1, -(-len(planes) // _SLICES))], new_context(1)
    parts = []
    for plane in chosen:
        places = np.flatnonzero(_core.valid_pixels(context, plane))
        count = min(len(places), _PIXELS // len(chosen))
        # Steps of the golden ratio fall in with no stripe.
        picks = (np.arange(count) * (5**0.5 - 1) / 2 % 1 * len(places)).astype(np.intp)
        parts.append(plane.pixels[np.unravel_index(places[picks], plane.shape)])
    nothing = np.zeros((1, images[0].bands), images[0].pixels.dtype)
    return np.concatenate(parts) if sum(map(len, parts)) else nothing
