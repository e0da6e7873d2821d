"""An image with its mask and seeds, as the 2-D slices that segmenters take."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg import Result
from texseg._context import new_context
from texseg._inputs import check_image
from texseg.io import ImageFile
from texseg.io._windows import FileArray

_MAX_UNMARKED_SLICES = 16


class Slice(NamedTuple):
    """One plane of a file. A plain image has one, with an empty position."""

    position: tuple[int, ...]
    pixels: NDArray[Any]  # (H, W, bands)
    mask: NDArray[np.bool_] | None
    seeds: NDArray[np.uint16] | int | None


def split(source: ImageFile, mask: Any, seeds: Any) -> list[Slice]:
    """Cut an image into slices. A 2-D mask holds for them all, and joins the file's own."""
    if mask is not None and mask.shape not in (source.shape, source.shape[-2:]):
        raise ValueError(f"the mask has shape {mask.shape}, but the image has {source.shape}")
    if getattr(seeds, "shape", source.shape) != source.shape:
        raise ValueError(f"the seeds have shape {seeds.shape}, but the image has {source.shape}")
    mask = mask[:] if isinstance(mask, FileArray) else mask
    seeds = seeds[:] if isinstance(seeds, FileArray) else seeds
    if source.mask is not None:
        mask = source.mask if mask is None else source.mask & mask
    pixels = source.pixels if source.channel_axis else source.pixels[..., None]
    return [
        Slice(
            position,
            pixels[position],
            None if mask is None else np.broadcast_to(mask, source.shape)[position],
            seeds[position] if isinstance(seeds, np.ndarray) else seeds,
        )
        for position in np.ndindex(source.shape[:-2])
    ]


def sample(
    source: ImageFile, mask: Any, seeds: Any, scale: float | None, share: float
) -> list[Slice]:
    """Take a `share` of the usual sample of a large image's windows."""
    from texseg.tiled import _sample, _source

    one_id = seeds if isinstance(seeds, int) else None
    large = _source.Source.of(source, mask, None if one_id else seeds)
    examples = _sample.sample(large, scale, share)
    return [Slice((), *example.image, one_id or example.seeds) for example in examples]


def worth_fitting(slices: Sequence[Slice]) -> list[Slice]:
    """Choose the slices to learn from: those with strokes, or some from all along the stack."""
    if isinstance(slices[0].seeds, np.ndarray):
        return [part for part in slices if np.any(part.seeds)]
    valid = [part for part in slices if part.mask is None or part.mask.any()]
    picks = np.linspace(0, len(valid) - 1, min(len(valid), _MAX_UNMARKED_SLICES))
    return [valid[round(pick)] for pick in picks]


def fit_model(segmenter: Any, slices: Sequence[Slice]) -> Any:
    """Fit one model on some slices."""
    _, images, masks, seeds = map(list, zip(*slices, strict=True))
    seeded = slices[0].seeds is not None
    return segmenter.fit(images, seeds=seeds if seeded else None, masks=masks, channel_axis=-1)


def with_seeds_kept(result: Result, part: Slice) -> Result:
    """Give marked pixels their ids, which a model's prediction knows nothing of."""
    if part.seeds is None or not np.any(part.seeds):
        return result
    labels = np.where(np.logical_and(part.seeds, result.mask), part.seeds, result.labels)
    image = check_image(part.pixels, part.mask, -1)
    return Result._from_labels(
        new_context(1), image, labels, int(labels.max()), confidence=result.confidence
    )
