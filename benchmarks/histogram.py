"""The spectral histogram method against its paper's results, and its speed and memory.

python benchmarks/histogram.py accuracy --data FOLDER
python benchmarks/histogram.py animals --data FOLDER
python benchmarks/histogram.py speed --data FOLDER
"""

from functools import partial
from pathlib import Path

import cases
import datasets
import numpy as np
import paper_cases
from PIL import Image
from timing import best_ms, peak_bytes, report, run_part

from texseg import SpectralHistogramSegmenter, histograms, metrics

SEEDS = range(100, 104)  # Constants were chosen on lower seeds, and on the "tuning" textures.
ANIMALS = {
    "leopard": ("bsds134049", (135, 230)),
    "clouded leopard": ("bsds160067", (195, 260)),
    "zebras": ("bsds253027", (165, 110)),
    "zebra": ("bsds130066", (140, 200)),
    "eel": ("bsds164074", (230, 270)),
}


def figure(generator, textures):
    return [case for seed in SEEDS for case in cases.generate(generator, textures, seed)]


def percent_wrong(segmenter, case) -> float:
    """Score two classes, from a point in the middle of each half."""
    side = len(case.truth)
    points = [(side // 2, side // 4), (side // 2, 3 * side // 4)]
    return 100 * np.mean(segmenter.segment(case.image, points=points).labels != case.truth)


def accuracy(data: Path) -> None:
    narrow, default = SpectralHistogramSegmenter(window=15), SpectralHistogramSegmenter()
    errors = [percent_wrong(narrow, case) for case in figure(paper_cases.two_variances, [])]
    report("figure 1: % wrong, worst case", max(errors), at_most=0.5)

    for part in ("held out", "all"):
        textures = datasets.textures(data, "brodatz", part)
        mosaics = figure(paper_cases.even_mosaic, textures)
        right = [default.segment(case.image).n_classes == case.n_classes for case in mosaics]
        report(
            f"figure 2, {part} textures: % with the right count", 100 * np.mean(right), at_least=80
        )
        pairs = figure(paper_cases.curved_pair, textures)
        before, after = (
            np.median([percent_wrong(SpectralHistogramSegmenter(localize=on), c) for c in pairs])
            for on in (False, True)
        )
        report(f"figure 4, {part} textures: median % wrong, localised", after, at_most=1)
        report("    as a share of that without localisation", after / before, at_most=0.5)

    everywhere = SpectralHistogramSegmenter(assign_all=True)
    for part in ("held out", "all"):
        seeded, found = [], []
        for case in datasets.labelled(data, "prague", part):
            labels = everywhere.segment(
                case.image, seeds=datasets.centroid_seeds(case.truth)
            ).labels
            seeded.append(np.mean(labels == case.truth))
            found.append(metrics.accuracy(everywhere.segment(case.image).labels, case.truth))
        report(f"prague, {part}: CO with centroid seeds", 100 * np.mean(seeded), at_least=90)
        report("    CO without seeds", 100 * np.mean(found))


def animals(data: Path) -> None:
    """Figure 3: write each cut-out to out/, with its background dimmed, to be looked at."""
    Path("out").mkdir(exist_ok=True)
    for name, (stem, point) in ANIMALS.items():
        image = datasets.read(data / "animals" / f"{stem}.png")
        inside = SpectralHistogramSegmenter().segment(image, points=[point]).labels > 0
        Image.fromarray(np.where(inside[:, :, None], image, image // 4)).save(f"out/{name}.png")


def speed(data: Path) -> None:
    import baselines
    import cv2

    baselines.use_one_thread()
    colour = list(datasets.labelled(data, "prague", "held out"))[::4]
    mosaics = [datasets.grey(case) for case in colour]
    peer = np.mean(
        [best_ms(partial(baselines.gabor_kmeans, m.image, m.n_classes), 0) for m in mosaics]
    )
    segment = SpectralHistogramSegmenter(threads=1).segment
    ours = np.mean([best_ms(partial(segment, mosaic.image), 0.2) for mosaic in mosaics])
    report("gabor_kmeans, 512 px grey, ms", peer)
    report("histogram method, ms", ours)
    report("    times faster", peer / ours, at_least=4)

    responses = histograms.bin_responses(
        mosaics[0].image, filters=[histograms.intensity()], threads=1
    )
    planes = [(responses.codes[0] == code).astype(np.uint8) for code in range(11)]
    boxes = best_ms(lambda: [cv2.boxFilter(plane, cv2.CV_32F, (29, 29)) for plane in planes], 0.3)
    dense = best_ms(partial(responses.dense, 29), 0.3)
    report("boxFilter of 11 ready-made planes, 29 x 29, ms", boxes)
    report("dense histograms of 11 bins, ms", dense)
    report("    times faster", boxes / dense, at_least=2)
    report("    with a window of 101, ms", best_ms(partial(responses.dense, 101), 0.3))
    report(
        "    filling an array of that size, ms",
        best_ms(partial(np.ones, (512, 512, 11), "f4"), 0.3),
    )

    for name, case in (("grey", mosaics[0]), ("colour", colour[0])):
        image = np.tile(case.image, (4, 4, 1)[: case.image.ndim])
        extra = peak_bytes(partial(segment, image)) / 2048**2 - 2
        report(f"memory at 2048 px, {name}, bytes a pixel", extra, at_most=32)


if __name__ == "__main__":
    run_part(__doc__, accuracy, animals, speed)
