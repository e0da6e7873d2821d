"""Telling a folder's images from whatever else it holds."""

import re
from pathlib import Path
from typing import NamedTuple

from texseg._identity import is_zarr
from texseg.io._open import sidecars
from texseg.tiled._maps import MAPS

_IMAGE_SUFFIX = re.compile(
    r"\.((g|geo|p|qp)?tiff?|btf|tf[28]|svs|ndpi|scn|bif|lsm|stk"
    r"|png|jpe?g|jpe|jfif|bmp|webp|p[bgpnf]m|npy|zarr)",
    re.IGNORECASE,
)
_OUTPUT_ENDING = re.compile(rf"_({'|'.join(MAPS)}|overlay)$")


class Listing(NamedTuple):
    """What a folder holds, but for the images' sidecars."""

    images: list[Path]
    outputs: set[Path]  # Images that are named as outputs of others there.
    others: set[Path]


def list_images(folder: Path, outputs_too: bool = False) -> Listing:
    """Sort a folder's entries. With `outputs_too`, earlier outputs count as images."""
    entries = sorted(folder.iterdir())
    files = [entry for entry in entries if _is_image(entry)]
    stems = set() if outputs_too else {file.stem for file in files}
    earlier = {
        f for f in files if (m := _OUTPUT_ENDING.search(f.stem)) and f.stem[: m.start()] in stems
    }
    others = set(entries).difference(files)
    others.difference_update(*(map(sidecars, files) if others else ()))
    return Listing([file for file in files if file not in earlier], earlier, others)


def _is_image(path: Path) -> bool:
    is_hidden = path.name.startswith(".")
    return (
        bool(_IMAGE_SUFFIX.fullmatch(path.suffix))
        and not is_hidden
        and (path.is_file() or is_zarr(path))
    )
