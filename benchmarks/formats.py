"""Pass every image under DATA/formats through `texseg segment`, and check that labels line up.

    python benchmarks/formats.py --data DATA

The folder may hold any images, in subfolders. docs/reference/files.md names the public sets
that were used.
"""

import argparse
import contextlib
import json
import tempfile
import warnings
from io import StringIO
from pathlib import Path

import numpy as np
import rasterio

from texseg import cli, io
from texseg.cli._paths import find_images


def segment(images: list[Path], out: Path) -> list[dict]:
    """Run the command and return its record of each image. It prints why it refuses any."""
    with contextlib.redirect_stdout(StringIO()) as report:
        cli.main(["segment", *map(str, images), "-o", str(out), "--json"])
    return json.loads(report.getvalue())["images"]


def faults(image: Path, labels: Path) -> list[str]:
    """Compare labels with the image as texseg reads it and, for a GeoTIFF, as GDAL does."""
    source, ids = io.read_image(image), io.read_labels(labels).ids
    if ids.shape != source.shape:
        return ["shape"]
    checks = {"mask": np.all((ids > 0) == (True if source.mask is None else source.mask))}
    if source.placement:
        with rasterio.open(image) as original, rasterio.open(labels) as written:
            checks["CRS"] = original.crs == written.crs
            checks["transform"] = original.transform == written.transform
            checks["GDAL's mask"] = np.array_equal(original.dataset_mask() > 0, ids > 0)
    return [name for name, passed in checks.items() if not passed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    folders = sorted(p for p in (parser.parse_args().data / "formats").iterdir() if p.is_dir())
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    failed = False
    print("| Folder | Files | Lined up | Refused | Seconds |\n|---|---|---|---|---|")
    for folder in folders:
        # Files of one stem would clash in one output folder, so each suffix is a run of its own.
        files = find_images([folder])
        runs = [[f for f in files if f.suffix == suffix] for suffix in {f.suffix for f in files}]
        with tempfile.TemporaryDirectory() as out:
            records = [r for n, run in enumerate(runs) for r in segment(run, Path(out, str(n)))]
            done = [record for record in records if "error" not in record]
            found = {
                r["input"]: faults(Path(r["input"]), Path(r["outputs"]["labels"])) for r in done
            }
        wrong = {name: kinds for name, kinds in found.items() if kinds}
        counts = f"{len(records)} | {len(done) - len(wrong)} | {len(records) - len(done)}"
        print(f"| {folder.name} | {counts} | {sum(r['seconds'] for r in done):.2f} |")
        for name, kinds in wrong.items():
            print(f"{name}: wrong {', '.join(kinds)}")
        failed |= bool(wrong)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
