"""Adding up each class over the pieces of a slice, into rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from texseg._evidence import Evidence
from texseg._regions import Regions
from texseg.io import PixelSize
from texseg.tiled._legend import Legend
from texseg.tiled._source import Source


@dataclass
class Tally:
    """By class id: the area, the mean of each band, and the number of regions."""

    counted: int = 0  # The pixels that count, with a class or without.
    areas: dict[int, int] = field(default_factory=dict)
    means: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    confidence: float = 0  # The sum over the pixels that have a class.
    regions: dict[int, int] = field(default_factory=dict)
    evidence: Evidence = field(default_factory=Evidence)  # That the slice's labels are wrong.

    @classmethod
    def of_regions(cls, regions: Regions, valid: NDArray[np.bool_]) -> Self:
        """Tally a piece."""
        (classes, means), _ = regions.by_class()
        ids, areas = classes["label"].tolist(), classes["pixels"].tolist()
        counted = valid.size if sum(areas) == valid.size else int(np.count_nonzero(valid))
        confidence = float((regions.records["confidence"] * regions.records["pixels"]).sum())
        return cls(
            counted,
            dict(zip(ids, areas, strict=True)),
            dict(zip(ids, means, strict=True)),
            confidence,
        )

    def add(self, other: Self) -> None:
        """Take in another piece of the same slice."""
        self.counted += other.counted
        self.confidence += other.confidence
        for i, area in other.areas.items():
            self.areas[i] = self.areas.get(i, 0) + area
            mean = self.means.get(i, 0.0)
            self.means[i] = mean + (other.means[i] - mean) * (area / self.areas[i])

    def rows(
        self, source: Source, legend: Legend, size: PixelSize | None, rejects: bool
    ) -> Iterator[dict[str, Any]]:
        """Yield a row for each class, at zero too, and as class 0 for the pixels that got none."""
        areas = {i: self.areas.get(i, 0) for i in legend.classes}
        if (rest := self.counted - sum(areas.values())) or rejects:
            areas[0] = rest
        for i, area in areas.items():
            row: dict[str, Any] = {**source.place, "class": i}
            row |= {"name": legend.names.get(i)} if legend.names else {}
            row |= {"pixels": area, "share": area / max(self.counted, 1)}
            if size and size.depth and source.voxel:
                volume = area * size.depth * size.height * size.width
                row |= {"volume": volume, "volume_unit": f"{size.unit}³"}
            elif size:
                row |= {"area": area * size.height * size.width, "area_unit": f"{size.unit}²"}
            mean = source.scaled(self.means.get(i, np.empty(0)))
            regions = self.regions.get(i, 0) if i else None
            yield row | {"regions": regions, "mean": tuple(mean.tolist())}


def mean_confidence(tallies: Sequence[Tally]) -> float:
    """Average over the pixels that count, of which those without a class have none."""
    return sum(t.confidence for t in tallies) / max(sum(t.counted for t in tallies), 1)
