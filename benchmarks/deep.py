"""What DINOv2's features add to the default method, and what they cost."""

import argparse
import time
import warnings
from pathlib import Path

import novelty
import numpy as np
import scribbles
import unaided
from fields import print_row

import texseg
from texseg import synth
from texseg.deep import Dino

FIELDS = scribbles.TUNING_FIELDS + scribbles.HELD_OUT_FIELDS


def print_table(heading: str, rows: dict[str, np.ndarray]) -> None:
    """Print each field's figures[method][score], with the methods side by side."""
    print(f"| Without / with | {heading} |\n|---|---|---|")
    for name, figures in (rows | {"**Mean**": np.mean([*rows.values()], axis=0)}).items():
        print_row(name, figures)


def stroke_scores(cases: list[scribbles.Marked], segmenter: texseg.TextureSegmenter) -> list[float]:
    def segment(image: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return segmenter.segment(image, seeds=seeds).labels

    def fit(images: list[np.ndarray], seeds: list[np.ndarray]) -> scribbles.Predictor:
        model = segmenter.fit(images, seeds=seeds)
        return lambda image: model.predict(image).labels

    return [scribbles.on_marked_images(cases, segment), scribbles.on_other_images(cases, fit)]


def report_strokes(data: Path, dino: Dino, rng: int) -> None:
    segmenters = [texseg.TextureSegmenter(extra_features=extra) for extra in (None, dino)]
    rows = {}
    for name in FIELDS:
        cases = scribbles.field(data, name, rng=rng)
        rows[name] = np.array([stroke_scores(cases, segmenter) for segmenter in segmenters])
    print_table("Marked image | Other images", rows)


def report_unaided(data: Path, dino: Dino) -> None:
    rows = {
        name: np.array([unaided.field_scores(data, name, 4, extra) for extra in (None, dino)])
        for name in FIELDS
    }
    print_table("Count given | Not given", rows)


def report_inspection(data: Path, dino: Dino) -> None:
    print("| Set | Pixel AUROC | Defective, over 1 | Good, over 1 |\n|---|---|---|---|")
    for inspect in (novelty.mvtec_tile, novelty.magnetic_tile):
        for suffix, extra in (("", None), (", with DINOv2", dino)):
            found = inspect(data, texseg.TextureSegmenter(extra_features=extra))
            print(f"| {inspect.__name__}{suffix} | {found} |")


def report_time(dino: Dino) -> None:
    """Time the network on new images, and then whole calls that are handed its features."""
    layout = synth.voronoi_layout(512, 3, rng=0)
    seeds = scribbles.scribble(layout)
    times: dict[str, list[float]] = {"the network": [], "segment": [], "fit": [], "predict": []}
    segmenter = texseg.TextureSegmenter(extra_features=dino)
    for rng in range(6):
        image = synth.gaussian_fields(layout, [100, 120, 140], [40, 20, 30], rng=rng)
        image = image.clip(0, 255).astype(np.uint8)
        moments = [time.perf_counter()]
        dino(image)  # It keeps the latest windows, so the calls below do not run it again.
        moments.append(time.perf_counter())
        segmenter.segment(image, seeds=seeds)
        moments.append(time.perf_counter())
        model = segmenter.fit(image, seeds=seeds)
        moments.append(time.perf_counter())
        model.predict(image)
        for name, seconds in zip(times, np.diff([*moments, time.perf_counter()]), strict=True):
            times[name].append(seconds)
    print("| 512 x 512 | Seconds | Of the network's time |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {min(seconds):.3f} | {min(seconds) / min(times['the network']):.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", choices=["strokes", "unaided", "inspection", "time"])
    parser.add_argument("--seed", type=int, default=0, help="of the strokes")
    parser.add_argument("--weights", help="a hub name or a folder, in place of the default")
    options = parser.parse_args()
    warnings.simplefilter("ignore", texseg.UnfamiliarImageWarning)
    dino = Dino(options.weights) if options.weights else Dino()
    for name, report in {
        "strokes": lambda: report_strokes(options.data, dino, options.seed),
        "unaided": lambda: report_unaided(options.data, dino),
        "inspection": lambda: report_inspection(options.data, dino),
        "time": lambda: report_time(dino),
    }.items():
        if options.only in (None, name):
            report()
            print(flush=True)


if __name__ == "__main__":
    main()
