"""Fitting one model to images, stacks and samples of large images."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from texseg import _budget
from texseg._context import Progress
from texseg._metadata import (
    Colours,
    Spacing,
    check_colours,
    check_names,
    is_same_depth,
    is_same_size,
    sides_of,
)
from texseg._model import Model
from texseg._texture import TextureSegmenter
from texseg.io import ImageFile, PixelSize
from texseg.io._header import Selection
from texseg.tiled import _files, _sample
from texseg.tiled._examples import Example
from texseg.tiled._legend import Legend, common_size
from texseg.tiled._progress import rising, step
from texseg.tiled._slabs import sample_slabs
from texseg.tiled._source import Source
from texseg.tiled._spacing import given_size, joined

_READING = 0.2  # Roughly, its share of a fit's time.


def fit(
    image: Any,
    *,
    segmenter: TextureSegmenter | None = None,
    mask: Any = None,
    seeds: Any = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    series: int | None = None,
    level: int | None = None,
    bands: Sequence[int] | None = None,
    class_field: str | None = None,
    value_range: tuple[float, float] | None = None,
    names: Mapping[int, str] | None = None,
    colours: Colours | None = None,
    spacing: Spacing | None = None,
    volume: bool | None = None,
    memory: int | str | None = None,
    progress: Progress | None = None,
) -> Model:
    """Learn a model from a sample: windows of an image or a volume, or slices of a stack.

    Parameters
    ----------
    image : array, path, ImageFile, or a list of these
        An array may be of NumPy (a memmap too), Zarr or Dask. A list is fitted as by ``texseg
        fit``, which samples only its large images.
    segmenter : TextureSegmenter, optional
        Holds the settings, such as the number of classes.
    mask : array or path, optional
        True where pixels count. For a list of images, a list.
    seeds : array, path or int, optional
        Class ids, 0 where unmarked, or the one class that the image shows. The sample is then
        taken where the seeds are. For a list of images, a list.
    channel_axis, value_range : optional
        As in `TextureSegmenter.fit`.
    names, colours, spacing : optional
        As in `TextureSegmenter.fit`. By default the colours are those of the seeds' files, and the
        spacing that of the images' files.
    volume : bool, optional
        Whether the Z slices are one volume. By default they are if the step between them is known.
    axes : str, optional
        A letter for each axis, such as "ZYX" or "TYXC", of a stack that does not name them.
    series, level, bands : optional
        As in `io.read_image`.
    class_field : str, optional
        As in `io.read_seeds`.
    memory : int or str, optional
        As in `predict`. It never changes the model; a fit that needs more is refused.
    progress : callable, optional
        Is given the share done, which rises to 1. An exception in it cancels.

    Returns
    -------
    Model
    """
    segmenter = TextureSegmenter() if segmenter is None else segmenter
    if not isinstance(segmenter, TextureSegmenter):
        raise TypeError(
            f"segmenter is a {type(segmenter).__name__}, which needs the whole image in memory; "
            "only a TextureSegmenter works by tiles"
        )
    names, colours = check_names(names), check_colours(colours)
    several = isinstance(image, list | tuple) and all(map(_is_image, image))
    if not several:
        image, mask, seeds = [image], [mask], [seeds]
    for name, values in (("mask", mask), ("seeds", seeds)):
        if values is not None and not (isinstance(values, Sequence) and len(values) == len(image)):
            raise ValueError(
                f"{name} must be a list with an entry for each of the {len(image)} images"
            )
    memory = _budget.parse_memory(memory)
    size, axes = given_size(image[0] if image else "", spacing, axes, channel_axis)
    selection = Selection(axes, series, level, bands)
    sources = open_alike(
        image,
        mask,
        seeds,
        selection,
        memory,
        channel_axis,
        whole=several,
        names=names,
        class_field=class_field,
    )
    sources = as_volumes(sources, size, volume)
    model, _ = fit_sources(
        segmenter, sources, size, memory, progress, sampled=not several, value_range=value_range
    )
    return model.with_metadata(names={**model.names, **names}, colours={**model.colours, **colours})


def fit_sources(
    segmenter: TextureSegmenter,
    sources: Sequence[Source],
    size: PixelSize | None,
    memory: int,
    progress: Progress | None = None,
    *,
    sampled: bool = False,
    value_range: tuple[float, float] | None = None,
) -> tuple[Model, list[str]]:
    """Return a model, and where each of its examples came from.

    It has its seeds' names and colours and, unless there is a `size`, its sources' pixel size.
    """
    report = rising(progress)
    examples = _gather(sources, segmenter.scale, memory, step(report, 0, _READING), sampled)
    model = fit_examples(segmenter, sources, examples, step(report, _READING, 1), value_range)
    if sources[0].voxel:
        size = sources[0].voxel if size else sources[0].pixel_size
    else:
        size = size or common_size(sources)
    legend = Legend.of_classes(model.classes, {}, sources[-1].colours, _names(sources))
    return legend.given_to(model, size), [example.origin for example in examples]


def _names(sources: Sequence[Source]) -> dict[int, str]:
    return {i: name for source in sources for i, name in source.names.items()}


def as_volumes(
    sources: Sequence[Source], size: PixelSize | None, volume: bool | None
) -> list[Source]:
    """Join the Z slices of each source, if they are volumes, which must then be of one spacing."""
    sources = [joined(source, size, volume) for source in sources]
    for index, source in enumerate(sources):
        first, own = sources[0].voxel, source.voxel
        name = source.file.path if source.file else f"image {index}"
        if (first is None) != (own is None):
            raise ValueError(
                f"one model needs volumes or images, but {name} is not of the first one's kind; "
                "volume=False takes every slice as an image"
            )
        if first and own and not (is_same_size(own, first) and is_same_depth(own, first)):
            shown = [f"{sides_of(each)} {each.unit}".strip() for each in (own, first)]
            raise ValueError(
                f"one model needs volumes of one spacing, but that of {name} is {shown[0]} "
                f"and the first one's is {shown[1]}"
            )
    return sources


def open_alike(
    images: Sequence[Any],
    masks: Sequence[Any] | None,
    seeds: Sequence[Any] | None,
    selection: Selection,
    memory: int,
    channel_axis: int | None = None,
    whole: bool = True,
    names: Mapping[int, str] = frozendict(),
    class_field: str | None = None,
) -> list[Source]:
    """Open images that must share a model. A colour or a name of their seeds has one id."""

    def opened(image: Any, keep_rgb: bool) -> Any:
        if not _files.is_path(image):
            return image
        return _files.open_image(image, selection, keep_rgb, memory, None if whole else False)

    files = [opened(image, False) for image in images]
    if len({file.bands for file in files if isinstance(file, ImageFile)}) > 1:
        files = [opened(image, True) for image in images]  # An RGB one may happen to be grey.
    sources: list[Source] = []
    for index, file in enumerate(files):
        mask, marks = (None if given is None else given[index] for given in (masks, seeds))
        options = {
            "selection": Selection() if _files.is_path(images[index]) else selection,
            "memory": memory,
            "names": {**_names(sources), **names},
            "class_field": class_field,
            "colours": sources[-1].colours if sources else None,
        }
        try:
            sources.append(Source.of(file, mask, marks, channel_axis, **options))  # type: ignore[arg-type]
        except ValueError as error:
            if not isinstance(file, ImageFile):
                raise
            raise ValueError(f"{file.path}: {error}") from None
    kinds = [f"{source.bands}-band {source.pixels.dtype.name}" for source in sources]
    for index, kind in enumerate(kinds):
        if kind != kinds[0]:
            first, other = (getattr(files[n], "path", f"image {n}") for n in (0, index))
            raise ValueError(
                f"one model needs images of one kind, "
                f"but {first} is {kinds[0]} and {other} is {kind}"
            )
    return sources


def _gather(
    sources: Sequence[Source],
    scale: float | None,
    memory: int,
    progress: Progress,
    sampled: bool,
) -> list[Example]:
    """Read what to learn from. Large images share one sample; any image is if it is `sampled`."""
    if sources and sources[0].voxel:
        return _gather_slabs(sources, scale, memory, progress)
    large = [
        not s.stack and (sampled or _budget.is_large(math.prod(s.shape), s.pixel_bytes))
        for s in sources
    ]
    examples = []
    for index, (source, is_large) in enumerate(zip(sources, large, strict=True)):
        progress(index / len(sources))
        if is_large:
            examples += _sample.sample(source, scale, 1 / sum(large))
        else:
            examples += _sample.sample_slices(source, scale, memory)
        source.close()
    _sample.require_fit(examples, scale, memory, 0)
    return examples


def _gather_slabs(
    sources: Sequence[Source], scale: float | None, memory: int, progress: Progress
) -> list[Example]:
    examples: list[Example] = []
    for index, source in enumerate(sources):
        progress(index / len(sources))
        held = sum(example.image.pixels.nbytes for example in examples)
        examples += sample_slabs(source, scale, memory, held, 1 / len(sources))
        source.close()
    return examples


def fit_examples(
    segmenter: TextureSegmenter,
    sources: Sequence[Source],
    examples: Sequence[Example],
    progress: Progress,
    value_range: tuple[float, float] | None = None,
) -> Model:
    """Fit a model to the sample of some sources."""
    if not examples:
        is_seeded = any(source.seeds is not None for source in sources)
        cause = "seeds marks no pixel" if is_seeded else "every pixel is masked"
        raise ValueError(f"there is nothing to fit: {cause}")
    model = segmenter.fit(
        [example.image.pixels for example in examples],
        masks=[example.image.mask for example in examples],
        seeds=[example.seeds for example in examples],
        channel_axis=-1,
        value_range=value_range,
        spacing=sources[0].voxel,
        progress=progress,
    )
    if any(hasattr(source.seeds, "shape") for source in sources):
        warn_of_one_class(model.classes)
    return model


def warn_of_one_class(classes: Sequence[int]) -> None:
    """Say so if seeds gave one class, as a black and white mask does."""
    if len(classes) == 1:
        warnings.warn(
            f"the seeds mark only one class, {classes[0]}, so every pixel gets it. "
            "0 and nodata mean unmarked: give the background an id or a colour of its own",
            stacklevel=4,
        )


def _is_image(value: Any) -> bool:
    """Tell an entry of a list of images from a row of a nested list."""
    return _files.is_path(value) or isinstance(value, ImageFile) or np.ndim(value) > 1
