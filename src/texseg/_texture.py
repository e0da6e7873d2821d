"""The default method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._context import Progress, check_threads, new_context
from texseg._extraction import Extraction, Extractor, Store, check_extractor
from texseg._hierarchy import Hierarchy, steady
from texseg._inputs import (
    MAX_ID,
    Image,
    check_flag,
    check_image,
    check_integer,
    check_number,
    check_seeds,
)
from texseg._metadata import (
    Colours,
    Spacing,
    check_colours,
    check_names,
    is_same_depth,
    is_same_size,
    sides_of,
    size_for,
)
from texseg._model import MAX_MIN_SIZE, Model, new_outputs, new_result, range_fields
from texseg._result import Result
from texseg._units import PixelSize, in_words

MAX_CLASSES = 255
_KEPT_BYTES = 2**27  # Of the extra features of a volume's marked slices, which serve twice.


@dataclass(frozen=True, kw_only=True)
class TextureSegmenter:
    """The default method. It needs no settings, and finds the number of classes itself.

    Parameters
    ----------
    n_classes : int, optional
        Give exactly this many classes.
    max_classes : int, optional
        Give at most this many classes.
    scale : float, optional
        The size of the texture's grain in pixels; chosen from the image by default. A larger scale
        sees a coarse pattern as one texture, and a smaller one keeps small regions apart. It is
        rounded to a power of two from 4 to 256.
    smoothness : float
        How strongly borders are straightened, from 0 to 100.
    min_size : int, optional
        The fewest pixels, or voxels, of a connected region, unless it holds a seed, is an island
        in the mask, or is needed for `n_classes`.
    ignore_brightness : bool
        Disregard brightness, contrast and shading.
    extra_features : callable, optional
        Features to use beside the method's own, such as ``texseg.deep.Dino()``. It is given an
        image or a slice, (H, W) or (H, W, bands), and returns (h, w, F): a grid that covers the
        image at any resolution.
    threads : int, optional
        By default, one for each core that the process may use.

    Examples
    --------
    >>> from texseg import synth
    >>> image = synth.gaussian_fields(synth.split_layout(256, rng=0), [0, 0], [1, 3], rng=0)
    >>> TextureSegmenter().segment(image).n_classes
    2
    """

    n_classes: int | None = None
    max_classes: int | None = None
    scale: float | None = None
    smoothness: float = 1.0
    min_size: int | None = None
    ignore_brightness: bool = False
    extra_features: Extractor | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        check_integer("n_classes", self.n_classes, 1, MAX_CLASSES, optional=True)
        check_integer(
            "max_classes", self.max_classes, self.n_classes or 1, MAX_CLASSES, optional=True
        )
        check_number("scale", self.scale, 1, 1024, optional=True)
        check_number("smoothness", self.smoothness, 0, 100)
        check_integer("min_size", self.min_size, 1, MAX_MIN_SIZE, optional=True)
        check_flag("ignore_brightness", self.ignore_brightness)
        check_extractor(self.extra_features)
        check_threads(self.threads)

    def segment(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        seeds: ArrayLike | None = None,
        channel_axis: int | None = None,
        spacing: Spacing | None = None,
        confidence: bool = False,
        probabilities: bool = False,
        progress: Progress | None = None,
    ) -> Result:
        """Split an image or a volume into classes of like texture.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array
        mask : (H, W) bool array, optional
            True where pixels count.
        seeds : (H, W) array of whole numbers, optional
            A class id on some pixels of each class, and 0 elsewhere. The labels use these ids.
        channel_axis : int, optional
            The axis of the bands; needed for more than four.
        spacing : (y, x), (z, y, x) or io.PixelSize, optional
            The size of a pixel, for the result's measures and its model. Three lengths make `image`
            a volume, (Z, H, W) or (Z, H, W, bands), with (Z, H, W) masks, seeds and results.
        confidence : bool
            Also give each pixel's confidence.
        probabilities : bool
            Also give each pixel's probability of each class.
        progress : callable, optional
            Called with the share of the work that is done, which rises to 1. An exception in it
            cancels the call, and propagates.

        Returns
        -------
        Result
            Its `model` labels other images alike; it is None if no pixel counts.
        """
        size = size_for(spacing, image, channel_axis)
        checked = check_image(image, mask, channel_axis, size)
        return self._segment(checked, size, seeds, confidence, probabilities, progress)

    def _segment(
        self,
        image: Image,
        size: PixelSize | None,
        seeds: ArrayLike | None,
        confidence: bool,
        probabilities: bool,
        progress: Progress | None,
        painter: _core.PainterHandle | None = None,
        store: Store | None = None,
    ) -> Result:
        if painter:  # It has the extra features already.
            context, settings = new_context(self.threads, progress), self._settings()
        else:
            store = store or Store(_KEPT_BYTES * image.is_volume)
            context, settings = self._open([image], progress, store=store)
        marks = None if seeds is None else check_seeds(seeds, image.shape)
        outputs = new_outputs(image, confidence, probabilities)
        analysis = None
        if marks is None:
            image = image if painter else steady(image)
            analysis = _core.HierarchyHandle(outputs, (image, painter))
        arguments = context, image, marks, settings, outputs
        if painter:
            handle = painter.update(context, marks, outputs)
        elif size and size.depth:
            handle = _core.segment_volume(*arguments, sides_of(size))
        else:
            handle = _core.segment_texture(*arguments)
        again = partial(self._cut, size, confidence, probabilities)
        hierarchy = None if marks is not None else Hierarchy(image, analysis, again)
        return self._result(context, image, size, outputs, handle, hierarchy)

    def _cut(
        self,
        size: PixelSize | None,
        confidence: bool,
        probabilities: bool,
        hierarchy: Hierarchy,
        n_classes: int,
    ) -> Result:
        """Answer `Result.with_classes`, from the analysis if that is still kept."""
        counted = replace(self, n_classes=n_classes, max_classes=None)
        image, analysis = hierarchy.image, hierarchy.analysis
        if not analysis:
            return counted._segment(image, size, None, confidence, probabilities, None)
        context, outputs = new_context(self.threads), new_outputs(image, confidence, probabilities)
        handle = analysis.cut(context, n_classes, outputs)
        return self._result(context, image, size, outputs, handle, hierarchy)

    def fit(
        self,
        images: ArrayLike | Sequence[ArrayLike],
        *,
        seeds: ArrayLike | Sequence[ArrayLike | None] | None = None,
        masks: ArrayLike | Sequence[ArrayLike | None] | None = None,
        channel_axis: int | None = None,
        value_range: tuple[float, float] | None = None,
        names: Mapping[int, str] | None = None,
        colours: Colours | None = None,
        spacing: Spacing | None = None,
        progress: Progress | None = None,
    ) -> Model:
        """Learn classes from one image or several.

        Parameters
        ----------
        images : array, or list of arrays
            Of one dtype and one number of bands, in any sizes.
        seeds : optional
            For each image: its seeds or a full label image, 0 where unmarked; or one id, if the
            whole image is a sample of that class; or None. Without any, classes common to the
            images are found.
        masks : optional
            For each image, an array that is True where pixels count, or None.
        channel_axis : int, optional
            The axis of the bands; needed for more than four.
        value_range : (float, float), optional
            The images' values of black and white, for predicting images of another dtype. By
            default it is the range of an 8- or 16-bit type, or (0, 1) for floats that lie there.
        names : dict, optional
            A name for some ids, such as ``{1: "pore"}``, for tables, legends and label files.
        colours : dict, optional
            A (red, green, blue) from 0 to 255, or "#rrggbb", for some ids.
        spacing : (y, x), (z, y, x) or io.PixelSize, optional
            The size of a pixel. The model then refuses images of another size. Three lengths make
            each image a volume, as in `segment`.
        progress : callable, optional
            Called with the share of the work that is done, which rises to 1. An exception in it
            cancels the call, and propagates.

        Returns
        -------
        Model
        """
        names, colours = check_names(names), check_colours(colours)
        several = isinstance(images, list | tuple) and (not images or np.ndim(images[0]) > 1)
        listed: list[Any] = list(images) if several else [images]  # type: ignore[arg-type]
        if not listed:
            raise ValueError("images is empty; it must hold at least one image")
        size = _common_size([size_for(spacing, image, channel_axis) for image in listed])
        checked = [
            check_image(image, mask, channel_axis, size)
            for image, mask in zip(
                listed, _for_each("masks", masks, len(listed), several), strict=True
            )
        ]
        given = _for_each("seeds", seeds, len(listed), several)
        marks = list(map(_check_marks, given, checked, strict=True))
        context, settings = self._open(checked, progress, value_range)
        arguments = context, checked, marks, settings
        if size and size.depth:
            handle = _core.fit_volumes(*arguments, sides_of(size))
        else:
            handle = _core.fit_texture(*arguments)
        model = Model._from_handle(handle, self.extra_features)
        return model.with_metadata(names=names, colours=colours, spacing=size)

    def _open(
        self,
        images: Sequence[Image],
        progress: Progress | None,
        value_range: tuple[float, float] | None = None,
        store: Store | None = None,
    ) -> tuple[_core.Context, dict[str, Any]]:
        """Give the context and the settings of a call on some images."""
        settings = self._settings(value_range)
        if self.extra_features is None:
            return new_context(self.threads, progress), settings
        extraction = Extraction.choose(self.extra_features, images, value_range)
        context, supply = extraction.open(images, self.threads, progress, store=store)
        return context, settings | {"extra_features": supply}

    def _result(
        self,
        context: _core.Context,
        image: Image,
        size: PixelSize | None,
        outputs: _core.Outputs,
        handle: _core.ModelHandle | None,
        hierarchy: Hierarchy | None,
    ) -> Result:
        model = None if handle is None else Model._from_handle(handle, self.extra_features)
        if model and size:
            model = model.with_metadata(spacing=size)
        return new_result(context, image, outputs, model, size, _hierarchy=hierarchy)

    def _settings(self, value_range: tuple[float, float] | None = None) -> dict[str, Any]:
        names = ("n_classes", "max_classes", "scale", "smoothness", "min_size")
        numbers = {name: getattr(self, name) or 0 for name in names}
        return {
            **numbers,
            "ignore_brightness": bool(self.ignore_brightness),
            **range_fields(value_range),
        }


def _common_size(sizes: Sequence[PixelSize | None]) -> PixelSize | None:
    known = list(filter(None, sizes))
    if other := next((size for size in known if not is_same_size(size, known[0])), None):
        raise ValueError(
            f"the images have pixels of {known[0]} and of {other}; "
            "resample them, or pass spacing= to treat them as alike"
        )
    if other := next((size for size in known if not is_same_depth(size, known[0])), None):
        raise ValueError(
            f"one volume has {in_words(known[0])}, and another {in_words(other)}; "
            "resample them, or pass spacing= to treat them as alike"
        )
    return known[0] if known else None


def _for_each(name: str, values: Any, count: int, several: bool) -> list[Any]:
    if values is None or not several:
        return [values] * count
    if not isinstance(values, list | tuple | range) or len(values) != count:
        raise ValueError(f"{name} must be a list with an entry for each of the {count} images")
    return list(values)


def _check_marks(seeds: Any, image: Image) -> NDArray[np.uint16] | None:
    if isinstance(seeds, Integral):
        check_integer("seeds", seeds, 1, MAX_ID)
        return np.full(image.shape, seeds, np.uint16)
    return None if seeds is None else check_seeds(seeds, image.shape)
