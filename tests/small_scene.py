"""Two classes that any method parts at once, for the tests of files and commands."""

import numpy as np
import tifffile

from texseg import synth

TRUTH = np.where(np.indices((128, 160))[1] < 96, 1, 2).astype(np.uint8)
STROKES = np.zeros_like(TRUTH)
STROKES[60:64, 10:80], STROKES[60:64, 110:150] = 7, 3


def draw(layout, seed=0):
    return synth.gaussian_fields(layout, [90, 150], [6, 25], rng=seed).clip(0, 255).astype(np.uint8)


def write_slide(name):
    """Write the image as a pyramid of two levels, between a macro and a label."""
    grey = draw(TRUTH)
    with tifffile.TiffWriter(name, ome=True) as file:
        file.write(grey[:120], metadata={"Name": "macro image"})
        size = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        file.write(grey, subifds=1, tile=(32, 32), metadata=size)
        file.write(grey[::2, ::2], subfiletype=1, tile=(32, 32))
        file.write(grey[:100], metadata={"Name": "label image"})
