"""The default method's speed beside the peers in the same run, and its memory."""

import argparse
from functools import partial
from pathlib import Path

import baselines
import datasets
import numpy as np
from timing import best_ms, peak_bytes, report

import texseg
from texseg import synth


def time_case(case: datasets.Case) -> list[float]:
    image, seeds = case.image, datasets.strokes(case.truth)
    model = texseg.segment(image, seeds=seeds).model
    runs = [
        lambda: texseg.segment(image, threads=1),
        lambda: model.predict(image, threads=1),
        lambda: texseg.segment(image, seeds=seeds, threads=1),
        lambda: baselines.gabor_kmeans(image, case.n_classes),
    ]
    return [best_ms(run, 0.15) for run in runs]


def small_images(cases: list[datasets.Case]) -> float:
    """Report the ratios at 512 x 512, and return the mean time to segment."""
    segment, predict, seeded, peer = np.mean([time_case(case) for case in cases], axis=0)
    image, seeds = cases[0].image, datasets.strokes(cases[0].truth)
    forest = best_ms(lambda: baselines.fit_forest([image], [seeds])(image))
    report("gabor_kmeans, ms", peer)
    report(f"segment, {segment:.1f} ms: times faster", peer / segment, at_least=5)
    report(f"predict, {predict:.1f} ms: times faster", peer / predict, at_least=10)
    report("forest, ms", forest)
    report(f"segment with strokes, {seeded:.1f} ms: times faster", forest / seeded, at_least=40)
    return segment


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    data = parser.parse_args().data
    baselines.use_one_thread()
    large_image(data, small_images(list(datasets.labelled(data, "prague", "held out"))[::4]))


if __name__ == "__main__":
    main()
