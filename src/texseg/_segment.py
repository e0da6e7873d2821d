"""The one-call interface."""

from numpy.typing import ArrayLike

from texseg._result import Result
from texseg.quadtree import QuadtreeSegmenter


def segment(
    image: ArrayLike,
    *,
    n_classes: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    threads: int | None = None,
) -> Result:
    """Split an image into classes of like texture.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
    n_classes : int, optional
        How many classes to make. By default the count is found.
    mask : (H, W) array, optional
        True where pixels count.
    channel_axis : int, optional
        The axis of the bands. Needed if it is not the last, or if there are more than four.
    threads : int, optional
        By default, one for each core that the process may use.

    Returns
    -------
    Result
    """
    segmenter = QuadtreeSegmenter(n_classes=n_classes, threads=threads)
    return segmenter.segment(image, mask=mask, channel_axis=channel_axis)
