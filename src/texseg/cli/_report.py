"""What was found, as text and as JSON."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
lazy import json

import click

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
    kept = [record["outputs"][kind] for kind in record.get("kept", ())]
    written = [path for path in record["outputs"].values() if path not in kept]
    if not written:
        say(f"{record['input']}: kept {', '.join(kept)}")
        return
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
    shares = [f"{name} ({tenths / 10}%)" for name, tenths in per_mille(parts).items()]
    count = f"{len(ids)} class{'es' * (len(ids) != 1)}"
    say(f"  {count}: {', '.join(shares) or 'every pixel is masked'}")
    if (score := record["novelty_score"]) is not None:
        say(f"  novelty score {score:.2f}, {'beyond' if score > 1 else 'within'} what the fit saw")
    if kept:
        say(f"  kept {', '.join(kept)}")
    say(f"  wrote {', '.join(written)}")


def per_mille[T](areas: Mapping[T, int]) -> dict[T, int]:
    """Round shares so that they add up, by the largest remainders."""
    total = sum(areas.values())
    shares = {name: 1000 * area // total for name, area in areas.items()}
    by_remainder = sorted(areas, key=lambda name: -(1000 * areas[name] % total))
    for name in by_remainder[: 1000 - sum(shares.values())]:
        shares[name] += 1
    return shares


def say_json(report: dict[str, Any], records: Sequence[dict[str, Any]]) -> None:
    """Print a run's report, with the classes that occur in each file."""
    records = [{key: v for key, v in record.items() if key != "_page"} for record in records]
    images = [
        record | {"classes": [row for row in record["classes"] if row["class"] and row["pixels"]]}
        if "classes" in record
        else record
        for record in records
    ]
    if len(images) == 1 and "seed_colours" in images[0]:
        report = report | {"seed_colours": images[0]["seed_colours"]}
    click.echo(json.dumps(report | {"images": images}))
