"""Segmenting one image again and again, as its seeds change."""

from typing import Any

from numpy.typing import ArrayLike

from texseg import _core
from texseg._context import Progress, new_context
from texseg._inputs import Image, check_image, check_seeds
from texseg._model import Model, new_outputs, new_result
from texseg._result import Result
from texseg._texture import TextureSegmenter


class Painter:
    """Keeps an image's features, so that each new stroke is answered at once.

    It holds its own copy of the image, and never changes, so threads may share one.

    Parameters
    ----------
    image, mask, channel_axis, progress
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
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        segmenter = TextureSegmenter(**settings)
        pixels, valid = check_image(image, mask, channel_axis)
        # Each result takes its class means and its preview from these.
        self._image = Image(pixels.copy(order="K"), None if valid is None else valid.copy())
        self._threads = segmenter.threads
        context = new_context(self._threads, progress)
        self._handle = _core.PainterHandle(context, self._image, segmenter._settings())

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
        marks = None if seeds is None else check_seeds(seeds, self._image.shape)
        context = new_context(self._threads, progress)
        outputs = new_outputs(self._image, confidence, probabilities)
        handle = self._handle.update(context, marks, outputs)
        model = None if handle is None else Model._from_handle(handle)
        return new_result(context, self._image, outputs, model)

    def __repr__(self) -> str:
        height, width = self._image.shape
        return f"<Painter: {height} x {width}>"
