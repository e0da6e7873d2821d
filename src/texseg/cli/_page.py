"""The report of a batch: one HTML page that needs no other file, and runs no script."""

import base64
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import texseg
from texseg import pictures, tiled
from texseg._atomic import atomic_path
from texseg._units import METRES
from texseg.cli._errors import printable
from texseg.cli._journal import Journal, Record
from texseg.cli._report import per_mille, title
from texseg.tiled._outputs import drawing

SIDE = 640  # Of a picture, at most.
_BAR_SHARE = 0.3  # Of a picture's width, at most.
_UNITS = ("pm", "nm", "µm", "mm", "m", "km")
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>texseg report</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 1.5em; color: #1a1a1a; background: #f4f4f4 }
main { display: grid; gap: 1em;
  grid-template-columns: repeat(auto-fill, minmax(min(24em, 100%), 1fr)) }
article { background: #fff; padding: 1em; border: 2px solid #ddd; break-inside: avoid }
article.flagged { border-color: #b3261e }
h2 { font-size: 1.05em; margin: 0 0 .5em; white-space: pre-wrap }
h2, p, td { overflow-wrap: anywhere }
p { margin: .5em 0 }
figure { margin: 0; max-width: 100% }
img { display: block; width: 100% }
figcaption { font-size: .9em; white-space: nowrap; border-top: 4px solid; margin-top: 4px }
table { border-collapse: collapse; width: 100%; margin-top: .5em }
td { padding: .1em 0 }
td + td { text-align: right; white-space: nowrap; padding-left: 1em }
.swatch { display: inline-block; width: .9em; height: .9em; margin-right: .5em;
  border: 1px solid #555; vertical-align: -.1em; print-color-adjust: exact }
.flag { color: #b3261e; font-weight: 600 }
.note { color: #555; font-size: .9em }
</style>
"""


def draw_picture(path: Path, done: tiled.Segmentation, view: str) -> dict[str, Any]:
    """Save a small overlay as a JPEG, and return what else the page needs of an image."""
    assert done.source and done._preview
    pixels, valid, labels, section_pixel = done._preview
    colours = done.model.colours if done.model else done.colours
    # Reduced first, so that the outlines stay sharp.
    reduction = max(max(labels.shape) / SIDE, 1)
    size = tuple(max(round(length / reduction), 1) for length in labels.shape[::-1])
    picture = Image.fromarray(pictures.to_rgb(pixels, mask=valid))
    small = np.asarray(picture.resize(size, Image.Resampling.BOX))  # type: ignore[arg-type]
    rows, columns = (
        ((np.arange(new) + 0.5) * (old / new)).astype(int)
        for new, old in zip(small.shape, labels.shape, strict=False)
    )
    picks = np.ix_(rows, columns)
    drawn = drawing(view, colours)(small, labels[picks], mask=valid[picks])
    Image.fromarray(drawn).save(path, "JPEG", quality=80, subsampling=0)
    ids = sorted({row["class"] for row in done.table})
    table = pictures.class_colours(max(ids, default=0), colours)
    pixel, (*stack, height, width) = done.source.pixel_size, done.source.shape
    note = "The middle slice is shown, with the shares of all" if stack else None
    if section_pixel:
        note = "Three cuts are shown, with the shares of the volume"
        height, width = (length * section_pixel for length in labels.shape)
        pixel = pixel and replace(pixel, height=pixel.width)
    return {
        "colours": {str(i): bytes(table[i]).hex() for i in ids},
        "width": [width * pixel.width, pixel.unit] if pixel else [width, "px"],
        "aspect": width / height * (pixel.width / pixel.height if pixel else 1),
        "note": note,
        "confidence": done._confidence,
    }


def write_page(
    path: Path, records: Sequence[Record], journal: Journal, no_class: str, overwrite: bool
) -> None:
    """Write a card for each image, the most doubtful first."""
    failed = sum("error" in record for record in records)
    flagged = sum(bool(_flags(record)) for record in records) - failed
    summary = f"{len(records):,} image{'s' * (len(records) > 1)}: {flagged:,} flagged"
    summary += f", {failed:,} failed" * bool(failed)
    with (
        atomic_path(path, overwrite=overwrite) as scratch,
        scratch.open("w", encoding="utf-8") as file,
    ):
        file.write(f"{_HEAD}<h1>texseg report</h1>\n<p>{summary}. The most doubtful come first.")
        file.write("</p>\n<main>\n")
        for record in sorted(records, key=_doubt, reverse=True):
            picture = journal.entry(Path(record["input"])).picture
            file.writelines(f"{line}\n" for line in _card(record, picture, no_class))
        file.write(f'</main>\n<p class="note">Made by texseg {texseg.__version__}.</p>\n</html>\n')


def _flags(record: Record) -> list[str]:
    if "error" in record:
        return [f"failed: {record['error'].removeprefix(record['input'] + ': ')}"]
    flags = [record["warning"]] if record["warning"] else []
    if (record["novelty_score"] or 0) > 1:
        flags.append("some of it is beyond what the fit saw")
    if not any(row["pixels"] for row in record["classes"]):
        flags.append("every pixel is masked")
    return flags


def _doubt(record: Record) -> tuple[Any, ...]:
    """Flags outweigh the novelty score, and that outweighs low confidence. Failures come last."""
    if "error" in record:
        return (-1,)
    confidence = record["_page"]["confidence"] or 0
    return bool(_flags(record)), record["novelty_score"] or 0, -confidence


def _card(record: Record, picture: Path, no_class: str) -> Iterator[str]:
    flags = _flags(record)
    yield '<article class="flagged">' if flags else "<article>"
    yield f"<h2>{_text(record['input'])}</h2>"
    if page := record.get("_page"):
        aspect, data = page["aspect"], base64.b64encode(picture.read_bytes()).decode()
        share, length = _scale_bar(*page["width"])
        yield f'<figure style="width: {max(SIDE * min(aspect, 1), 1):.0f}px">'
        yield f'<img alt="Overlay" style="aspect-ratio: {aspect:.5g}"'
        yield f'  src="data:image/jpeg;base64,{data}">'
        yield f'<figcaption style="width: {share:.2%}">{_text(length)}</figcaption></figure>'
    yield from (f'<p class="flag">{_text(flag[0].upper() + flag[1:])}</p>' for flag in flags)
    if page:
        yield from ("<table>", *_legend(record["classes"], page["colours"], no_class), "</table>")
        scores = {"Mean confidence": page["confidence"], "Novelty score": record["novelty_score"]}
        notes = [f"{name} {value:.3f}" for name, value in scores.items() if value is not None]
        notes += filter(None, [record["read_as"], page["note"]])
        yield f'<p class="note">{_text(". ".join(notes))}.</p>'
    yield "</article>"


def _legend(rows: Sequence[Record], colours: Mapping[str, str], no_class: str) -> Iterator[str]:
    areas = Counter[int]()
    for row in rows:
        areas[row["class"]] += row["pixels"]
    names = {row["class"]: row.get("name") for row in rows}
    for i, tenths in per_mille(areas).items() if areas.total() else ():
        fill = f"#{colours[str(i)]}" if i else "none"
        swatch = f'<span class="swatch" style="background: {fill}"></span>'
        name = _text(title(i, names)) if i else no_class
        yield f"<tr><td>{swatch}{name}</td><td>{tenths / 10}%</td></tr>"


def _scale_bar(width: float, unit: str) -> tuple[float, str]:
    """Choose a round length for a picture of this width. Return its share of that, and its text."""
    if unit in METRES and unit not in ("inch", "ft"):
        metres = width * METRES[unit]
        fitting = [name for name in _UNITS if METRES[name] <= metres * _BAR_SHARE]
        unit = fitting[-1] if fitting else _UNITS[0]
        width = metres / METRES[unit]
    power = 10.0 ** math.floor(math.log10(width * _BAR_SHARE))
    length = max((n for n in (2, 5) if n * power <= width * _BAR_SHARE), default=1) * power
    return length / width, f"{length:g} {unit}"


def _text(text: str) -> str:
    return escape(printable(text))
