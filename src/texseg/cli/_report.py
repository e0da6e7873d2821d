"""What was found, as rows, as text and as a CSV table."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from texseg._atomic import atomic_path
from texseg.cli._errors import printable
from texseg.io import ImageFile, LabelFile

_MAX_LISTED_CLASSES = 16


def class_rows(
    source: ImageFile, position: tuple[int, ...], summaries: Iterable[tuple[Any, ...]]
) -> Iterator[dict[str, Any]]:
    """Describe each class of one slice, from the fields of its `ClassSummary`."""
    size = source.pixel_size
    for class_id, area, share, regions, mean in summaries:
        row: dict[str, Any] = dict(zip(source.axes.lower(), position, strict=False))
        row |= {"class": class_id, "pixels": area, "share": share}
        if size:
            row |= {"area": area * size.height * size.width, "area_unit": f"{size.unit}²"}
        yield row | {"regions": regions, "mean": mean}


def say(line: str) -> None:
    """Print a line that may hold names from the user's files."""
    click.echo(printable(line))


def say_colours(path: Path, seeds: LabelFile) -> None:
    """Print the id that each colour of some strokes was given."""
    if seeds.colours:
        pairs = (f"{class_id} is #{bytes(rgb).hex()}" for class_id, rgb in seeds.colours.items())
        say(f"{path}: class {', '.join(pairs)}")


def say_record(record: Mapping[str, Any]) -> None:
    """Print how a file was read, what was found in it and what was written."""
    say(f"{record['input']}: {record['read_as']}")
    areas: Counter[int] = Counter()
    for row in record["classes"]:
        areas[row["class"]] += row["pixels"]
    total = areas.total()
    shares = [f"{class_id} ({area / total:.1%})" for class_id, area in sorted(areas.items())]
    if len(shares) > _MAX_LISTED_CLASSES:
        shares[_MAX_LISTED_CLASSES:] = ["..."]
    count = f"{len(areas)} class{'es' * (len(areas) != 1)}"
    say(f"  {count}: {', '.join(shares) or 'every pixel is masked or unassigned'}")
    say(f"  wrote {', '.join(record['outputs'].values())}")


def write_table(path: Path, records: Sequence[Mapping[str, Any]], overwrite: bool) -> None:
    """Write a row for each class of each file."""
    rows = []
    for record in records:
        for row in record.get("classes", ()):
            means = {f"mean_{band}": value for band, value in enumerate(row["mean"], 1)}
            rows.append({"file": _as_text(record["input"], "./"), **row, **means})
            if "area_unit" in row:
                rows[-1]["area_unit"] = _as_text(row["area_unit"], "'")
    present = {name: None for row in rows for name in row}
    known = ("file", "t", "z", "class", "pixels", "share", "area", "area_unit", "regions")
    columns = [name for name in known if name in present or not rows]
    columns += [name for name in present if name.startswith("mean_")]
    with (
        atomic_path(path, overwrite=overwrite) as scratch,
        # Excel needs the byte order mark to read UTF-8.
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        table = csv.DictWriter(file, columns, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
        table.writeheader()
        table.writerows(rows)


def _as_text(cell: str, prefix: str) -> str:
    """Keep a spreadsheet from taking a cell for a formula, a number or a date."""
    safe = cell[0].isalpha() or cell.startswith(("/", "\\", "./", "../"))
    return cell if safe else prefix + cell
