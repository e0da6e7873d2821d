"""Thesis chapter 6: segmenting by texture, and drawing an image anew from its class means."""

from collections.abc import Iterator
from itertools import islice

import cases
import numpy as np
import paper_cases
import quadtree
from datasets import Case

from experiments.notebook import Notebook, outcome, outlined
from texseg import QuadtreeSegmenter, synth
from texseg.filters import ProlateBank

SIDE = 128
TEXTURE = QuadtreeSegmenter()
BANDPASS = {"6.2": ((1, 1), (4, 1), (1, 2)), "6.3": ((2, 1), (1, 2), (2, 2))}  # Region and octave.
PUBLISHED_ERRORS = (2.2, 1.8, 1.8, 2.3, 2.9, 2.5, 2.5, 2.3)


def mean_and_variance(notebook: Notebook) -> None:
    segmenter = QuadtreeSegmenter(features="mean_variance")
    figure = list(cases.generate(paper_cases.three_fields, [], quadtree.SEED))
    shown = {
        "Three fields": figure[0].image,
        "By grey level": outlined(QuadtreeSegmenter(features="intensity"), figure[0]),
        "By mean and variance": outlined(segmenter, figure[0]),
    }
    notebook.gallery("thesis_6.1", shown)
    published = "Mean and variance together find three fields"
    notebook.claim("Figure 6.1", published, outcome(*quadtree.run(segmenter, figure)))


def bandpass_cases(filters, side: int) -> Iterator[Case]:
    def three_bands(textures, rng):
        layout = synth.sector_layout(side, rng=rng)
        bands = [synth.bandpass_texture(side, r, octave=octave, rng=rng) for r, octave in filters]
        return synth.mosaic(layout, bands), layout

    return cases.generate(three_bands, [], quadtree.SEED)


def resynthesis_error(case: Case, rng: np.random.Generator) -> float:
    """Return how far any mean envelope moves in a resynthesis, over its class's strongest."""
    segmenter = QuadtreeSegmenter(n_classes=case.n_classes)
    first = segmenter.segment(case.image)
    second = segmenter.segment(synth.resynthesize(first, rng=rng))
    old, new = (result.class_features[:, ~ProlateBank().low_pass] for result in (first, second))
    moves = np.abs(old[:, None] - new).max(axis=2).min(axis=1)
    return float((moves / old.max(axis=1)).max())


def bandpass(notebook: Notebook) -> None:
    rng, rows, errors = np.random.default_rng(0), [], []
    for number, filters in BANDPASS.items():
        figure = list(bandpass_cases(filters, SIDE))
        published = "Three band-pass textures are parted"
        notebook.claim(f"Figure {number}", published, outcome(*quadtree.run(TEXTURE, figure)))
        errors += [resynthesis_error(case, rng) for case in islice(bandpass_cases(filters, 512), 6)]
        rows.append(
            {
                f"Figure {number}": figure[0].image,
                "Segmented": outlined(TEXTURE, figure[0]),
                "Resynthesised": synth.resynthesize(TEXTURE.segment(figure[0].image), rng=rng),
            }
        )
    notebook.gallery("thesis_6.2_to_6.5", *rows)
    notebook.claim(
        "Figures 6.4, 6.5",
        "The class means are enough to rebuild those images",
        f"At 512 px with the count given, the worst envelope is off by {np.median(errors):.0%} "
        "of its class's strongest",
    )


def error_table(notebook: Notebook) -> None:
    shown = {}
    for name, published in zip(paper_cases.FIGURE_6_14, PUBLISHED_ERRORS, strict=True):
        if "/" in name and notebook.data is None:
            measured = "Needs `--data`"
        else:
            figure = list(paper_cases.figure_6_14(notebook.data, name, quadtree.SEED, shrink=2))
            measured = outcome(*quadtree.run(TEXTURE, figure))
            shown[name] = outlined(TEXTURE, figure[0])
        notebook.claim(f"Figure 6.14, {name}", f"{published} errors per boundary point", measured)
    items = list(shown.items())
    notebook.gallery(
        "thesis_6.6_to_6.13", *(dict(items[n : n + 4]) for n in range(0, len(items), 4))
    )


def run(notebook: Notebook) -> None:
    mean_and_variance(notebook)
    bandpass(notebook)
    error_table(notebook)
