"""Measuring the connected regions of labels, in an image or a volume."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from texseg import _core
from texseg._inputs import Image
from texseg._units import PixelSize

type Columns = dict[str, NDArray[Any]]

_PAIRS = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]  # The two axes of each entry of a covariance.


class Regions(NamedTuple):
    """A `texseg_component` for each region, with its mean of each band."""

    records: NDArray[np.void]
    means: NDArray[np.float64]

    @classmethod
    def measure(
        cls,
        context: _core.Context,
        pixels: NDArray[Any],
        labels: NDArray[np.uint16],
        confidence: NDArray[np.float32] | None = None,
        numbers: NDArray[np.uint32] | None = None,
    ) -> Self:
        """Measure (H, W) or (Z, H, W) labels, over pixels that have their bands last.

        `numbers` is filled with each pixel's region, from 1.
        """
        if pixels.shape[:-1] != labels.shape:
            raise ValueError(f"labels has shape {labels.shape}, but the image {pixels.shape[:-1]}")
        slices = pixels if labels.ndim == 3 else pixels[np.newaxis]
        return cls(
            *_core.measure_regions(
                context,
                Image(slices[0], None),
                len(slices),
                slices.strides[0],
                np.require(labels, np.uint16, ["C", "A"]),
                None if confidence is None else np.require(confidence, np.float32, ["C", "A"]),
                numbers,
            )
        )

    @classmethod
    def empty(cls, bands: int) -> Self:
        """Return no regions."""
        return cls(np.empty(0, _core.REGION), np.empty((0, bands)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """List the regions of several parts, one part after another."""
        records = np.concatenate([part.records for part in parts], dtype=_core.REGION)
        return cls(records, np.concatenate([part.means for part in parts]))

    def picked(self, which: Any) -> Self:
        """Keep some regions, by an index."""
        return type(self)(self.records[which], self.means[which])

    def merged(self, groups: NDArray[np.integer]) -> Self:
        """Make one region of all that have the same number in `groups`, by rising number."""
        order = np.lexsort((*self.records["first"].T[::-1], groups))
        parts, means = self.picked(order)
        _, starts, group = np.unique(groups[order], return_index=True, return_inverse=True)
        whole = parts[starts]
        whole["pixels"] = np.add.reduceat(parts["pixels"], starts)
        whole["start"] = np.minimum.reduceat(parts["start"], starts)
        whole["stop"] = np.maximum.reduceat(parts["stop"], starts)
        weights = parts["pixels"][:, np.newaxis]

        def mean(values: NDArray[Any]) -> NDArray[np.float64]:
            return np.add.reduceat(values * weights, starts) / whole["pixels"][:, np.newaxis]

        # Offsets from the first part are exactly 0 along an axis on which a region is flat.
        offsets = parts["centroid"] - whole["centroid"][group]
        shift = mean(offsets)
        offsets -= shift[group]
        whole["centroid"] += shift
        whole["covariance"] = mean(
            parts["covariance"] + offsets[:, _PAIRS[0]] * offsets[:, _PAIRS[1]]
        )
        whole["confidence"] = mean(parts["confidence"][:, np.newaxis])[:, 0]
        return type(self)(whole, mean(means))

    def by_class(self) -> tuple[Self, NDArray[np.intp]]:
        """Return each class as one region, of which only the label, pixels and means are set.

        Also return how many regions each has.
        """
        labels, pixels = self.records["label"], self.records["pixels"]
        counts = np.bincount(labels)
        ids = np.flatnonzero(counts)
        classes, means = np.zeros(len(ids), _core.REGION), np.empty((len(ids), self.means.shape[1]))
        classes["label"], classes["pixels"] = ids, np.bincount(labels, pixels)[ids]
        if len(ids):
            order, starts = np.argsort(labels, stable=True), (counts.cumsum() - counts)[ids]
            sums = np.add.reduceat((self.means * pixels[:, np.newaxis])[order], starts)
            means = sums / classes["pixels"][:, np.newaxis]
        return type(self)(classes, means), counts[ids]

    def columns(
        self,
        shape: Sequence[int],
        size: PixelSize | None,
        names: Mapping[int, str],
        has_confidence: bool,
        first_number: int = 1,
    ) -> Columns:
        """Make the table of `Result.region_table`, for labels of this shape."""
        records, count = np.require(self.records, _core.REGION, ["C", "A"]), len(self.records)
        is_volume = len(shape) == 3
        if size is None or (is_volume and size.depth is None):
            size = PixelSize(1, 1, "px", 1)
        steps = (size.depth or 0) * is_volume, size.height, size.width
        sizes, diameters, elongations = _core.region_shapes(records, *steps).T.copy()
        axes = range(3 - len(shape), 3)
        start, stop = (records[end].T[axes].astype(np.int64) for end in ("start", "stop"))
        table: Columns = {
            "region": np.arange(first_number, first_number + count),
            "class": records["label"].copy(),
        }
        if names:
            ids = range(max(names) + 2)
            known = np.array([names.get(i, "") for i in ids], object)
            table["name"] = known.take(records["label"], mode="clip")
        table["pixels"] = records["pixels"].astype(np.int64)
        table["volume" if is_volume else "area"] = sizes
        table["equivalent_diameter"] = diameters
        table["unit"] = np.full(count, size.unit, object)
        table["elongation"] = elongations
        places = {"centroid": records["centroid"].T[axes], "bbox_min": start, "bbox_max": stop}
        for kind, values in places.items():
            table |= {f"{kind}_{'zyx'[a]}": v for a, v in zip(axes, values, strict=True)}
        table["touches_edge"] = ((start == 0) | (stop == np.reshape(shape, (-1, 1)))).any(axis=0)
        if has_confidence:
            table["mean_confidence"] = records["confidence"].copy()
        return table | {f"mean_{n}": band for n, band in enumerate(self.means.T.copy(), 1)}
