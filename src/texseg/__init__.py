"""Split an image into regions of like texture."""

from importlib import import_module
from types import ModuleType

from texseg._core import version as __version__
from texseg._embedding import get_include, get_library_dir
from texseg._evidence import UnfamiliarImageWarning
from texseg._features import Features, extract_features
from texseg._model import Model, load_model
from texseg._painter import Painter
from texseg._result import ClassSummary, Result, VolumeSummary
from texseg._segment import segment
from texseg._texture import TextureSegmenter
from texseg.histograms import SpectralHistogramSegmenter
from texseg.quadtree import QuadtreeSegmenter

__all__ = [
    "ClassSummary",
    "Features",
    "Model",
    "Painter",
    "QuadtreeSegmenter",
    "Result",
    "SpectralHistogramSegmenter",
    "TextureSegmenter",
    "UnfamiliarImageWarning",
    "VolumeSummary",
    "__version__",
    "extract_features",
    "get_include",
    "get_library_dir",
    "load_model",
    "segment",
]

# Loaded on first use, so that `import texseg` needs NumPy alone.
_SUBMODULES = (
    "cluster",
    "deep",
    "filters",
    "io",
    "metrics",
    "painting",
    "pictures",
    "plot",
    "synth",
    "tiled",
)


def __getattr__(name: str) -> ModuleType:
    if name in _SUBMODULES:
        return import_module(f"texseg.{name}")
    raise AttributeError(f"module 'texseg' has no attribute {name!r}")
