"""What a result without seeds keeps, so that it can be asked for another count of classes."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from texseg._inputs import Image, frame_of

# An image of up to so many bytes is copied. A larger one is only referred to.
MAX_COPIED_BYTES = 2**24
# An analysis is several times the size of its labels, so only the latest few are kept.
MAX_KEPT = 4

_kept: list[weakref.ref[Hierarchy]] = []


def steady(image: Image) -> Image:
    """Return the image, or if it is small a copy that the caller cannot change."""
    if image.pixels.nbytes > MAX_COPIED_BYTES:
        return image
    mask = None if image.mask is None else image.mask.copy()
    return Image(image.pixels.copy(order="K"), mask).framed(frame_of(image))


class Hierarchy:
    """An image, the core's analysis of it while that is kept, and how to segment it again.

    `again(hierarchy, n_classes)` gives the result. It must pickle.
    """

    def __init__(self, image: Image, analysis: Any, again: Callable[[Hierarchy, int], Any]) -> None:
        self.image, self.analysis, self._again = image, analysis, again
        self._sample = self._sampled()
        alive = [*filter(None, (kept() for kept in _kept)), self]
        for old in alive[:-MAX_KEPT]:
            old.analysis = None
        _kept[:] = map(weakref.ref, alive[-MAX_KEPT:])

    def cut(self, n_classes: int) -> Any:
        """Return the result for this count."""
        if self._sample is None:
            raise ValueError(
                "a pickled result leaves out an image this large; segment it with n_classes"
            )
        if self._sample != self._sampled():
            raise ValueError("the image has changed since it was segmented; segment it again")
        return self._again(self, n_classes)

    def _sampled(self) -> bytes | None:
        pixels = self.image.pixels
        if pixels.nbytes <= MAX_COPIED_BYTES:
            return b""
        return pixels.flat[np.linspace(0, pixels.size - 1, 4099, dtype=np.intp)].tobytes()

    def __getstate__(self) -> dict[str, Any]:
        large = {} if self._sample == b"" else {"image": None, "_sample": None}
        return vars(self) | {"analysis": None} | large
