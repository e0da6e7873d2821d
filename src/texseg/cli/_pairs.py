"""Giving each image its file of seeds or its mask."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from texseg.cli._paths import find_images, is_folder, say_skipped
from texseg.io._names import stem

# One word that a name may have before or after its image's, as in a_seeds or mask-a.
_AFFIXES = (re.compile(r"[ ._-]+[^\W\d_]+$"), re.compile(r"^[^\W\d_]+[ ._-]+"))


def pair(
    flag: str, images: Sequence[Path], given: Sequence[Path], shared: bool
) -> Sequence[Path | None]:
    """Return a file for each image: by name or, of a list whose names do not tell, by order.

    One file serves all images if it may be `shared`. If none is given, each image gets None.
    """
    if not given:
        return [None] * len(images)
    if any(map(is_folder, images)):  # These are volumes, and so are the folders that mark them.
        files, has_folder = list(given), False
    else:
        files, has_folder = find_images(given, True, True), any(map(is_folder, given))
    if shared and len(files) == 1 and not has_folder:
        return files * len(images)
    partners = _by_name(images, files)
    uses = Counter(file for found in partners for file in found)
    faults = [
        f"{image} has {' and '.join(map(str, found)) or 'none'}"
        + ", as another image does" * (len(found) == 1)
        for image, found in zip(images, partners, strict=True)
        if len(found) != 1 or uses[found[0]] > 1
    ]
    if has_folder and faults:
        raise click.UsageError(
            f"{flag} needs one file of each image's name, but {'; '.join(faults)}"
        )
    if not has_folder and len(files) != len(images):
        raise click.UsageError(
            f"{flag} needs a file for each image: {len(images)}, not {len(files)}"
        )
    if faults:
        _refuse_crossing(flag, images, files, partners)
        return files
    say_skipped(set(files).difference(uses, images), f"{flag} without an image")
    return [found[0] for found in partners]


def _refuse_crossing(
    flag: str, images: Sequence[Path], files: Sequence[Path], partners: Sequence[Sequence[Path]]
) -> None:
    """Refuse an order that gives an image a file with another image's name."""
    owners = {file: image for image, found in zip(images, partners, strict=True) for file in found}
    for image, file, found in zip(images, files, partners, strict=True):
        if file in owners and file not in found and files.count(file) == 1:
            raise click.UsageError(
                f"{flag} would give {file} to {image}, though it is named after {owners[file]}; "
                "list the files in the images' order, or name each after its image"
            )


def _by_name(images: Sequence[Path], files: Sequence[Path]) -> list[list[Path]]:
    names, themselves = set(map(_name, images)), {image.resolve() for image in images}
    partners = defaultdict(list)
    for file in files:
        name = _name(file)
        owners = (n for n in (name, *(affix.sub("", name) for affix in _AFFIXES)) if n in names)
        if file.resolve() not in themselves:
            partners[next(owners, None)].append(file)
    return [partners[_name(image)] for image in images]


def _name(path: Path) -> str:
    return stem(path).casefold().removesuffix(".ome")
