"""Files, stacks and images larger than memory: one model labels them piece by piece.

`_files` opens what is named by a path, and `_source` reads slices and windows of any image.
`_sample` and `_slabs` pick the `_examples` to learn from, for `_fit`. `_tiles` lays out the pieces,
`_labeller` labels one, here or through `_dask`, and `_outputs` stores its `_maps`. `_predict` and
`_segment` run them.
"""

from texseg.tiled._segment import Segmentation, segment
lazy from texseg.tiled._fit import fit
lazy from texseg.tiled._predict import predict

__all__ = ["Segmentation", "fit", "predict", "segment"]
