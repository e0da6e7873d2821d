"""A folder of slices, as CT scanners deliver a volume."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import numpy as np

from texseg.io._header import Decoded, Header, Index, Stored, UnusableFileError
from texseg.io._names import is_folder, is_image, natural_key, stem

_NUMBER = re.compile(r"\d+")


def slice_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return a folder's slices in natural order, and its other images, such as a preview.

    The slices are those whose names differ only in their numbers, if most do.
    """
    images = sorted(filter(is_image, folder.iterdir()), key=natural_key)
    if not images:
        raise UnusableFileError("holds no images")
    patterns = [_NUMBER.sub("0", image.name.casefold()) for image in images]
    usual, count = Counter(patterns).most_common(1)[0]
    is_slice = [pattern == usual or 2 * count <= len(images) for pattern in patterns]
    return (
        [image for image, kept in zip(images, is_slice, strict=True) if kept],
        [image for image, kept in zip(images, is_slice, strict=True) if not kept],
    )


def open_folder(
    folder: Path, open_slice: Callable[[Path], AbstractContextManager[Stored]]
) -> Stored:
    """Open the slices as one Z stack, which the first of them describes."""
    files, others = slice_files(folder)
    with open_slice(files[0]) as stored:
        first, piece = stored.header, stored.piece or stored.header.shape
    if set(first.axes) & set("TZ?"):
        raise UnusableFileError(f"holds {files[0].name}, which is a stack and not one slice")
    notes = [f"from {files[0].name} to {files[-1].name}", *_check_numbers(files)]
    notes += [f"without {', '.join(other.name for other in others)}"] * bool(others)
    header = replace(
        first,
        format=f"{first.format} files",
        shape=(len(files), *first.shape),
        axes="Z" + first.axes,
        other_files=tuple(files),
        notes=tuple(notes),
    )

    def decode(index: Index, threads: int) -> Decoded:
        out = np.empty([span.stop - span.start for span in index], header.dtype)

        def paste(at: int, file: Path) -> None:
            with open_slice(file) as stored:
                if _kind(stored.header) != _kind(first):
                    raise UnusableFileError(
                        f"is {_kind(stored.header)}, but {files[0].name} is {_kind(first)}"
                    )
                if not np.array_equal(stored.header.palette, first.palette):  # type: ignore[arg-type]
                    raise UnusableFileError(f"has another palette than {files[0].name}")
                stored.check()
                part = index[1:] if stored.piece else first.index()
                samples, mask = stored.decode(part, 1)
                if mask is not None and first.nodata is None and not mask.all():
                    raise UnusableFileError(
                        "has a mask of its own, which a folder of slices cannot keep; "
                        "mark those pixels with a nodata value instead"
                    )
                samples = samples.reshape([s.stop - s.start for s in part])
            out[at] = samples if stored.piece else samples[index[1:]]

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(paste, range(len(out)), files[index[0]]))
        return out, None

    return Stored(header, decode, (1, *piece))


def _kind(header: Header) -> str:
    height, width = header.plane
    layout = (
        "" if header.axes == "YX" else f" in {header.bands} bands, {header.axes.replace('S', 'C')}"
    )
    colour = "" if header.colour == "bands" else f" as {header.colour}"
    return f"{width} x {height} of {header.dtype.name}{layout}{colour}"


def _check_numbers(files: list[Path]) -> list[str]:
    """Refuse names that count two things, such as slices and channels, and note the first gap."""
    numbers = [tuple(map(int, _NUMBER.findall(stem(file)))) for file in files]
    if len(set(map(len, numbers))) > 1:
        return []
    counters = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    if len(counters) == 2 and len(set(counters[0])) * len(set(counters[1])) == len(files):
        raise UnusableFileError(
            f"holds files that two numbers tell apart, from {files[0].name} to {files[-1].name}; "
            "give each volume or channel a folder of its own"
        )
    steps = np.diff(counters[0]) if len(counters) == 1 else np.zeros(1)
    return [
        f"numbers missing after {files[at].name}" for at in np.flatnonzero(steps > steps.min())[:1]
    ]


def painted_slices(seeds: Path, slices: Sequence[Path]) -> dict[int, Path]:
    """Pair files of seeds with some of a folder's `slices`, by the last number in their names.

    `seeds` is one such file or a folder of them. If that marks every slice, none are returned.
    """
    files = sorted(filter(is_image, seeds.iterdir())) if is_folder(seeds) else [seeds]
    if is_folder(seeds) and len(files) == len(slices):
        return {}
    by_name = {stem(file).casefold(): z for z, file in enumerate(slices)}
    by_number = {_last_number(file): z for z, file in enumerate(slices)}
    if len(by_number) < len(slices) or None in by_number:
        by_number = {}
    painted: dict[int, Path] = {}
    for file in files:
        z = by_name.get(stem(file).casefold(), by_number.get(_last_number(file)))
        if z is None or z in painted:
            raise ValueError(
                f"{file} must mark a slice of its own; give it that slice's name or number, "
                f"as in {stem(slices[0])}_seeds.png"
            )
        painted[z] = file
    return painted


def _last_number(file: Path) -> int | None:
    return int(found[-1]) if (found := _NUMBER.findall(stem(file))) else None
