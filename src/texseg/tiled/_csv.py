"""Tables of classes and of regions, as CSV that a spreadsheet reads right."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from texseg._atomic import atomic_path
from texseg._regions import Columns

type Row = Mapping[str, Any]

_CLASS_COLUMNS = "file t z class name pixels share area area_unit volume volume_unit regions"
_REGION_COLUMNS = """file t z region class name pixels area volume equivalent_diameter unit
    elongation centroid_z centroid_y centroid_x bbox_min_z bbox_min_y bbox_min_x bbox_max_z
    bbox_max_y bbox_max_x touches_edge mean_confidence"""
_ROWS_AT_ONCE = 10_000


def write_table(
    path: Path, files: Iterable[tuple[str, Iterable[Row]]], *, rejects: bool, overwrite: bool
) -> None:
    """Write a row for each class of each file, and one for the pixels that a model `rejects`."""
    rows = []
    for name, table in files:
        for row in (row for row in table if row["class"] or rejects):
            means = {f"mean_{band}": value for band, value in enumerate(row["mean"], 1)}
            rows.append({"file": file_cell(name), **row, **means})
            texts = (c for c in ("name", "area_unit", "volume_unit") if row.get(c))
            rows[-1] |= {c: _as_text(row[c], "'") for c in texts}
    present = {name: None for row in rows for name in row}
    columns = [name for name in _CLASS_COLUMNS.split() if name in present or not rows]
    columns += [name for name in present if name.startswith("mean_")]
    columns += [name for name in ("novelty_score", "warning") if name in present]
    with atomic_path(path, overwrite=overwrite) as scratch, _open(scratch) as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(rows)


def region_columns(names: Iterable[str]) -> list[str]:
    """Put the columns that occur in some tables of regions in order."""
    present, known = dict.fromkeys(names), _REGION_COLUMNS.split()
    return [name for name in known if name in present] + [n for n in present if n not in known]


@contextmanager
def open_regions(path: Path, columns: Sequence[str] = ()) -> Iterator[Callable[[Columns], None]]:
    """Yield a function that adds rows of regions. By default the first fix the columns."""
    names: list[str] = []

    def add(table: Columns) -> None:
        if not names:
            names.extend(columns or table)
            writer.writerow(names)
        count = len(table["region"])
        for start in range(0, count, _ROWS_AT_ONCE):
            rows, blank = slice(start, start + _ROWS_AT_ONCE), [""] * (count - start)
            cells = (_cells(n, table[n][rows]) if n in table else blank for n in names)
            writer.writerows(zip(*cells, strict=False))

    with _open(path) as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        yield add


def file_cell(name: str) -> str:
    """Return a file's name as the tables have it."""
    return _as_text(name, "./")


def _cells(name: str, column: np.ndarray[Any, Any]) -> list[Any]:
    values: list[Any] = column.tolist()
    if name not in ("name", "unit"):
        return values
    safe = {text: text and _as_text(text, "'") for text in set(values)}
    return [safe[text] for text in values]


def _open(path: Path) -> IO[str]:
    # Excel needs the byte order mark to read UTF-8.
    return path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="")


def _as_text(cell: str, prefix: str) -> str:
    """Keep a spreadsheet from taking a cell for a formula, a number or a date."""
    safe = cell[0].isalpha() or cell.startswith(("/", "\\", "./", "../"))
    return cell if safe else prefix + cell
