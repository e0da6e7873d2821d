"""Images and paints for the tests of painting, with a viewer and without."""

import numpy as np
from scenes import mosaic

RED, GREEN, BLUE, DARK_RED = (237, 28, 36), (34, 177, 76), (63, 72, 204), (118, 14, 18)


def halves(shape=(128, 160), rng=0):
    """Return an image whose left half is one texture and whose right half another, and its ids."""
    layout = np.broadcast_to(1 + (np.arange(shape[1]) >= shape[1] // 2), shape)
    return mosaic(layout, rng), layout


class Watched:
    """A read-only array of any size that repeats a tile, and counts the pixels that are read."""

    def __init__(self, tile, shape):
        self.tile, self.shape, self.dtype, self.read = tile, shape, tile.dtype, 0
        self.ndim, self.size = len(shape), int(np.prod(shape))

    def __getitem__(self, key):
        spans = zip(self.shape, key, self.tile.shape, strict=True)
        values = self.tile[np.ix_(*(np.array(range(n)[s], int) % m for n, s, m in spans))]
        self.read += values.size
        return values
