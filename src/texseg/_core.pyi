# The extension is private: the modules beside it check the arguments and document the results.
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg._features import Grid
from texseg._inputs import Image
from texseg.histograms import Filter, SpectralHistogramSegmenter
from texseg.quadtree import QuadtreeSegmenter

type _Codes = NDArray[np.uint8]
type _Labels = NDArray[np.uint16]
type _Floats = NDArray[np.float32]
type _Doubles = NDArray[np.float64]
type _Fields = Mapping[str, Any]

version: str
CORRECTION_REACH: int
SPACING_RATIO: float
FILTER_KINDS: tuple[str, ...]
QUADTREE_FEATURES: tuple[str, ...]

class Context:
    cpu_level: int
    def __init__(
        self, threads: int, cpu_cap: int, progress: Callable[[float], object] | None = None
    ) -> None: ...
    def report_to(self, progress: Callable[[float], object] | None) -> None: ...
    def keep_memory(self, keep: bool) -> None: ...

class Outputs:
    labels: _Labels
    confidence: _Floats | None
    probabilities: _Floats | None
    novelty: _Floats | None
    def __init__(
        self, shape: tuple[int, ...], confidence: bool, probabilities: bool, novelty: bool = False
    ) -> None: ...

class ModelHandle:
    def describe(self) -> dict[str, Any] | None: ...
    def save(self) -> bytes: ...

class Supply:
    def __init__(
        self,
        context: Context,
        fetch: Callable[[int, int], Any],
        recipe: bytes,
        grid: int,
        halo: int,
    ) -> None: ...

class PainterHandle:
    def __init__(self, context: Context, image: Image, fields: dict[str, Any]) -> None: ...
    def update(
        self, context: Context, seeds: _Labels | None, outputs: Outputs
    ) -> ModelHandle | None: ...

class HierarchyHandle:
    def __init__(self, outputs: Outputs, borrowed: object) -> None: ...
    def cut(self, context: Context, n_classes: int, outputs: Outputs) -> ModelHandle: ...

def distinct_places(context: Context, images: list[Image], wanted: int) -> list[list[int]]: ...
def valid_pixels(context: Context, image: Image) -> NDArray[np.bool_]: ...

REGION: np.dtype[np.void]

def measure_regions(
    context: Context,
    first_slice: Image,
    depth: int,
    slice_stride: int,
    labels: _Labels,
    confidence: _Floats | None,
    numbers: NDArray[np.uint32] | None,
) -> tuple[NDArray[np.void], _Doubles]: ...
def region_shapes(regions: NDArray[np.void], z: float, y: float, x: float) -> _Doubles: ...
def connected_regions(context: Context, labels: _Labels) -> tuple[NDArray[np.uint32], int]: ...
def prolate_taps(context: Context, octave: int) -> _Doubles: ...
def prolate_features(context: Context, image: Image, octaves: int) -> _Floats: ...
def cluster(
    context: Context, points: _Doubles, weights: _Doubles | None, window: float
) -> tuple[_Labels, float]: ...
def quadtree_build(context: Context, image: Image, top: int) -> list[_Doubles]: ...
def quadtree_segment(
    context: Context, image: Image, segmenter: QuadtreeSegmenter, keep_levels: bool
) -> tuple[_Labels, _Doubles, list[_Labels] | None, int, float]: ...
def quadtree_refine(
    context: Context, image: Image, segmenter: QuadtreeSegmenter, top_labels: _Labels
) -> _Labels: ...
def default_filters(bands: int) -> list[tuple[str, int, float, float]]: ...
def bin_responses(
    context: Context,
    image: Image,
    filters: Sequence[Filter],
    bins: int,
    given_edges: _Doubles | None,
) -> tuple[_Codes, _Doubles]: ...
def sliding_histograms(
    context: Context, codes: _Codes, bins: int, window: int, stride: int
) -> _Floats: ...
def region_histogram(context: Context, codes: _Codes, bins: int, inside: _Labels) -> _Doubles: ...
def histogram_segment(
    context: Context,
    image: Image,
    seeds: _Labels | None,
    segmenter: SpectralHistogramSegmenter,
    filters: Sequence[Filter],
) -> tuple[
    _Labels, list[dict[str, Any]], _Doubles, _Doubles, tuple[float, float, float, float], int
]: ...
def load_model(context: Context, data: bytes) -> ModelHandle: ...
def with_metadata(
    context: Context,
    model: ModelHandle,
    names: list[bytes],
    colours: list[int],
    spacing: tuple[float, float, float],
    unit: bytes,
) -> ModelHandle: ...
def segment_texture(
    context: Context, image: Image, seeds: _Labels | None, fields: _Fields, outputs: Outputs
) -> ModelHandle | None: ...
def fit_texture(
    context: Context, images: list[Image], seeds: Sequence[_Labels | None], fields: _Fields
) -> ModelHandle: ...
def predict(
    context: Context,
    model: ModelHandle,
    image: Image,
    seeds: _Labels | None,
    fields: _Fields,
    outputs: Outputs,
) -> dict[str, float]: ...
def segment_volume(
    context: Context,
    image: Image,
    seeds: _Labels | None,
    fields: _Fields,
    outputs: Outputs,
    spacing: Sequence[float],
) -> ModelHandle | None: ...
def fit_volumes(
    context: Context,
    images: list[Image],
    seeds: Sequence[_Labels | None],
    fields: _Fields,
    spacing: Sequence[float],
) -> ModelHandle: ...
def predict_volume(
    context: Context,
    model: ModelHandle,
    image: Image,
    seeds: _Labels | None,
    fields: _Fields,
    outputs: Outputs,
    spacing: Sequence[float],
) -> dict[str, float]: ...
def add_evidence(parts: list[dict[str, float]]) -> dict[str, float]: ...
def judge_evidence(evidence: dict[str, float]) -> tuple[int, str]: ...
def extract_features(context: Context, image: Image, fields: _Fields) -> list[dict[str, Any]]: ...
def upsample_grid(context: Context, grid: Grid, valid: NDArray[np.bool_], out: _Floats) -> None: ...
