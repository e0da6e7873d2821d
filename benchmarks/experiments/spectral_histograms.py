"""Figures 1 to 4 of Liu, Wang and Srivastava."""

from dataclasses import replace

import datasets
import histogram
import numpy as np
import paper_cases
from skimage import data as samples

from experiments.notebook import Notebook
from texseg import SpectralHistogramSegmenter, metrics, pictures, synth

DEFAULT = SpectralHistogramSegmenter()
# The settings under the paper's figures.
FIGURE_1 = SpectralHistogramSegmenter(window=15, smoothness=0.2, growth=3)
FIGURE_2 = SpectralHistogramSegmenter(seed_window=43, smoothness=0.4, growth=5, seed_threshold=0.2)


def two_seeds(segmenter, case: datasets.Case) -> np.ndarray:
    """Draw the result from a point in the middle of each half."""
    side = len(case.truth)
    result = segmenter.segment(
        case.image, points=[(side // 2, side // 4), (side // 2, side * 3 // 4)]
    )
    return pictures.overlay(case.image, result)


def two_variances(notebook: Notebook) -> None:
    figure, measured, shown = histogram.figure(paper_cases.two_variances, []), [], {}
    for name, segmenter in (
        ("the paper's settings", FIGURE_1),
        ("ours", replace(DEFAULT, window=15)),
    ):
        errors = [histogram.percent_wrong(segmenter, case) for case in figure]
        measured.append(f"{np.median(errors):.2f}% wrong, at worst {max(errors):.2f}%, with {name}")
        shown[name.capitalize()] = two_seeds(segmenter, figure[0])
    notebook.gallery("liu_1", {"Two variances": figure[0].image, **shown})
    notebook.claim(
        "Liu, figure 1", "Two variances, two points: no wrong pixel", "; ".join(measured)
    )


def automatic_seeds(notebook: Notebook, textures: list[np.ndarray]) -> None:
    figure, measured, rows = histogram.figure(paper_cases.even_mosaic, textures), [], []
    for name, segmenter in (("the paper's settings", FIGURE_2), ("ours", DEFAULT)):
        runs = [(case, segmenter.segment(case.image)) for case in figure]
        right = np.mean([result.n_classes == case.n_classes for case, result in runs])
        accuracy = np.median([metrics.accuracy(result, case.truth) for case, result in runs])
        measured.append(
            f"right count in {right:.0%} and {accuracy:.1%} of pixels right with {name}"
        )
        rows.append({f"Mosaic {n + 1}, {name}": with_seeds(*runs[n]) for n in range(4)})
    notebook.gallery("liu_2", *rows)
    published = "Automatic seeds find every texture"
    notebook.claim("Liu, figure 2", published, "; ".join(measured).capitalize())


def with_seeds(case: datasets.Case, result) -> np.ndarray:
    picture = pictures.overlay(case.image, result)
    for row, column in result.seed_points:
        picture[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = (255, 0, 0)
    return picture


def one_seed(notebook: Notebook) -> None:
    rng, overlaps, shown = np.random.default_rng(0), [], {}
    for texture in ("grass", "gravel"):
        for scene in ("camera", "coffee", "cat"):
            photograph = pictures.to_rgb(getattr(samples, scene)())[..., 1]
            centre = np.array(photograph.shape) // 2
            layout = synth.blob_layout(photograph.shape, [centre], 90, spread=8, rng=rng)
            image = synth.mosaic(layout, [photograph, getattr(samples, texture)()])
            result = DEFAULT.segment(image, points=[centre])
            found, wanted = result.labels > 0, layout == 2
            overlaps.append(np.sum(found & wanted) / np.sum(found | wanted))
            shown[f"{texture} on {scene}"] = pictures.dim_background(image, result, keep=1)
    animals = {}
    for name, (stem, point) in histogram.ANIMALS.items() if notebook.data else ():
        image = datasets.read(notebook.data / "animals" / f"{stem}.png")
        animals[name] = pictures.dim_background(
            image, DEFAULT.segment(image, points=[point]), keep=1
        )
    notebook.gallery("liu_3", *filter(None, (shown, animals)))
    notebook.claim(
        "Liu, figure 3",
        "One seed cuts an animal out of a photograph",
        f"A patch of texture set into six photographs: intersection over union "
        f"{np.median(overlaps):.2f}, at worst {min(overlaps):.2f}",
    )


def localisation(notebook: Notebook, textures: list[np.ndarray]) -> None:
    figure = histogram.figure(paper_cases.curved_pair, textures)
    segmenters = {"Not localised": replace(DEFAULT, localize=False), "Localised": DEFAULT}
    before, after = (
        np.median([histogram.percent_wrong(segmenter, case) for case in figure])
        for segmenter in segmenters.values()
    )
    notebook.gallery("liu_4", {name: two_seeds(s, figure[0]) for name, s in segmenters.items()})
    published = "Localising boundaries takes the error from 6.55% to 0.95%"
    notebook.claim("Liu, figure 4", published, f"From {before:.2f}% to {after:.2f}%")


def run(notebook: Notebook) -> None:
    if notebook.data:
        textures = datasets.textures(notebook.data, "brodatz", "held out")
    else:
        grains = [synth.impulse_texture(512, eccentricity=e, rng=e).clip(0, 255) for e in (1, 4)]
        textures = [samples.grass(), samples.gravel(), samples.brick(), *grains]
    two_variances(notebook)
    automatic_seeds(notebook, textures)
    one_seed(notebook)
    localisation(notebook, textures)
