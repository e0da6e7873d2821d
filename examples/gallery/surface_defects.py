"""Defects on a surface, found by a model that has seen only good parts."""

from pathlib import Path

import specimens
from scipy import ndimage

import texseg
from texseg import io, pictures

good = [specimens.brushed_metal(seed) for seed in range(4)]
model = texseg.TextureSegmenter().fit(good, seeds=[1] * len(good))

folder = Path("out/parts")
folder.mkdir(parents=True, exist_ok=True)
parts = {
    "sound": specimens.brushed_metal(10),
    "dented": specimens.brushed_metal(11, dents=((60, 180), (190, 70))),
}
defects = {}
for name, image in parts.items():
    result = model.predict(image, novelty=True)
    is_defect = result.novelty > 1
    numbers, count = ndimage.label(is_defect)
    defects[name] = ndimage.center_of_mass(is_defect, numbers, range(1, count + 1))
    print(f"{name}: score {result.novelty_score:.2f}, {count} defects")
    for y, x in defects[name]:
        print(f"  at row {y:.0f}, column {x:.0f}")
    io.write_image(folder / f"{name}.png", pictures.overlay(image, is_defect), overwrite=True)
