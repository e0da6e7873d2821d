"""What a segmenter returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from texseg import _core
from texseg._context import new_context
from texseg._evidence import Evidence
from texseg._hierarchy import Hierarchy
from texseg._inputs import Image, check_integer, frame_of
from texseg._metadata import Spacing, check_spacing, sides_of, size_in
from texseg._regions import Columns, Regions
from texseg._xarray import Frame, labelled
from texseg.pictures import overlay_png, remembered

PREVIEW_SIDE = 512


class ClassSummary(NamedTuple):
    """One class of a result.

    Attributes
    ----------
    id : int
    area : int
        In pixels.
    share : float
        Of the pixels that count.
    regions : int
        How many 8-connected regions the class has.
    mean : tuple of float
        The mean of each band, in the image's own units.
    """

    id: int
    area: int
    share: float
    regions: int
    mean: tuple[float, ...]


class VolumeSummary(NamedTuple):
    """One class of a volume's result.

    Attributes
    ----------
    id, area, share, regions, mean
        As in `ClassSummary`, for voxels and 26-connected regions.
    volume : float
        In the cube of the spacing's unit.
    """

    id: int
    area: int
    share: float
    regions: int
    mean: tuple[float, ...]
    volume: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """A segmentation. It is immutable, it pickles, and ``numpy.asarray`` gives its labels.

    For a volume, (Z, H, W) takes the place of (H, W) throughout.

    Attributes
    ----------
    labels : (H, W) uint16 array
        Class ids; 0 for masked or unassigned pixels.
    classes : (n_classes,) uint16 array
        The ids that occur, rising.
    confidence : (H, W) float32 array or None
        Where it was asked for.
    probabilities : (H, W, K) float32 array or None
        Where they were asked for, in the order of ``model.classes``. They sum to 1 where pixels
        count, and are 0 elsewhere. The likeliest class is the label, but for seeds, `min_size`
        and `reject_unknown`.
    novelty : (H, W) float32 array or None
        Where it was asked of a model: how unlike its training data each pixel is. Above 1 is
        beyond what the fit saw. It is 0 where pixels do not count.
    model : object or None
        From the default method.
    spacing : tuple of float, or None
        The (y, x) or (z, y, x) that was given.
    unit : str or None
        Of `spacing`.
    preview : (h, w) or (h, w, bands) array
        A copy of every `preview_step`-th pixel of the image, or of a volume's middle slice, for
        pictures. Of more than four bands it holds the first, the middle and the last.
    preview_step : int
    """

    labels: NDArray[np.uint16]
    classes: NDArray[np.uint16]
    confidence: NDArray[np.float32] | None = None
    probabilities: NDArray[np.float32] | None = None
    novelty: NDArray[np.float32] | None = None
    model: Any = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    preview: NDArray[Any]
    preview_step: int
    _evidence: Evidence | None = None
    _hierarchy: Hierarchy | None = None
    _valid: NDArray[np.bool_] | None
    _regions: Regions
    _frame: Frame | None = None

    @classmethod
    def _from_labels(
        cls,
        context: _core.Context,
        image: Image,
        labels: NDArray[np.uint16],
        **extras: Any,
    ) -> Self:
        """Take over `labels`, and note what tables and pictures need of the image."""
        regions = Regions.measure(context, image.pixels, labels, extras.get("confidence"))
        classes = np.flatnonzero(np.bincount(regions.records["label"]))
        frame = frame_of(image)
        if size := frame and frame.size:
            extras = {"spacing": sides_of(size), "unit": size.unit or None} | extras
        has_zeros = regions.records["pixels"].sum() < labels.size
        shown = image.slice(len(labels) // 2) if image.is_volume else image
        step = -(-max(shown.shape) // PREVIEW_SIDE)
        return cls(
            labels=labels,
            classes=classes.astype(np.uint16),
            preview=_shown_bands(shown.pixels[::step, ::step]),
            preview_step=step,
            _valid=_valid_pixels(context, image) if has_zeros else None,
            _regions=regions,
            _frame=frame,
            **extras,
        )

    def __post_init__(self) -> None:
        for value in vars(self).values():
            for part in value if isinstance(value, tuple) else (value,):
                if isinstance(part, np.ndarray):
                    part.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def n_classes(self) -> int:
        """How many classes occur."""
        return len(self.classes)

    @property
    def novelty_score(self) -> float | None:
        """The highest `novelty`. With a model of good samples, above 1 means a defect."""
        return None if self.novelty is None else float(self.novelty.max())

    @property
    def mask(self) -> NDArray[np.bool_]:
        """(H, W), True where pixels counted."""
        return np.broadcast_to(True, self.labels.shape) if self._valid is None else self._valid

    def with_classes(self, n_classes: int) -> Result:
        """Return the result for another count of classes, from the same analysis.

        It is what `segment` gives with this `n_classes`, and needs a result of the default method
        without seeds.

        Parameters
        ----------
        n_classes : int

        Returns
        -------
        Result
        """
        check_integer("n_classes", n_classes, 1, 255)
        if self._hierarchy is None:
            raise ValueError(
                "with_classes needs a result of the default method without seeds or a model, "
                "since those fix the classes"
            )
        result: Result = self._hierarchy.cut(n_classes)
        return result

    def regions(self) -> NDArray[np.uint32]:
        """Number the regions of one class: 8-connected, or 26-connected in a volume.

        Returns
        -------
        (H, W) uint32 array
            From 1, in the order of the regions' first pixels; 0 where the label is 0.
        """
        if self.labels.ndim == 2:
            return _core.connected_regions(new_context(1), self.labels)[0]
        numbers = np.empty(self.labels.shape, np.uint32)
        Regions.measure(new_context(1), self.labels[..., np.newaxis], self.labels, None, numbers)
        return numbers

    def summary(self) -> Sequence[ClassSummary | VolumeSummary]:
        """Describe each class, in the order of `classes`."""
        (classes, means), counts = self._regions.by_class()
        counted = self.labels.size if self._valid is None else int(np.count_nonzero(self._valid))
        columns = (classes["label"], classes["pixels"], counts, means)
        rows = [
            ClassSummary(class_id, area, area / counted, regions, tuple(mean))
            for class_id, area, regions, mean in zip(*(c.tolist() for c in columns), strict=True)
        ]
        if self.labels.ndim == 2 or not self.spacing:
            return rows
        return [VolumeSummary(*row, row.area * math.prod(self.spacing)) for row in rows]

    def region_table(self, *, spacing: Spacing | None = None) -> Columns:
        """Measure each connected region, in the order of `regions`.

        Parameters
        ----------
        spacing : (y, x), (z, y, x) or io.PixelSize, optional
            The size of a pixel, in place of the one that the image was segmented with.

        Returns
        -------
        dict of arrays
            Of equal length, as `pandas.DataFrame` takes them: `region`, `class`, `name` if classes
            have names, and `pixels`; `area` or `volume`, and `equivalent_diameter`, in `unit`;
            `elongation`; `centroid_y`, `bbox_min_y`, `bbox_max_y` and so on, as indices;
            `touches_edge`; `mean_confidence` if confidence was asked for; and `mean_1` and so on
            for the bands.
        """
        names: Any = remembered(self, "names")
        size = check_spacing(spacing) or size_in(self.spacing, self.unit)
        if size and self.labels.ndim == 3 and not size.depth:
            raise ValueError(f"spacing is {spacing!r}; a volume needs three lengths, (z, y, x)")
        return self._regions.columns(self.labels.shape, size, names, self.confidence is not None)

    def to_xarray(self) -> Any:
        """Return a copy of the labels as an `xarray.DataArray`, whose nodata value is 0.

        If the image was a DataArray, they have its dimensions but for the bands, its coordinates
        and its CRS. Otherwise their coordinates come from `spacing`.
        """
        return labelled(self.labels, self._frame, self.spacing, self.unit)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is None:
            return np.asarray(self.labels, dtype)
        return np.array(self.labels, dtype, copy=copy)

    def __repr__(self) -> str:
        shape = " x ".join(map(str, self.labels.shape))
        return f"<{type(self).__name__}: {shape}, n_classes={self.n_classes}>"

    def _repr_png_(self) -> bytes:
        middle = (len(self.labels) // 2,) * (self.labels.ndim - 2)
        reduced: Any = (*middle, *[slice(None, None, self.preview_step)] * 2)
        colours: Any = remembered(self, "colours")
        return overlay_png(self.preview, self.labels[reduced], self.mask[reduced], colours)


def _valid_pixels(context: _core.Context, image: Image) -> NDArray[np.bool_]:
    if not image.is_volume:
        return _core.valid_pixels(context, image)
    valid = np.empty(image.shape, bool)
    for z in range(len(valid)):
        valid[z] = _core.valid_pixels(context, image.slice(z))
    return valid


def _shown_bands(pixels: NDArray[Any]) -> NDArray[Any]:
    bands = pixels.shape[2]
    if bands == 1:
        return pixels[:, :, 0].copy(order="K")
    if bands <= 4 and pixels.flags.forc:
        return pixels.copy(order="K")
    # NumPy copies scattered pixels far faster a band at a time.
    shown = range(bands) if bands <= 4 else (0, bands // 2, bands - 1)
    return np.stack([pixels[:, :, band] for band in shown], axis=-1, dtype=pixels.dtype)
