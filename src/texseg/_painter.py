"""Segmenting one image again and again, as its seeds change."""

from typing import Any

from numpy.typing import ArrayLike

from texseg import _core
from texseg._context import Progress, check_progress
from texseg._extraction import Store
from texseg._inputs import Image, check_image, frame_of
from texseg._metadata import Spacing, size_for
from texseg._result import Result
from texseg._texture import TextureSegmenter

_KEPT_BYTES = 2**30  # Of a volume's extra features.


class Painter:
    """Keeps an image's features, so that each new stroke is answered at once.

    It holds its own copy of the image, and never changes, so threads may share one. The
    features of a volume would not fit in memory, so each update of one computes them again,
    but for the first gigabyte of any `extra_features`.

    Parameters
    ----------
    image, mask, channel_axis, spacing, progress
        As in `TextureSegmenter.segment`.
    **settings
        Those of `TextureSegmenter`, such as `min_size` and `threads`.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.random.default_rng(0).normal([0] * 40 + [3] * 40, 1, (80, 80))
    >>> painter, seeds = Painter(image), np.zeros((80, 80), int)
    >>> seeds[20:60, 10], seeds[20:60, 70] = 1, 2
    >>> painter.update(seeds).labels[0, [0, -1]].tolist()
    [1, 2]
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        spacing: Spacing | None = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        self._segmenter = TextureSegmenter(**settings)
        self._size = size_for(spacing, image, channel_axis)
        checked = check_image(image, mask, channel_axis, self._size)
        # Each result takes its class means and its preview from these.
        pixels = checked.pixels.copy(order="C" if checked.is_volume else "K")
        valid = None if checked.mask is None else checked.mask.copy()
        self._image = Image(pixels, valid).framed(frame_of(checked))
        check_progress(progress)
        self._handle, self._store = None, Store(_KEPT_BYTES)
        if not checked.is_volume:
            context, fields = self._segmenter._open([self._image], progress)
            self._handle = _core.PainterHandle(context, self._image, fields)
        elif progress:
            progress(1.0)

    def update(
        self,
        seeds: ArrayLike | None,
        *,
        confidence: bool = False,
        probabilities: bool = False,
        progress: Progress | None = None,
    ) -> Result:
        """Segment the image from these seeds. Earlier ones have no effect.

        Parameters
        ----------
        seeds, confidence, probabilities, progress
            As in `TextureSegmenter.segment`.

        Returns
        -------
        Result
            The same as `segment` gives for the image, the settings and these seeds.
        """
        return self._segmenter._segment(
            self._image,
            self._size,
            seeds,
            confidence,
            probabilities,
            progress,
            self._handle,
            self._store,
        )

    def __repr__(self) -> str:
        return f"<Painter: {' x '.join(map(str, self._image.shape))}>"
