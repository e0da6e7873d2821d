"""Telling a folder's images from whatever else it holds."""

import re
from pathlib import Path
from typing import NamedTuple

from texseg.io._names import is_image, is_shapes, stem
from texseg.io._open import sidecars
from texseg.tiled._maps import MAPS

# What the command and the viewer add to an image's name. An OME file's stem ends in .ome.
_OUTPUT_ENDING = re.compile(rf"_({'|'.join(MAPS)}|overlay|strokes)(\.ome)?$")


class Listing(NamedTuple):
    """What a folder holds, but for the images' sidecars."""

    images: list[Path]
    outputs: set[Path]  # Images that are named as the outputs or strokes of others there.
    others: set[Path]


def list_images(folder: Path, outputs_too: bool = False, shapes_too: bool = False) -> Listing:
    """Sort a folder's entries. With `outputs_too`, earlier outputs count as images."""
    entries = sorted(folder.iterdir())
    files = [entry for entry in entries if is_image(entry) or (shapes_too and is_shapes(entry))]
    stems = set() if outputs_too else {stem(file) for file in files}
    earlier = {
        f for f in files if (m := _OUTPUT_ENDING.search(stem(f))) and stem(f)[: m.start()] in stems
    }
    others = set(entries).difference(files)
    others.difference_update(*(map(sidecars, files) if others else ()))
    return Listing([file for file in files if file not in earlier], earlier, others)
