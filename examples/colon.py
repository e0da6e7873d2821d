"""Segment a real section of colon, and draw the README's picture. It needs scikit-image."""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw

import texseg
from texseg import pictures

STROKES = {  # Lines through (x, y).
    1: [[(305, 45), (368, 178)], [(12, 310), (24, 370)], [(12, 420), (16, 450)]],  # lumen
    2: [[(40, 90), (130, 130), (200, 200)], [(370, 60), (415, 150), (405, 240)]],  # gland
    3: [[(110, 245), (200, 290), (300, 270)], [(480, 60), (490, 200), (460, 320)]],  # stroma
}


def main() -> None:
    image = skimage.data.immunohistochemistry()
    layer = Image.new("L", image.shape[1::-1])
    for class_id, lines in STROKES.items():
        for line in lines:
            ImageDraw.Draw(layer).line(line, class_id, width=5)
    seeds = np.asarray(layer)

    unaided, marked = texseg.segment(image), texseg.segment(image, seeds=seeds)
    print(f"Found {unaided.n_classes} classes unaided. With strokes:")
    for row, name in zip(marked.summary(), ("lumen", "gland", "stroma"), strict=True):
        print(f"{name}: {row.share:.1%}")

    strokes = np.where(seeds[..., None], pictures.class_colours(3)[seeds], image)
    gap = np.full_like(image[:, :8], 255)
    panels = [pictures.overlay(image, unaided), gap, strokes, gap, pictures.overlay(image, marked)]
    Path("out").mkdir(exist_ok=True)
    Image.fromarray(np.hstack(panels)).save("out/colon.jpg", quality=85)
    print("Wrote out/colon.jpg")


if __name__ == "__main__":
    main()
