"""Finding the inputs, naming the outputs, and checking that nothing gets lost."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from texseg._identity import overwritten_input
from texseg.cli._errors import remark
from texseg.io._names import is_folder, stem
from texseg.io._open import sidecars
from texseg.tiled._folders import list_images

FILE = click.Path(dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(path_type=Path)
IMAGE = FILE_OR_FOLDER  # A Zarr image is a folder.

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")


def find_images(
    paths: Iterable[Path], outputs_too: bool = False, shapes_too: bool = False
) -> list[Path]:
    """Replace each folder by its images, and say what else it holds."""
    images = []
    for path in paths:
        if not is_folder(path):
            images.append(path)
            continue
        listing = list_images(path, outputs_too, shapes_too)
        if not listing.images:
            raise click.UsageError(f"{path} holds no images")
        say_skipped(listing.outputs, "named as the outputs or strokes of other images")
        say_skipped(listing.others, "hidden, subfolders, or without an image's suffix")
        images += listing.images
    return images


def say_skipped(paths: Iterable[Path], reason: str) -> None:
    """Name the files of a folder that are not used."""
    if names := ", ".join(map(str, sorted(paths))):
        remark(f"skipped ({reason}): {names}")


def name_output(image: Path, option: str | None, ending: str, *, many: bool) -> Path:
    """Name an image's output, from an option that holds a file, a folder or nothing."""
    if image.name in ("", ".."):  # A folder of slices, whose name this does not tell.
        image = image.resolve()
    target = image.parent if option is None else Path(option)
    is_dir = target.is_dir() or not target.suffix or str(option).endswith(("/", os.sep))
    if option is None or (is_dir and target.suffix.lower() != ".zarr"):
        return target / (stem(image) + ending)
    if many:
        raise click.UsageError(f"{option} names one file, but several images need a folder")
    return target


def check_outputs(
    outputs: Sequence[tuple[Path, str]], inputs: Iterable[Path | None], overwrite: bool
) -> None:
    """Refuse outputs, each given with its purpose, that clash or would replace a file."""
    purposes: dict[str, str] = {}
    for path, purpose in outputs:
        # Common file systems ignore case.
        name = os.path.realpath(path).casefold()
        if name in purposes:
            raise click.UsageError(f"{path} would hold both {purposes[name]} and {purpose}")
        purposes[name] = purpose
    existing = [path for path, _ in outputs if os.path.exists(os.path.realpath(path))]
    read = (file for path in inputs if path for file in (path, *sidecars(path)))
    if clash := overwritten_input(existing, read):
        raise click.UsageError(f"{clash} is an input, which is never overwritten")
    if existing and not overwrite:
        raise click.UsageError(f"{existing[0]} exists; pass --overwrite to replace it")


def with_folder(path: Path) -> Path:
    """Return the path of an output, having made its folder."""
    Path(os.path.realpath(path)).parent.mkdir(parents=True, exist_ok=True)
    return path
