"""Labelling one piece, a tile or a whole slice, wherever that runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg import _budget
from texseg._context import Progress
from texseg._core import Context
from texseg._evidence import Evidence
from texseg._extraction import extra_bytes
from texseg._inputs import Image
from texseg._machine import allowed_cores
from texseg._model import Model
from texseg._result import Result
from texseg.io._windows import FileArray
from texseg.tiled._blocks import Cost, lay_out
from texseg.tiled._maps import map_bytes
from texseg.tiled._regions import Block
from texseg.tiled._source import Source
from texseg.tiled._table import Tally
from texseg.tiled._tiles import Tile, Tiling, Window

# For a tile, however large the budget. Under Dask, many are in memory at once.
_ENOUGH_BYTES, _ENOUGH_FOR_DASK = 760 * 10**6, 430 * 10**6
_NETWORK_FEATURES, _OTHER_FEATURES = 384, 4  # Guesses, for an extractor that has not yet run.
_BLOCK_FACTOR = 2  # A block may take more, since it takes many slices to repay its margins.


def predict_bytes(model: Model, pixel_bytes: int, maps: Iterable[str]) -> int:
    """Estimate what a model takes for each pixel, with the maps of these names."""
    count = len(model.classes)
    seeded = count if model._has_pixel_classifier else 0
    working = _budget.working_bytes(pixel_bytes, model.bands, model.scale, seeded, marked=False)
    return working + map_bytes(maps, count)


def extractor_bytes(method: Any, classes: int, pixel_bytes: int) -> tuple[int, int]:
    """Estimate what a model's or a segmenter's extractor adds: in all, and for each pixel."""
    if isinstance(method, Model):
        return extra_bytes(method._extractor, method._extra_count, len(method.classes), pixel_bytes)
    function = getattr(method, "extra_features", None)
    count = _NETWORK_FEATURES if hasattr(function, "step") else _OTHER_FEATURES
    return extra_bytes(function, count, classes, pixel_bytes)


class Piece(NamedTuple):
    """All that is kept of a tile or a slice. On a cluster, it is what a worker sends back."""

    core: Window
    maps: dict[str, NDArray[Any]]
    tally: Tally | None
    shown: tuple[NDArray[Any], ...]  # Pixels, mask and labels, if there is to be an overlay.
    evidence: Evidence | None
    block: Block | None = None  # Its regions, beside the tally.


@dataclass(frozen=True)
class Keeper:
    """What is kept of each piece."""

    maps: tuple[str, ...]
    whole: tuple[int, ...] | None = None  # The shape of all pieces, if they are to be tallied.
    shown_step: int | None = None  # Keep every so many pixels, for an overlay.

    def __call__(self, image: Image, result: Result, tile: Tile, threads: int = 1) -> Piece:
        """Cut the margin off a window's result."""
        inner = tile.inner
        maps = {name: getattr(result, name)[inner] for name in self.maps}
        maps["labels"] = labels = np.ascontiguousarray(maps["labels"])
        pixels, valid = image.pixels[inner], result.mask[inner]
        tally, block, shown = None, None, []
        if self.whole:
            if labels.shape == self.whole:
                block = Block(tile.core, result._regions, {})
            else:
                confidence = None if result.confidence is None else result.confidence[inner]
                block = Block.measure(tile.core, pixels, labels, confidence, threads)
            tally = Tally.of_regions(block.regions, valid)
        if step := self.shown_step:
            picks = tuple(slice(-span.start % step, None, step) for span in tile.core)
            shown = [np.ascontiguousarray(array[picks]) for array in (pixels, valid, labels)]
        return Piece(tile.core, maps, tally, tuple(shown), result._evidence, block)


@dataclass(frozen=True)
class Labeller:
    """A model with the keyword arguments of its `predict`, and what to keep of its results."""

    model: Model
    options: Mapping[str, Any]
    keep: Keeper

    @property
    def threads(self) -> int:
        """How many threads a piece takes."""
        return self.options.get("threads") or allowed_cores()

    def plan(
        self, source: Source, memory: int, *, on_dask: bool, held: int = 0, side: int | None = None
    ) -> tuple[Tiling, int]:
        """Fit tiles into a budget of which `held` bytes are taken. Also return the bytes left."""
        # One pixel is enough for the model to refuse the settings, or this kind of image.
        mask = np.zeros((1,) * len(source.shape), bool)
        pixel = np.zeros((*mask.shape, source.bands), source.pixels.dtype)
        self.model.predict(pixel, mask=mask, channel_axis=-1, **self.options)
        if isinstance(source.pixels, FileArray):
            held += 2 * self.threads * source.pixels.piece_bytes
        network, extra = extractor_bytes(self.model, 0, source.pixel_bytes)
        held += network
        free = memory - _budget.PROGRAM_BYTES - held
        min_size = self.options.get("min_size") or self.model.min_size or 1
        enough = _ENOUGH_FOR_DASK if on_dask else _ENOUGH_BYTES
        if source.voxel:
            cost = Cost.of(source, self.model.scale, len(self.model.classes), self.options)
            cost = cost._replace(pixel=cost.pixel + extra)
            cost, room = cost.with_min_size(min_size), min(free, _BLOCK_FACTOR * enough)
            tiling = lay_out(self.model, source, min_size, side, cost, room)
            needed = cost.of_block(tiling.window_shape)
            _budget.require(held + needed, memory, "labelling by blocks")
            return tiling, free - needed
        each = predict_bytes(self.model, source.pixel_bytes, self.options) + extra
        seeded = source.seeds is not None
        each += 2 * len(source.masks) + _budget.SEED_BYTES * seeded
        most = min(free, enough) // each
        tiling = Tiling.for_model(
            self.model,
            source.shape,
            min_size,
            side,
            most,
            seeded=seeded,
            masked=source.may_be_masked,
        )
        _budget.require(held + each * tiling.window_pixels, memory, "labelling by tiles")
        return tiling, free - each * tiling.window_pixels

    def read_and_label(
        self,
        source: Source,
        tile: Tile,
        spare: int = 0,
        progress: Progress | None = None,
        context: Context | None = None,
    ) -> Piece:
        """Label a tile of a source."""
        image = source.read(tile.window, self.threads, spare)
        return self.label(image, source.read_seeds(tile.window), tile, progress, context)

    def label(
        self,
        image: Image,
        seeds: Any,
        tile: Tile,
        progress: Progress | None = None,
        context: Context | None = None,
    ) -> Piece:
        """Label the pixels of a tile's window."""
        options = {**self.options, "seeds": seeds, "progress": progress, "_inner": tile.inner}
        options["_context"] = context
        result = self.model.predict(image.pixels, mask=image.mask, channel_axis=-1, **options)
        return self.keep(image, result, tile, self.threads)
