"""The default method's speed beside the peers in the same run, and its memory."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import baselines
import datasets
import numpy as np
import scribbles
from timing import best_ms, peak_bytes, report

import texseg
from texseg import synth

# Those whose images are 512 x 512.
RGB_FIELDS = ("ovary", "mvtec_tile", "dubai")
GREY_FIELDS = ("superalloy", "ebc", "sandstone", "em_vnc")


def least_ms(runs: list[Callable[[], object]]) -> list[float]:
    """Time the runs by turns, so that a spell of a busy host does not fall on one of them alone."""
    return list(np.min([[best_ms(run, 0.1, 1) for run in runs] for _ in range(3)], axis=0))


def without_seeds(cases: list[datasets.Case]) -> float:
    """Report the ratios at 512 x 512, and return the mean time to segment."""

    def times(case: datasets.Case) -> list[float]:
        result = texseg.segment(case.image, threads=1)
        model = result.model
        runs = [
            lambda: texseg.segment(case.image, threads=1),
            lambda: texseg.segment(case.image, threads=2),
            lambda: result.with_classes(result.n_classes - 1),
            lambda: result.with_classes(result.n_classes + 1),
            lambda: model.predict(case.image, threads=1),
            lambda: baselines.gabor_kmeans(case.image, case.n_classes),
        ]
        return least_ms(runs)

    segment, on_two, fewer, more, predict, peer = np.mean([times(case) for case in cases], axis=0)
    report("gabor_kmeans, ms", peer)
    report(f"segment, {segment:.1f} ms: times faster", peer / segment, at_least=15)
    report("segment: two threads over one", segment / on_two, at_least=1.5)
    report("with_classes, one fewer: share of segment", fewer / segment, at_most=1 / 3)
    report("with_classes, one more: share of segment", more / segment, at_most=1 / 3)
    report(f"predict by its model, {predict:.1f} ms: times faster", peer / predict, at_least=10)
    return segment


def with_seeds(name: str, cases: list[tuple[np.ndarray, np.ndarray]]) -> None:
    def times(image: np.ndarray, seeds: np.ndarray) -> list[float]:
        segmenter, painter = texseg.TextureSegmenter(threads=1), texseg.Painter(image, threads=1)
        model, forest = segmenter.fit(image, seeds=seeds), baselines.fit_forest([image], [seeds])
        ours = [
            lambda: segmenter.segment(image, seeds=seeds),
            lambda: painter.update(seeds),
            lambda: model.predict(image, threads=1),
            lambda: segmenter.fit(image, seeds=seeds),
        ]
        peers = [lambda: baselines.fit_forest([image], [seeds]), lambda: forest(image)]
        return least_ms(ours + peers)

    segment, update, predict, fit, peer_fit, peer_predict = np.mean(
        [times(*case) for case in cases], axis=0
    )
    peer = peer_fit + peer_predict
    report(f"{name}: the forest's fit, ms", peer_fit)
    report(f"{name}: the forest's predict, ms", peer_predict)
    report(
        f"{name}: segment, {segment:.1f} ms: times faster than both", peer / segment, at_least=35
    )
    report(f"{name}: Painter.update, {update:.1f} ms: the same", peer / update, at_least=30)
    report(f"{name}: predict, {predict:.1f} ms: times faster", peer_predict / predict, at_least=40)
    report(f"{name}: fit, {fit:.0f} ms: times faster", peer_fit / fit)


def large_image(data: Path, small_ms: float) -> None:
    layout = synth.voronoi_layout(4096, 8, spread=30, rng=0)
    image = synth.mosaic(layout, datasets.textures(data, "vistex")[:8])
    one, two = (best_ms(partial(texseg.segment, image, threads=count), 4) for count in (1, 2))
    report(
        f"4096 x 4096, {one:.0f} ms: time a pixel over that at 512", one / 64 / small_ms, at_most=1
    )
    report("4096 x 4096: two threads over one", one / two, at_least=1.6)
    extra = peak_bytes(partial(texseg.segment, image)) / layout.size - 2
    report("4096 x 4096: bytes a pixel above input and output", extra, at_most=16)
    seeds = datasets.strokes(layout.astype(np.uint8))
    seeded = peak_bytes(partial(texseg.segment, image, seeds=seeds))
    report("4096 x 4096: MB to segment with strokes", seeded / 1e6, at_most=1000)
    painted = peak_bytes(lambda: texseg.Painter(image).update(seeds))
    report("4096 x 4096: MB for a Painter and an update", painted / 1e6, at_most=2000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    data = parser.parse_args().data
    baselines.use_one_thread()
    warnings.simplefilter("ignore", texseg.UnfamiliarImageWarning)
    mosaics = list(datasets.labelled(data, "prague", "held out"))[::4]
    small_ms = without_seeds(mosaics)
    with_seeds("RGB mosaics", [(case.image, datasets.strokes(case.truth)) for case in mosaics])
    for name, fields in [("RGB fields", RGB_FIELDS), ("Grey fields", GREY_FIELDS)]:
        cases = [scribbles.field(data, field)[0] for field in fields]
        with_seeds(name, [(case.image, case.seeds) for case in cases])
    large_image(data, small_ms)


if __name__ == "__main__":
    main()
