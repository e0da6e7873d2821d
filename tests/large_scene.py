"""A mosaic of several tiles, with a model and the labels that it gives the whole.

It is large enough for the smallest tiles to include one whose margin is cut on all four sides.
"""

import numpy as np
from scenes import fitted_model, texture

from texseg import synth

_COARSE = synth.voronoi_layout((375, 440), 3, n_regions=16, spread=3, rng=0)
LAYOUT = _COARSE.repeat(4, 0).repeat(4, 1)[:, :-3]
IMAGE = synth.mosaic(LAYOUT, [np.tile(texture(k, 400), (4, 5)) for k in range(3)])
MASK = np.tile(synth.impulse_texture(700, width=60, rng=0) > 100, (3, 3))[:1500, :1757]

MODEL = fitted_model()
WHOLE_LABELS = MODEL.predict(IMAGE).labels
MASKED_LABELS = MODEL.predict(IMAGE, mask=MASK).labels
