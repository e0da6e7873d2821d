"""The one call that most users need."""

from typing import Any

from numpy.typing import ArrayLike

from texseg._context import Progress
from texseg._metadata import Spacing
from texseg._result import Result
from texseg._texture import TextureSegmenter


def segment(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    seeds: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Spacing | None = None,
    confidence: bool = False,
    probabilities: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Split an image or a volume into classes of like texture, by the default method.

    Parameters
    ----------
    image, mask, seeds, channel_axis, spacing, confidence, probabilities, progress
        As in `TextureSegmenter.segment`.
    **settings
        Those of `TextureSegmenter`, such as `n_classes` and `threads`.

    Returns
    -------
    Result
    """
    return TextureSegmenter(**settings).segment(
        image,
        mask=mask,
        seeds=seeds,
        channel_axis=channel_axis,
        spacing=spacing,
        confidence=confidence,
        probabilities=probabilities,
        progress=progress,
    )
