"""Images larger than memory: fit one model to a sample, then label tile by tile.

`_source` reads windows of any kind of image, `_sample` picks those to learn from, `_tiles` lays
out the tiles and `_labeller` labels one. `_predict` runs them here, and `_dask` anywhere else.
"""

from texseg.tiled._predict import predict
from texseg.tiled._sample import fit

__all__ = ["fit", "predict"]
