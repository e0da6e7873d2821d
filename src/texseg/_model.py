"""Fitted models of the default method, and their files."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf, isfinite, nan
from types import EllipsisType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texseg import _core, _metadata
from texseg._atomic import atomic_path
from texseg._context import Progress, check_progress, new_context
from texseg._evidence import Evidence
from texseg._extraction import Extraction, Extractor, check_extractor, converted
from texseg._inputs import Image, check_flag, check_image, check_integer, check_number, check_seeds
from texseg._metadata import Colours, Spacing
from texseg._result import Result
from texseg._units import PixelSize
from texseg.pictures import RGB

MAX_MIN_SIZE = 2**40
MAX_FILE_BYTES = 2**26  # ten times the largest model


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Labels any number of images with the same ids. It is immutable, and it pickles.

    Get one from `TextureSegmenter.fit`, `Result.model` or `load_model`.

    Attributes
    ----------
    classes : tuple of int
        The ids, rising.
    names, colours : frozendict
        The name and the (red, green, blue) of each id that has them.
    ndim : int
        3 if it was fitted to volumes, and so labels nothing else; otherwise 2.
    spacing : tuple of float, or None
        The (y, x) of the pixels that it was fitted to, or the (z, y, x) of the voxels.
    unit : str or None
        Of `spacing`.
    dtype : numpy.dtype
    bands : int
        Those of the images that it was fitted to.
    scale : int
        The size of texture that it looks at, in pixels.
    min_size : int or None
        As in `TextureSegmenter`.
    grid, halo : int
        Unless `min_size` applies, a part of an image that starts at multiples of `grid` gets the
        labels of the whole, but for `halo` pixels along its cut edges.
    depth_halo : int
        The same for a part of a volume, in slices. It may start at any slice.
    withstands : tuple of str
        Which of "exposure", "focus", "noise" and "rotation" it was trained to disregard.
    extra_features : str or None
        The name of the extractor that it needs, if it was fitted with one.
    extra_weight : float
        How much say those features have in its labels; 0 if held-out seeds showed no use.
    """

    classes: tuple[int, ...]
    names: Mapping[int, str]
    colours: Mapping[int, RGB] = field(repr=False)
    ndim: int
    spacing: tuple[float, ...] | None
    unit: str | None
    dtype: np.dtype[Any]
    bands: int
    scale: int
    min_size: int | None
    grid: int = field(repr=False)
    halo: int = field(repr=False)
    depth_halo: int = field(repr=False)
    _unmasked_halo: int = field(repr=False)
    _knows_novelty: bool = field(repr=False)
    _has_pixel_classifier: bool = field(repr=False)
    withstands: tuple[str, ...] = field(repr=False)
    _iou: tuple[float, ...] | None = field(repr=False)
    # Of several seeded images: the index of the worst labelled one, and its held-out accuracy.
    _weakest: tuple[int, float] | None = field(repr=False)
    extra_weight: float = field(repr=False)
    _extra_count: int = field(repr=False)
    _extraction: Extraction | None = field(repr=False)
    _value_range: tuple[float, float] = field(repr=False)
    _handle: Any = field(repr=False)

    @property
    def extra_features(self) -> str | None:
        """The name of the extractor that it needs, if it was fitted with one."""
        return self._extraction.name if self._extraction else None

    @property
    def validation(self) -> dict[int, float]:
        """Each class's intersection over union, from 0 to 1, on seeds left out of a quick fit.

        Whole images are left out where several mark the class, and else whole strokes. It is NaN
        for a class with too few seeds to leave any out, and empty without seeds of two classes.
        """
        scores = zip(self.classes, self._iou or (), strict=False)
        return {class_id: nan if iou < 0 else iou for class_id, iou in scores}

    @classmethod
    def _from_handle(cls, handle: Any, extractor: Extractor | None = None) -> Self:
        fields = handle.describe()
        fields |= {name: frozendict(fields[name]) for name in ("names", "colours")}
        recipe = fields.pop("_recipe")
        extraction = None if recipe is None else Extraction.from_recipe(recipe, fields["bands"])
        return cls(**fields, _extraction=_using(extraction, extractor), _handle=handle)

    @property
    def _extractor(self) -> Extractor | None:
        return self._extraction.function if self._extraction else None

    @property
    def _pixel_size(self) -> PixelSize | None:
        return _metadata.size_in(self.spacing, self.unit)

    def with_metadata(
        self,
        *,
        names: Mapping[int, str] | EllipsisType | None = ...,
        colours: Colours | EllipsisType | None = ...,
        spacing: Spacing | EllipsisType | None = ...,
    ) -> Self:
        """Return a copy that gives the same labels, and remembers these in place of its own.

        Parameters
        ----------
        names, colours, spacing : optional
            As in `TextureSegmenter.fit`. One that is left out is kept, and None removes it.

        Returns
        -------
        Model
        """
        if self.ndim == 2 and isinstance(spacing, PixelSize):
            spacing = replace(spacing, depth=None)
        return self._from_handle(
            _metadata.copy_handle(
                self._handle,
                self.classes,
                self.names if names is ... else _metadata.check_names(names),
                self.colours if colours is ... else _metadata.check_colours(colours),
                self._pixel_size if spacing is ... else _metadata.check_spacing(spacing),
            ),
            self._extractor,
        )

    @classmethod
    def from_bytes(cls, data: bytes, extra_features: Extractor | None = None) -> Self:
        """Read a model from the bytes of its file. `extra_features` is as in `load_model`."""
        return cls._from_handle(_core.load_model(new_context(1), data), extra_features)

    def to_bytes(self) -> bytes:
        """Return the bytes of the model's file."""
        return bytes(self._handle.save())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(), self._extractor)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, which is replaced whole or not at all."""
        with atomic_path(path) as scratch:
            scratch.write_bytes(self.to_bytes())

    def predict(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        seeds: ArrayLike | None = None,
        channel_axis: int | None = None,
        confidence: bool = False,
        probabilities: bool = False,
        novelty: bool = False,
        value_range: tuple[float, float] | None = None,
        spacing: Spacing | None = None,
        reject_unknown: bool = False,
        min_size: int | None = None,
        extra_features: Extractor | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        _inner: tuple[slice, ...] | None = None,
        _context: _core.Context | None = None,
    ) -> Result:
        """Label an image or a volume with the model's classes.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array
            With the model's number of bands and, unless `value_range` is given, its dtype.
        mask : (H, W) bool array, optional
            True where pixels count.
        seeds : (H, W) array of whole numbers, optional
            Corrections for this image: ids of the model, and 0 elsewhere. A seeded pixel gets its
            id and a confidence of 1, and its region is exempt from `min_size`. A stroke in a wrong
            patch also spreads through that patch, for up to 128 pixels.
        channel_axis : int, optional
            The axis of the bands; needed for more than four.
        confidence : bool
            Also give each pixel's confidence.
        probabilities : bool
            Also give each pixel's probability of each class.
        novelty : bool
            Also give how unlike the training data each pixel is, and the image's score.
        value_range : (float, float), optional
            The image's values of black and white, such as ``(0, 1)``.
        spacing : (y, x), (z, y, x) or io.PixelSize, optional
            The image's pixel size; bare numbers are in the model's unit. One that differs from the
            model's by over 5% is refused. Three lengths make it a volume, as in
            `TextureSegmenter.segment`, whose slices a model of images labels one by one. For a
            model of volumes it is the model's own by default.
        reject_unknown : bool
            Give 0 to pixels unlike every class: those whose novelty is above 1.
        min_size : int, optional
            In place of the model's; 1 keeps every region.
        extra_features : callable, optional
            As in `load_model`, for this call.
        threads : int, optional
            By default, one for each core that the process may use.
        progress : callable, optional
            Called with the share of the work that is done, which rises to 1. An exception in it
            cancels the call, and propagates.

        Returns
        -------
        Result

        Warns
        -----
        UnfamiliarImageWarning
            If the labels are likely to be wrong.
        """
        fitted = self._pixel_size
        size = _metadata.size_for(spacing, image, channel_axis)
        if spacing is None and self.ndim == 3 and not (size and size.depth):
            size = _metadata.size_for(fitted, image, channel_axis)
        if self.ndim == 3 and not (size and size.depth and np.ndim(image) > 2):
            raise ValueError(
                "the model was fitted to volumes, and cannot label a 2-D image; "
                f"it needs (Z, H, W) and spacing=(z, y, x), but the shape is {np.shape(image)}"
            )
        _metadata.require_same_size(size, fitted)
        if size and fitted and not size.unit:
            size = replace(size, unit=fitted.unit)
        check_flag("reject_unknown", reject_unknown)
        check_integer("min_size", min_size, 1, MAX_MIN_SIZE, optional=True)
        settings: dict[str, Any] = {
            "min_size": min_size or 0,
            "reject_unknown": bool(reject_unknown),
            **range_fields(value_range),
        }
        checked = check_image(image, mask, channel_axis, size)
        if extraction := _using(self._extraction, extra_features):
            convert = None
            if value_range is not None:
                given = settings["value_low"], settings["value_high"]
                convert = partial(
                    converted, given=given, wanted=self._value_range, dtype=self.dtype
                )
            context, supply = extraction.open([checked], threads, progress, convert=convert)
            settings["extra_features"] = supply
        else:
            check_progress(progress)
            context = _context or new_context(threads)
            context.report_to(progress)
        marks = None if seeds is None else check_seeds(seeds, checked.shape)
        outputs = new_outputs(checked, confidence, probabilities, novelty)
        settings |= _inner_fields(_inner, checked.shape)
        arguments = context, self._handle, checked, marks, settings, outputs
        if size and size.depth:
            # The core knows no units, and this size has been found to be the model's.
            own = replace(fitted, depth=fitted.depth or size.depth) if fitted else size
            evidence = Evidence(_core.predict_volume(*arguments, _metadata.sides_of(own)))
        else:
            evidence = Evidence(_core.predict(*arguments))
        # A tile or a slice gives its `_inner` part, and its caller warns once, of the sum.
        if _inner is None and (warning := evidence.warning()):
            warnings.warn(warning, stacklevel=2)
        return new_result(context, checked, outputs, self, size, evidence)


def _using(extraction: Extraction | None, extractor: Extractor | None) -> Extraction | None:
    check_extractor(extractor)
    if extractor is None:
        return extraction
    if extraction is None:
        raise ValueError("the model was fitted without extra features; to use some, fit it again")
    return extraction.using(extractor)


def load_model(path: str | os.PathLike[str], *, extra_features: Extractor | None = None) -> Model:
    """Read a model that `Model.save` or ``texseg fit`` wrote.

    Parameters
    ----------
    path : path
    extra_features : callable, optional
        The function that it was fitted with, since a file holds no code. A `deep.Dino` is found
        again without this, unless its folder has moved.

    Raises
    ------
    ValueError
        If the file is no model, or is cut, damaged or from a newer version.
    """
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES)
    try:
        return Model.from_bytes(data, extra_features)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def range_fields(value_range: tuple[float, float] | None) -> dict[str, float]:
    """Check a range of values, and give it as the core's settings."""
    if value_range is None:
        return {"value_low": 0.0, "value_high": 0.0}
    if np.shape(value_range) != (2,):
        raise ValueError(f"value_range is {value_range!r}; it must be two numbers, (black, white)")
    for value in value_range:
        check_number("value_range", value, -inf, inf)
    low, high = map(float, value_range)
    if not (low < high and isfinite(high - low)):
        raise ValueError(f"value_range is {value_range!r}; it must rise, and be finite")
    return {"value_low": low, "value_high": high}


def _inner_fields(inner: tuple[slice, ...] | None, shape: tuple[int, ...]) -> dict[str, int]:
    spans = (
        [range(length)[span] for length, span in zip(shape, inner, strict=True)] if inner else []
    )
    zs, ys, xs = ([range(0)] * 3 + spans)[-3:]
    return {
        "inner_z": zs.start,
        "inner_depth": len(zs),
        "inner_y": ys.start,
        "inner_x": xs.start,
        "inner_height": len(ys),
        "inner_width": len(xs),
    }


def new_outputs(
    image: Image, confidence: bool, probabilities: bool, novelty: bool = False
) -> _core.Outputs:
    """Allocate the labels, and whatever else is asked for."""
    check_flag("confidence", confidence)
    check_flag("probabilities", probabilities)
    check_flag("novelty", novelty)
    return _core.Outputs(image.shape, confidence, probabilities, novelty)


def new_result(
    context: _core.Context,
    image: Image,
    outputs: _core.Outputs,
    model: Model | None,
    size: PixelSize | None,
    evidence: Evidence | None = None,
    **extras: Any,
) -> Result:
    """Take over the outputs that the core has filled."""
    return Result._from_labels(
        context,
        image,
        outputs.labels,
        confidence=outputs.confidence,
        probabilities=outputs.probabilities,
        novelty=outputs.novelty,
        model=model,
        spacing=size and _metadata.sides_of(size),
        unit=(size and size.unit) or None,
        _evidence=evidence,
        **extras,
    )
