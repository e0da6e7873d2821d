"""Joining the regions of tiles, or of a volume's blocks, across their seams.

A region that reaches no seam is complete, and is only counted or goes to a scratch file. Memory
holds the others, and the faces of the blocks that still wait for a neighbour.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array, csgraph

from texseg._context import new_context
from texseg._regions import Regions

_SORTED_PIXELS = 2**21  # The regions that start within so many pixels are sorted together.

type Box = tuple[slice, ...]
type Faces = dict[tuple[int, int], NDArray[Any]]  # By axis, and 0 or -1 along it.


class Block(NamedTuple):
    """The regions of a part of the labels, placed in the whole, and their numbers on its faces."""

    box: Box
    regions: Regions
    faces: Faces

    @classmethod
    def measure(
        cls, box: Box, pixels: NDArray[Any], labels: NDArray[Any], confidence: Any, threads: int
    ) -> Self:
        """Measure the labels that lie at `box`."""
        numbers = np.empty(labels.shape, np.uint32)
        regions = Regions.measure(new_context(threads), pixels, labels, confidence, numbers)
        corner = np.array([0, *(span.start for span in box)][-3:], np.uint32)
        for field in ("first", "start", "stop", "centroid"):
            regions.records[field] += corner
        sides = product(range(labels.ndim), (0, -1))
        return cls(box, regions, {(axis, at): numbers.take([at], axis) for axis, at in sides})


@dataclass
class _Waiting:
    box: Box
    faces: Faces  # Of indices among the regions on seams, from 1.
    missing: int  # The pixels around it that no block has covered yet.


class Stitcher:
    """Takes the blocks of an image or a volume in any order.

    With a `spool`, a binary file that it may write over, it also keeps the regions for `in_order`.
    """

    def __init__(self, shape: Sequence[int], spool: IO[bytes] | None = None) -> None:
        self._shape, self._spool = tuple(shape), spool
        if spool:
            spool.seek(0)
        self._counts = Counter[int]()
        self._waiting: list[_Waiting] = []
        self._cut: list[Regions] = []  # Those on seams.
        self._cut_labels = np.zeros(1, np.uint16)
        self._links: list[NDArray[np.int64]] = []
        self._stored: dict[int, list[int]] = defaultdict(list)  # Offsets in the spool, by strip.

    def add(self, block: Block) -> None:
        """Take in a block."""
        box, regions, faces = block
        faces = {
            (axis, at): face
            for (axis, at), face in faces.items()
            if (box[axis].stop < self._shape[axis] if at else box[axis].start)
        }
        is_cut = np.zeros(len(regions.records) + 1, bool)
        for face in faces.values():
            is_cut[face] = True
        is_cut[0] = False
        self._keep(regions.picked(~is_cut[1:]))
        if not faces:
            return
        indices = (is_cut.cumsum() + (len(self._cut_labels) - 1)) * is_cut
        self._cut.append(regions.picked(is_cut[1:]))
        self._cut_labels = np.append(self._cut_labels, self._cut[-1].records["label"])
        around = _shared(_grown(box), tuple(slice(0, n) for n in self._shape)) - _shared(box, box)
        new = _Waiting(box, {side: indices[face] for side, face in faces.items()}, around)
        for old in self._waiting:
            if touching := _shared(_grown(box), old.box):
                new.missing -= touching
                old.missing -= _shared(_grown(old.box), box)
                self._link(old, new)
        self._waiting = [waiting for waiting in (*self._waiting, new) if waiting.missing]

    def finish(self) -> dict[int, int]:
        """Join what the seams cut, and return the number of regions of each class."""
        if (count := len(self._cut_labels) - 1) > 0:
            links = np.hstack([np.empty((2, 0), int), *self._links]) - 1
            graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
            groups = csgraph.connected_components(graph, directed=False)[1]
            self._keep(Regions.joined(self._cut).merged(groups))
        return dict(self._counts)

    def in_order(self) -> Iterator[Regions]:
        """Yield all regions, some at a time, in the order of their first pixels."""
        for _, offsets in sorted(self._stored.items()):
            regions = Regions.joined([self._load(offset) for offset in offsets])
            yield regions.picked(self._firsts(regions).argsort())

    def _link(self, a: _Waiting, b: _Waiting) -> None:
        """Pair the regions of one class that touch across the seam of two blocks."""
        spans = list(zip(a.box, b.box, strict=True))
        axis = next(n for n, (p, q) in enumerate(spans) if p.stop == q.start or q.stop == p.start)
        at = -1 if a.box[axis].stop == b.box[axis].start else 0
        cuts = [
            [(slice(None), slice(None))] if n == axis else [_paired(p, q, d) for d in (-1, 0, 1)]
            for n, (p, q) in enumerate(spans)
        ]
        for cut in product(*cuts):
            in_a, in_b = zip(*cut, strict=True)
            pairs = np.stack([a.faces[axis, at][in_a], b.faces[axis, ~at][in_b]]).reshape(2, -1)
            pairs = pairs[:, np.diff(pairs, prepend=0).any(axis=0)]  # Long runs repeat a pair.
            first, second = self._cut_labels[pairs]
            self._links.append(pairs[:, (first == second) & (first != 0)])

    def _keep(self, regions: Regions) -> None:
        ids, counts = np.unique(regions.records["label"], return_counts=True)
        self._counts.update(dict(zip(ids.tolist(), counts.tolist(), strict=True)))
        if self._spool is None or not len(ids):
            return
        strips = self._firsts(regions) // max(_SORTED_PIXELS, 64 * self._shape[-1])
        order = strips.argsort()
        for which in np.split(order, np.flatnonzero(np.diff(strips[order])) + 1):
            self._stored[int(strips[which[0]])].append(self._spool.tell())
            for array in regions.picked(which):
                np.save(self._spool, array)

    def _load(self, offset: int) -> Regions:
        assert self._spool
        self._spool.seek(offset)
        return Regions(np.load(self._spool), np.load(self._spool))

    def _firsts(self, regions: Regions) -> NDArray[np.intp]:
        places = regions.records["first"].T[-len(self._shape) :]
        return np.asarray(np.ravel_multi_index(tuple(places), self._shape))


def _grown(box: Box) -> Box:
    return tuple(slice(span.start - 1, span.stop + 1) for span in box)


def _shared(a: Box, b: Box) -> int:
    """Count the pixels that are in both boxes."""
    spans = zip(a, b, strict=True)
    return math.prod(max(min(p.stop, q.stop) - max(p.start, q.start), 0) for p, q in spans)


def _paired(p: slice, q: slice, shift: int) -> tuple[slice, slice]:
    """Return where, within each span, a place of the first is `shift` past one of the second."""
    start = max(p.start, q.start + shift)
    stop = max(min(p.stop, q.stop + shift), start)
    other = q.start + shift
    return slice(start - p.start, stop - p.start), slice(start - other, stop - other)
