"""Doing one file of ``texseg segment``, or taking up what an earlier run made of it."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
lazy import csv
lazy import tempfile

import texseg
from texseg import io, tiled
from texseg.cli import _errors, _paths
from texseg.tiled._maps import MAPS
lazy from texseg.cli._journal import Journal, Record
lazy from texseg.cli._page import draw_picture
lazy from texseg.tiled._csv import file_cell
lazy from texseg.tiled._stored import measure_stored

_VERDICT = ("warning", "novelty_score")  # The table's columns that only a model can give.


class Asked(NamedTuple):
    """What a run is to make of all its images together."""

    table: Path | None
    regions: Path | None
    report: Path | None
    as_json: bool
    skip_existing: bool
    overwrite: bool
    rejects: bool


@dataclass(frozen=True)
class Worker:
    """Is called for each image, on any thread, and returns its record."""

    asked: Asked
    journal: Journal | None

    def __call__(self, image: Path, outputs: Mapping[str, Path], **options: Any) -> Record:
        start = time.perf_counter()
        entry = self.journal and self.journal.entry(image)
        files = [image, options["mask"], options["seeds"], *outputs.values()]
        is_kept = self.asked.skip_existing and outputs["labels"].exists()
        missing = {kind: p for kind, p in outputs.items() if not (is_kept and p.exists())}
        named = {"input": str(image), "outputs": {kind: str(p) for kind, p in outputs.items()}}
        named |= {"kept": [kind for kind in outputs if kind not in missing]} if is_kept else {}
        if not (missing or entry or self.asked.as_json):
            return named
        if not missing and entry and (record := entry.load(files)):
            return record | named
        with _errors.blaming(image):
            if entry:
                entry.clear()
            options |= {kind: _paths.with_folder(path) for kind, path in missing.items()}
            options["regions"] = entry if self.asked.regions else None
            options |= {"_preview": bool(self.asked.report), "overwrite": self.asked.overwrite}
            if is_kept:
                done = self._take_up(image, outputs, options, bool(missing))
            else:
                done = tiled.segment(image, out=options.pop("labels"), **options)
        record = {"input": str(image)} | _record(done) | named
        record["seconds"] = round(time.perf_counter() - start, 4)
        if entry:
            if self.asked.report:
                record["_page"] = draw_picture(entry.picture, done, options["view"])
            entry.save(record, files)
        return record

    def _take_up(
        self, image: Path, outputs: Mapping[str, Path], options: dict[str, Any], writes: bool
    ) -> tiled.Segmentation:
        """Measure the labels that exist. Segment again only for what no file holds."""
        asked, labels, model = self.asked, outputs["labels"], options.get("model")
        maps = {name: options.pop(name) for name in MAPS if name in options}
        is_default = model or isinstance(options["segmenter"], texseg.TextureSegmenter)
        confidence = outputs.get("confidence")
        if confidence and confidence.suffix.lower() == ".png":
            confidence = None  # It is rounded.
        lacks_confidence = is_default and (asked.regions or asked.report) and not confidence
        is_judged = model and (asked.as_json or asked.report or asked.table)
        if not (maps or lacks_confidence or options["seeds"]):
            if not is_judged:
                return measure_stored(image, labels, confidence, **options)
            earlier = self._earlier_rows.get(file_cell(str(image)))
            if earlier and not (writes or asked.as_json or asked.report or asked.regions):
                done = measure_stored(image, labels, confidence, **options)
                if _areas(earlier) == _areas(done.table):  # So it is about these labels.
                    return _with_verdicts(done, earlier)
        with tempfile.TemporaryDirectory(".part", ".texseg-", labels.parent) as folder:
            if lacks_confidence:  # If a rounded one is due as well, it is made from this.
                rounded, confidence = maps.get("confidence"), Path(folder, "confidence.tif")
                maps["confidence"] = confidence
            if "novelty" in outputs:
                maps.setdefault("novelty", Path(folder, "novelty.tif"))
            only_maps: Any = options | dict.fromkeys(("overlay", "polygons", "regions", "_preview"))
            again = tiled.segment(image, out=Path(folder, "labels.tif"), **maps, **only_maps)
            if lacks_confidence and rounded and confidence:
                io.write_confidence(rounded, io.read_image(confidence).pixels)
            options["model"] = again.model
            done = _with_verdicts(measure_stored(image, labels, confidence, **options), again.table)
        return replace(done, warning=again.warning, colours=again.colours)

    @cached_property
    def _earlier_rows(self) -> dict[str, list[Record]]:
        """Those of the table that is to be replaced, by file."""
        rows: dict[str, list[Record]] = defaultdict(list)
        try:
            with open(self.asked.table or "", encoding="utf-8-sig", newline="") as file:
                for row in csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC):
                    cells = {name: v for name, v in row.items() if v != "" or name == "warning"}
                    rows[row["file"]].append(cells)
        except OSError, ValueError, KeyError, csv.Error:  # There is none, or it has been edited.
            return {}
        return rows


def _slice_of(row: Mapping[str, Any]) -> tuple[Any, ...]:
    return row.get("t"), row.get("z")


def _areas(rows: list[Record]) -> list[tuple[Any, ...]]:
    return [(*_slice_of(row), row["class"], row.get("pixels")) for row in rows if row.get("class")]


def _with_verdicts(done: tiled.Segmentation, rows: list[Record]) -> tiled.Segmentation:
    """Take over what other rows of the same image have from the model."""
    found = {_slice_of(row): {name: row[name] for name in _VERDICT if name in row} for row in rows}
    table = [row | found.get(_slice_of(row), {}) for row in done.table]
    scores = (row["novelty_score"] for row in rows if "novelty_score" in row)
    return replace(done, table=table, novelty_score=max(scores, default=None))


def _record(done: tiled.Segmentation) -> Record:
    assert done.source
    return {
        "read_as": done.source.describe(),
        "shape": done.source.shape,
        "bands": done.source.bands,
        "n_classes": len({row["class"] for row in done.table if row["class"] and row["pixels"]}),
        "classes": done.table,
        "warning": done.warning and _errors.describe(done.warning),
        "novelty_score": done.novelty_score,
    } | ({"seed_colours": done.colours} if done.colours else {})
