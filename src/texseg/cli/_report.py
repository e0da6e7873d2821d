"""What was found, as rows, as text and as a CSV table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
lazy import csv
lazy import json

import click

from texseg._atomic import atomic_path
from texseg.cli._errors import printable
from texseg.pictures import RGB

_MAX_LISTED_CLASSES = 16


def say(line: str) -> None:
    """Print a line that may hold names from the user's files."""
    click.echo(printable(line))


def title(class_id: int, names: Mapping[int, str | None]) -> str:
    """Return a class's id, with its name if it has one."""
    return f"{class_id} {names.get(class_id) or ''}".rstrip()


def say_colours(path: Path, colours: Mapping[int, RGB]) -> None:
    """Print the id that each colour of some strokes was given."""
    if colours:
        pairs = (f"{class_id} is #{bytes(rgb).hex()}" for class_id, rgb in colours.items())
        say(f"{path}: class {', '.join(pairs)}")


def say_record(record: Mapping[str, Any], no_class: str) -> None:
    """Print how a file was read, what was found in it and what was written."""
    say(f"{record['input']}: {record['read_as']}")
    areas: Counter[int] = Counter()
    for row in record["classes"]:
        areas[row["class"]] += row["pixels"]
    ids = sorted(class_id for class_id in +areas if class_id)
    names = {row["class"]: row.get("name") for row in record["classes"]}
    parts = {title(class_id, names): areas[class_id] for class_id in ids[:_MAX_LISTED_CLASSES]}
    if others := ids[_MAX_LISTED_CLASSES:]:
        parts[f"{len(others)} more"] = sum(areas[class_id] for class_id in others)
    if areas[0]:
        parts[no_class] = areas[0]
    shares = [f"{name} ({tenths / 10}%)" for name, tenths in _per_mille(parts).items()]
    count = f"{len(ids)} class{'es' * (len(ids) != 1)}"
    say(f"  {count}: {', '.join(shares) or 'every pixel is masked'}")
    if (score := record["novelty_score"]) is not None:
        say(f"  novelty score {score:.2f}, {'beyond' if score > 1 else 'within'} what the fit saw")
    say(f"  wrote {', '.join(record['outputs'].values())}")


def _per_mille(areas: Mapping[str, int]) -> dict[str, int]:
    """Round shares so that they add up, by the largest remainders."""
    total = sum(areas.values())
    shares = {name: 1000 * area // total for name, area in areas.items()}
    by_remainder = sorted(areas, key=lambda name: -(1000 * areas[name] % total))
    for name in by_remainder[: 1000 - sum(shares.values())]:
        shares[name] += 1
    return shares


def say_json(report: dict[str, Any], records: Sequence[dict[str, Any]]) -> None:
    """Print a run's report, with the classes that occur in each file."""
    images = [
        record | {"classes": [row for row in record["classes"] if row["class"] and row["pixels"]]}
        if "classes" in record
        else record
        for record in records
    ]
    if len(images) == 1 and "seed_colours" in images[0]:
        report = report | {"seed_colours": images[0]["seed_colours"]}
    click.echo(json.dumps(report | {"images": images}))


def write_table(
    path: Path, records: Sequence[Mapping[str, Any]], rejects: bool, overwrite: bool
) -> None:
    """Write a row for each class of each file, and one for the pixels that a model `rejects`."""
    rows = []
    for record in records:
        for row in (row for row in record.get("classes", ()) if row["class"] or rejects):
            means = {f"mean_{band}": value for band, value in enumerate(row["mean"], 1)}
            rows.append({"file": _as_text(record["input"], "./"), **row, **means})
            rows[-1] |= {c: _as_text(row[c], "'") for c in ("name", "area_unit") if row.get(c)}
    present = {name: None for row in rows for name in row}
    known = ("file", "t", "z", "class", "name", "pixels", "share", "area", "area_unit", "regions")
    columns = [name for name in known if name in present or not rows]
    columns += [name for name in present if name.startswith("mean_")]
    columns += [name for name in ("novelty_score", "warning") if name in present]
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
