"""The best smoothing level (3.5.2) and the dimension curve (5.3.2.1)."""

import numpy as np

from experiments import theory
from experiments.notebook import Notebook, listed
from texseg import quadtree, synth

RADII = (8, 16, 32)


def measured_gain(radius: int, rng: np.random.Generator, height: int = 7) -> np.ndarray:
    """Return the mean contrast of the nodes that touch a disc, over their noise, at each level."""
    noise = [level.std() for level in quadtree.build(rng.standard_normal((2048, 2048)), height)]
    contrasts = []
    for centre in rng.uniform(64, 192, (24, 2)):
        disc = synth.blob_layout(256, [centre], radius) == 2
        contrasts.append([level[level > 0].mean() for level in quadtree.build(disc, height)])
    return np.mean(contrasts, axis=0) / noise


def smoothing_level(notebook: Notebook) -> None:
    rng, best = np.random.default_rng(0), []
    with notebook.figure("thesis_3.5.2", inches=6) as (panel,):
        for radius in RADII:
            gain = measured_gain(radius, rng)
            levels = np.arange(len(gain))
            (line,) = panel.plot(levels, gain, "o-", label=f"radius {radius}")
            panel.plot(levels, theory.smoothing_gain(levels, radius), "--", color=line.get_color())
            best.append(gain.argmax())
        panel.set(xlabel="Level", ylabel="Gain in ρ")
        panel.legend(title="Measured, and theory dashed")
    notebook.claim(
        "3.5.2",
        f"Discs of radius {listed(RADII, 'd')} stand out most at levels "
        f"{listed(map(theory.best_level, RADII), 'd')} (equation 3.20)",
        f"At levels {listed(best, 'd')}",
    )


def dimension_curve(notebook: Notebook) -> None:
    dimensions = np.arange(1, 15)
    first, second = np.random.default_rng(0).standard_normal((2, 100_000, len(dimensions)))
    distances = np.sqrt(np.cumsum((first - second) ** 2, axis=1))
    gaps = []
    with notebook.figure("thesis_5.4", inches=6) as (panel,):
        for window in (0.5, 1, 1.5, 2):
            predicted = theory.chance_apart(window, dimensions)
            measured = (distances > window).mean(axis=0)
            (line,) = panel.plot(dimensions, predicted, label=f"s = {window}")
            panel.plot(dimensions, measured, "o", color=line.get_color())
            gaps.append(np.abs(measured - predicted).max())
        panel.set(xlabel="Dimensions, N", ylabel="P(s, N)")
        panel.legend(title="Theory, and simulation as dots")
    notebook.claim(
        "Figure 5.4",
        "In many dimensions, a small window holds no neighbour",
        f"P(2, 14) = {theory.chance_apart(2, 14):.4f}; simulation agrees to {max(gaps):.3f}",
    )


def run(notebook: Notebook) -> None:
    smoothing_level(notebook)
    dimension_curve(notebook)
