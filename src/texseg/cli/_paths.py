"""Finding the inputs, naming the outputs, and checking that nothing gets lost."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import click

from texseg.io._open import is_zarr

FILE = click.Path(dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(path_type=Path)
IMAGE = FILE_OR_FOLDER  # A Zarr image is a folder.

axes_option = click.option(
    "--axes", metavar="LETTERS", help="The axes of files that do not name them, such as ZYX or CYX."
)
series_option = click.option(
    "--series", type=int, metavar="N", help="Which image, from 0, of a TIFF that holds several."
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")

_IMAGE_SUFFIX = re.compile(r"\.(tiff?|btf|svs|png|jpe?g|bmp|webp|p[bgpn]m|npy|zarr)", re.IGNORECASE)
_OUTPUT_ENDING = re.compile(r"_(labels|overlay|confidence)$")


def find_images(paths: Iterable[Path]) -> list[Path]:
    """Replace each folder by its images, leaving out the outputs of an earlier run."""
    images = []
    for path in paths:
        if not path.is_dir() or is_zarr(path):
            images.append(path)
            continue
        files = [p for p in sorted(path.iterdir()) if _is_image(p)]
        if not files:
            raise click.UsageError(f"{path} holds no images")
        stems = {file.stem for file in files}
        for file in files:
            source = _OUTPUT_ENDING.sub("", file.stem)
            if source == file.stem or source not in stems:
                images.append(file)
    return images


def name_output(image: Path, option: str | None, ending: str, *, many: bool) -> Path:
    """Name an image's output, from an option that holds a file, a folder or nothing."""
    target = image.parent if option is None else Path(option)
    is_folder = target.is_dir() or not target.suffix or str(option).endswith(("/", os.sep))
    if option is None or (is_folder and target.suffix.lower() != ".zarr"):
        return target / (image.stem + ending)
    if many:
        raise click.UsageError(f"{option} names one file, but several images need a folder")
    return target


def check_outputs(
    outputs: Iterable[tuple[Path, str]], inputs: Iterable[Path | None], overwrite: bool
) -> None:
    """Refuse outputs, each given with its purpose, that clash or would replace a file."""
    protected = {_identity(path) for path in inputs if path and path.exists()}
    purposes: dict[str, str] = {}
    for path, purpose in outputs:
        # Common file systems ignore case.
        name = os.path.realpath(path).casefold()
        if name in purposes:
            raise click.UsageError(f"{path} would hold both {purposes[name]} and {purpose}")
        purposes[name] = purpose
        if not path.exists():
            continue
        if _identity(path) in protected:
            raise click.UsageError(f"{path} is an input, which is never overwritten")
        if not overwrite:
            raise click.UsageError(f"{path} exists; pass --overwrite to replace it")


def with_folder(path: Path) -> Path:
    """Return the path of an output, having made its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _is_image(path: Path) -> bool:
    is_hidden = path.name.startswith(".")
    return (
        bool(_IMAGE_SUFFIX.fullmatch(path.suffix))
        and not is_hidden
        and (path.is_file() or is_zarr(path))
    )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
