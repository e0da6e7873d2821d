"""The time a pixel on adverse images, as a multiple of that on an ordinary mosaic.

python benchmarks/adverse.py [METHOD ...]
"""

import argparse
from functools import partial

import numpy as np
from timing import best_ms, report

import texseg
from texseg import synth

SHAPE = (512, 512)
METHODS = {
    "default": texseg.TextureSegmenter(threads=1),
    "histogram": texseg.SpectralHistogramSegmenter(threads=1),
    **{
        features: texseg.QuadtreeSegmenter(features=features, threads=1)
        for features in ("texture", "mean_variance", "intensity")
    },
}


def ordinary() -> np.ndarray:
    layout = synth.voronoi_layout(SHAPE, 4, spread=3, rng=0)
    textures = [
        synth.impulse_texture(SHAPE, eccentricity=4, direction=45 * k, mean=80 + 30 * k, rng=k)
        for k in range(4)
    ]
    return synth.mosaic(layout, textures).clip(0, 255).astype(np.uint8)


def adverse(usual: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
    """Return images and their masks."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices(SHAPE)
    line = rng.integers(0, 256, (1, 100_000), np.uint8)
    return {
        "noise": (rng.integers(0, 256, SHAPE, np.uint8), None),
        "one-pixel checker": (((rows + columns) % 2).astype(np.uint8), None),
        "stripes": ((columns // 4 % 2).astype(np.uint8), None),
        "30% speckled mask": (usual, rng.random(SHAPE) > 0.3),
        "1 x 100000": (line, None),
        "100000 x 1": (line.T.copy(), None),
    }


def ns_per_pixel(method: str, image: np.ndarray, mask: np.ndarray | None = None) -> float:
    return 1e6 * best_ms(partial(METHODS[method].segment, image, mask=mask), 0.01) / image.size


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*", default=METHODS, help=", ".join(METHODS))
    usual = ordinary()
    for method in parser.parse_args().methods:
        print(method)
        for name, case in adverse(usual).items():
            # By turns, so that a drift in the machine's speed touches both.
            turns = [(ns_per_pixel(method, *case), ns_per_pixel(method, usual)) for _ in range(2)]
            slow, base = np.min(turns, axis=0)
            report(f"    {name}, against {base:.3g} ns", slow / base, at_most=5)
