"""Thesis chapter 2: impulse-noise textures, and what phase randomisation keeps of a texture."""

import numpy as np
from scipy import stats
from skimage import data as samples

from experiments.notebook import Notebook, listed
from texseg import synth

SIDE = 128
GRAINS = {
    "round, fine": {"width": 3, "rate": 0.3},
    "round, coarse": {"width": 10, "rate": 0.02},
    "long, 30°": {"width": 4, "eccentricity": 4, "direction": 30},
    "long, fine, 90°": {"width": 2.5, "eccentricity": 3, "direction": 90, "rate": 0.3},
}
RATES = (0.002, 0.01, 0.05, 0.25)


def structure(image: np.ndarray) -> float:
    """Return the excess kurtosis of neighbours' differences: 0 for noise, high for edges."""
    return float(np.mean([stats.kurtosis(np.diff(image / 1.0, axis=a), None) for a in (0, 1)]))


def run(notebook: Notebook) -> None:
    rng = np.random.default_rng(0)
    synthetic = {n: synth.impulse_texture(SIDE, **grain, rng=rng) for n, grain in GRAINS.items()}
    by_rate = {
        f"rate {rate}": synth.impulse_texture(SIDE, rate=rate, width=7, rng=rng) for rate in RATES
    }
    natural = {name: getattr(samples, name)()[:256, :256] for name in ("grass", "gravel", "brick")}

    def twins(images: dict, distribution: str = "uniform") -> dict:
        return {
            f"{name}, {distribution} phase": synth.randomize_phase(
                image, distribution=distribution, rng=rng
            )
            for name, image in images.items()
        }

    uniform, two_point, from_natural = (
        twins(synthetic),
        twins(synthetic, "two-point"),
        twins(natural),
    )
    notebook.gallery("thesis_2.2_2.5_2.7", synthetic, uniform, two_point)
    notebook.gallery("thesis_2.3", by_rate)
    notebook.gallery("thesis_2.4_2.6", natural, from_natural)

    def structures(images: dict) -> str:
        return listed(map(structure, images.values()), "z.1f")

    notebook.claim(
        "Figure 2.3",
        "Grains merge into an incoherent texture as their rate rises",
        f"Structure {structures(by_rate)} at rates {listed(RATES, 'g')}",
    )
    notebook.claim(
        "Figure 2.5",
        "Synthetic textures look alike after phase randomisation, fine ones most",
        f"Structure {structures(synthetic)} becomes {structures(uniform)}; the second is coarse",
    )
    notebook.claim(
        "Figure 2.6",
        "So do grass and water, but not a texture with local structure",
        f"Grass, gravel and brick: {structures(natural)} becomes {structures(from_natural)}",
    )
    notebook.claim(
        "Figure 2.7",
        "The two-point distribution makes no difference",
        f"Structure {structures(two_point)}",
    )
