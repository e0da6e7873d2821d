"""The porosity of a volume, and the size of each pore."""

import numpy as np
import specimens

import texseg
from texseg import io

volume, truth = specimens.porous_rock()
seeds = np.zeros(volume.shape, np.uint8)
for z in range(4, len(volume), 6):
    seeds[z] = specimens.strokes(truth[z], step=12)

voxel = io.PixelSize(height=0.5, width=0.5, depth=1.0, unit="µm")
result = texseg.segment(volume, spacing=voxel, seeds=seeds, min_size=50)
porosity = np.mean(result.labels == 2)
print(f"porosity: {porosity:.1%}")

table = result.region_table()  # pandas.DataFrame takes it too
is_whole_pore = (table["class"] == 2) & ~table["touches_edge"]
diameters = table["equivalent_diameter"][is_whole_pore]
print("pores that the edge does not cut:", ", ".join(f"{d:.1f} µm" for d in diameters))
