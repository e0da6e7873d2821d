"""Land cover of a satellite scene, as polygons for a GIS."""

from pathlib import Path

import specimens

from texseg import tiled

folder = Path("out/land")
specimens.landscape(folder)

done = tiled.segment(
    folder / "scene.tif",
    seeds=folder / "strokes.png",
    names={1: "water", 2: "forest", 3: "field"},
    out=folder / "cover.tif",
    polygons=folder / "cover.geojson",  # or cover.gpkg, with the geo extra
    overwrite=True,
)
for row in done.table:
    print(f"{row['name']}: {row['area'] / 1e4:.0f} hectares, in {row['regions']} patches")
