"""Running ``texseg segment`` over its files, and writing what covers them all."""

import errno
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
lazy import hashlib

import numpy as np

from texseg._atomic import atomic_path
from texseg.cli import _errors, _paths, _report
from texseg.cli._bar import Bar
from texseg.cli._worker import Asked, Worker
from texseg.tiled._batch import Job, Outcome, segment_files
lazy from texseg.cli._journal import Journal, Record
lazy from texseg.cli._page import write_page
lazy from texseg.tiled import _csv

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_NO_SETTINGS = ("image", "outputs", "seeds", "mask", "memory", "scheduler", "threads")


def run_batch(jobs: Sequence[Job], asked: Asked, threads: int | None, memory: int) -> list[Record]:
    """Do each file, and say what became of it. Only a full disk ends the run."""
    beside = asked.table or asked.regions or asked.report
    journal = Journal(beside, _settings(jobs[0], asked)) if beside else None
    records: list[Record] = []
    is_complete = False

    def show(share: float) -> None:
        index = min(int(share * len(jobs)), len(jobs) - 1)
        bar.show(index, share * len(jobs) - index)

    work = Worker(asked, journal)
    outcomes = segment_files(jobs, work=work, threads=threads, memory=memory, progress=show)
    try:
        with Bar(len(jobs)) as bar, closing(outcomes):
            for outcome in outcomes:
                bar.clear()
                records.append(_tell(jobs[len(records)], outcome, asked))
        if journal:
            _write_summaries(records, journal, asked)
        is_complete = True
    finally:
        # After a complete run, a table alone can be made again without the model.
        is_needed = asked.skip_existing and bool(asked.regions or asked.report)
        if not is_complete:
            is_needed = asked.skip_existing or (bool(records) and len(jobs) > 1)
        if journal and not is_needed:
            journal.remove()
    return records


def _settings(job: Job, asked: Asked) -> Mapping[str, Any]:
    """Return all that a file's record depends on, but for files."""
    settings = {name: value for name, value in job.items() if name not in _NO_SETTINGS}
    if model := job.get("model"):
        settings["model"] = hashlib.sha256(model.to_bytes()).hexdigest()
    return settings | {"asked": (bool(asked.regions), bool(asked.report))}


def _tell(job: Job, outcome: Outcome, asked: Asked) -> Record:
    image, (record, error, remarks) = job["image"], outcome
    if error:
        if getattr(error, "errno", None) in _DISK_FULL:
            raise error
        record = {"input": str(image), "error": _errors.describe(error)}
        _errors.remark(record["error"])
    elif not asked.as_json:
        _report.say_colours(job["seeds"] or image, record.get("seed_colours", {}))
        _report.say_record(record, _no_class(asked))
    for message in dict.fromkeys(map(_errors.describe, remarks)):
        _errors.remark(f"{image}: {message}")
    return dict(record)


def _write_summaries(records: Sequence[Record], journal: Journal, asked: Asked) -> None:
    done = [record for record in records if "error" not in record]
    if not done:
        return
    if asked.table:
        tables = ((record["input"], record["classes"]) for record in done)
        path = _paths.with_folder(asked.table)
        _csv.write_table(path, tables, rejects=asked.rejects, overwrite=asked.overwrite)
    if asked.regions:
        entries = {record["input"]: journal.entry(Path(record["input"])) for record in done}
        names = (name for entry in entries.values() for name in next(entry.regions()))
        with (
            atomic_path(_paths.with_folder(asked.regions), overwrite=asked.overwrite) as scratch,
            _csv.open_regions(scratch, _csv.region_columns(["file", *names])) as add,
        ):
            for name, entry in entries.items():
                for table in entry.regions():
                    add(
                        table
                        | {"file": np.full(len(table["region"]), _csv.file_cell(name), object)}
                    )
    if asked.report:
        path = _paths.with_folder(asked.report)
        write_page(path, records, journal, _no_class(asked), asked.overwrite)


def _no_class(asked: Asked) -> str:
    return "rejected" if asked.rejects else "unassigned"
