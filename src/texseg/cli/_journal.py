"""What a batch has found so far, kept on the disk so that an interrupted one can resume."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from texseg._atomic import atomic_path
from texseg._regions import Columns

type Record = dict[str, Any]


class Journal:
    """A hidden folder beside a table or a report, with an entry for each image."""

    def __init__(self, beside: Path, settings: object) -> None:
        target = Path(os.path.realpath(beside))
        self.folder = target.with_name(f".texseg-{_digest(target.name)[:16]}.journal")
        self._settings = repr(settings)

    def entry(self, image: Path) -> Entry:
        """Return an image's entry, which may not be written yet."""
        return Entry(self.folder, _digest(str(image.absolute())), self._settings)

    def remove(self) -> None:
        """Delete the folder."""
        shutil.rmtree(self.folder, ignore_errors=True)


class Entry:
    """An image's record, its picture and its regions, which come as this is called with rows."""

    def __init__(self, folder: Path, key: str, settings: str) -> None:
        self.folder, self._settings = folder, settings
        self._record, self._regions = folder / f"{key}.json", folder / f"{key}.regions"
        self.picture = folder / f"{key}.jpg"

    def clear(self) -> None:
        """Make ready for the image to be done afresh."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in (self._record, self._regions, self.picture):
            path.unlink(missing_ok=True)

    def __call__(self, table: Columns) -> None:
        with self._regions.open("ab") as file:
            np.save(file, np.array(list(table)))
            for column in table.values():
                np.save(file, column.astype(str) if column.dtype == object else column)

    def regions(self) -> Iterator[Columns]:
        """Yield the rows that it was called with."""
        with self._regions.open("rb") as file:
            while file.peek(1):
                yield {name: np.load(file) for name in np.load(file).tolist()}

    def save(self, record: Mapping[str, Any], files: Iterable[Path | None]) -> None:
        """Complete the entry. It holds while the settings and these files stay as they are."""
        with atomic_path(self._record) as scratch:
            scratch.write_text(json.dumps({"stamp": self._stamp(files), "record": record}), "ascii")

    def load(self, files: Iterable[Path | None]) -> Record | None:
        """Return the record, if it still holds."""
        with suppress(OSError, ValueError):
            saved = json.loads(self._record.read_bytes())
            if saved["stamp"] == self._stamp(files):
                return dict(saved["record"])
        return None

    def _stamp(self, files: Iterable[Path | None]) -> str:
        states = [path and ((s := path.stat()).st_size, s.st_mtime_ns) for path in files]
        return _digest(repr((self._settings, states)))


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
