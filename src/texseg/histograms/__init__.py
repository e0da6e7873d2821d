"""Spectral histograms, and the method built on them.

References
----------
X. Liu, D. Wang and A. Srivastava, Image Segmentation Using Local Spectral Histograms, 2001.
"""

from texseg.histograms._filters import (
    Filter,
    default_filters,
    gabor,
    gradient,
    intensity,
    kernel,
    laplacian,
)
from texseg.histograms._responses import Responses, bin_responses, chi_squared
from texseg.histograms._segmenter import EnergyTerms, HistogramResult, SpectralHistogramSegmenter

__all__ = [
    "EnergyTerms",
    "Filter",
    "HistogramResult",
    "Responses",
    "SpectralHistogramSegmenter",
    "bin_responses",
    "chi_squared",
    "default_filters",
    "gabor",
    "gradient",
    "intensity",
    "kernel",
    "laplacian",
]
