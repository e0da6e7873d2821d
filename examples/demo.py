"""Generate a mosaic of four textures, segment it, and write the pictures to out/."""

from pathlib import Path

import numpy as np

import texseg
from texseg import io, metrics, pictures, synth


def main() -> None:
    rng = np.random.default_rng(1)
    truth = synth.voronoi_layout(512, 4, spread=8, rng=rng)
    # All four have the same mean and contrast, so only texture tells them apart.
    textures = [
        synth.impulse_texture(512, width=2, rng=rng),
        synth.impulse_texture(512, width=7, rng=rng),
        synth.impulse_texture(512, width=3, eccentricity=4, direction=0, rng=rng),
        synth.impulse_texture(512, width=3, eccentricity=4, direction=60, rng=rng),
    ]
    image = synth.mosaic(truth, textures).clip(0, 255).astype(np.uint8)

    result = texseg.segment(image)
    print(
        f"Found {result.n_classes} classes, {metrics.accuracy(result, truth):.1%} of pixels right."
    )

    out = Path("out")
    out.mkdir(exist_ok=True)
    io.write_image(out / "demo.png", image, overwrite=True)
    io.write_labels(out / "demo_labels.tif", result, overwrite=True)
    io.write_image(out / "demo_overlay.png", pictures.overlay(image, result), overwrite=True)
    print(f"Wrote demo.png, demo_labels.tif and demo_overlay.png to {out}/")


if __name__ == "__main__":
    main()
