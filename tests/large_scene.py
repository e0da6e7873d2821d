"""A mosaic of several tiles, with a model and the labels that it gives the whole."""

import numpy as np
from scenes import IMAGE as SMALL_IMAGE
from scenes import LAYOUT as SMALL_LAYOUT
from scenes import texture

import texseg
from texseg import synth

_COARSE = synth.voronoi_layout((275, 340), 3, n_regions=12, spread=3, rng=0)
LAYOUT = _COARSE.repeat(4, 0).repeat(4, 1)[:, :-3]
IMAGE = synth.mosaic(LAYOUT, [np.tile(texture(k, 400), (3, 4)) for k in range(3)])
MASK = np.tile(synth.impulse_texture(700, width=60, rng=0) > 100, (2, 2))[:1100, :1357]

MODEL = texseg.TextureSegmenter().fit(SMALL_IMAGE, seeds=SMALL_LAYOUT)
WHOLE_LABELS = MODEL.predict(IMAGE).labels
MASKED_LABELS = MODEL.predict(IMAGE, mask=MASK).labels
