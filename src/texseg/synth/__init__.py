"""Generated textures and test images with known classes, after Spann 1985.

A *layout* is an image of class ids from 1. `mosaic` fills it with textures, and it then serves
as the truth. Every random function takes `rng`: a seed or a `numpy.random.Generator`.
"""

from texseg.synth._bandpass import bandpass_texture, resynthesize
from texseg.synth._layouts import (
    blob_layout,
    irregular_boundary,
    sector_layout,
    split_layout,
    voronoi_layout,
)
from texseg.synth._mosaic import gaussian_fields, mosaic
from texseg.synth._spectra import autocorrelation, periodogram, randomize_phase
from texseg.synth._textures import impulse_texture

__all__ = [
    "autocorrelation",
    "bandpass_texture",
    "blob_layout",
    "gaussian_fields",
    "impulse_texture",
    "irregular_boundary",
    "mosaic",
    "periodogram",
    "randomize_phase",
    "resynthesize",
    "sector_layout",
    "split_layout",
    "voronoi_layout",
]
