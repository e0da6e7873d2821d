"""Labelling one tile, wherever that runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg import _budget
from texseg._inputs import Image
from texseg._machine import allowed_cores
from texseg._model import Model
from texseg.io._windows import FileArray
from texseg.tiled._source import Source
from texseg.tiled._tiles import Tile, Tiling

# For a tile, however large the budget. Under Dask, many are in memory at once.
_ENOUGH_BYTES, _ENOUGH_FOR_DASK = 760 * 10**6, 430 * 10**6


class Patch(NamedTuple):
    """A labelled tile, without its margin."""

    image: Image
    labels: NDArray[np.uint16]
    confidence: NDArray[np.float32] | None


@dataclass(frozen=True)
class Labeller:
    """A model, with the keyword arguments of its `predict`."""

    model: Model
    options: Mapping[str, Any]

    @property
    def threads(self) -> int:
        """How many threads a tile takes."""
        return self.options.get("threads") or allowed_cores()

    def plan(
        self, source: Source, memory: int, *, on_dask: bool, held: int = 0, side: int | None = None
    ) -> tuple[Tiling, int]:
        """Fit tiles into a budget of which `held` bytes are taken. Also return the bytes left."""
        # One pixel is enough for the model to refuse the settings, or this kind of image.
        pixel = np.zeros((1, 1, source.bands), source.pixels.dtype)
        self.model.predict(pixel, channel_axis=-1, **self.options)
        if isinstance(source.pixels, FileArray):
            held += 2 * self.threads * source.pixels.piece_bytes
        confidence = self.options.get("confidence", False)
        each = _budget.working_bytes(source.pixel_bytes, self.model.scale, confidence)
        each += 2 * len(source.masks) + 6 * (source.seeds is not None)
        free = memory - _budget.PROGRAM_BYTES - held
        min_size = self.options.get("min_size") or self.model.min_size or 1
        most = min(free, _ENOUGH_FOR_DASK if on_dask else _ENOUGH_BYTES) // each
        tiling = Tiling.for_model(self.model, source.shape, min_size, side, most)
        _budget.require(held + each * tiling.window_pixels, memory, "labelling by tiles")
        return tiling, free - each * tiling.window_pixels

    def read_and_label(self, source: Source, tile: Tile, spare: int = 0) -> Patch:
        """Label a tile of a source. Its seeds keep their ids."""
        patch = self.label(source.read(tile.window, self.threads, spare), tile)
        seeds = source.read_seeds(tile.window)
        if seeds is not None:
            marks = seeds[tile.inner]
            np.copyto(patch.labels, marks, where=(marks > 0) & (patch.labels > 0))
        return patch

    def label(self, image: Image, tile: Tile) -> Patch:
        """Label the pixels of a tile's window, and cut the margin off."""
        result = self.model.predict(image.pixels, mask=image.mask, channel_axis=-1, **self.options)
        inner = tile.inner
        return Patch(
            Image(image.pixels[inner], None if image.mask is None else image.mask[inner]),
            result.labels[inner].copy(),
            None if result.confidence is None else result.confidence[inner],
        )
