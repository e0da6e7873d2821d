"""The features of the command line, each as a whole process."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from timing import Measurement, best_ms

from interfaces.forms import Scene, as_volume

# The process tells its own peak, since the figure that its parent is given includes the parent's.
PROGRAM = """
import atexit, sys
from texseg.cli import main
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
sys.exit(main())
"""


def _run(arguments: str, folder: Path, peaks: list[int]) -> None:
    command = [sys.executable, "-c", PROGRAM, *arguments.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"texseg {arguments}: {done.stderr}")
    peaks.append(1024 * int(done.stderr.split("VmHWM:")[1].split()[0]))


def measure_all(scene: Scene, folder: Path, is_large: bool) -> Iterator[Measurement]:
    form, (height, width) = scene.form, scene.form.shape
    if form.layout in ("Fortran", "strided"):  # A TIFF has no such layout.
        return
    planar = form.layout == "planar"
    tifffile.imwrite(
        folder / "in.tif",
        np.moveaxis(scene.image, 2, 0) if planar else scene.image.squeeze(),
        photometric="rgb" if form.bands == 3 else "minisblack",
        planarconfig=None if form.bands == 1 else "separate" if planar else "contig",
        byteorder=scene.image.dtype.byteorder.replace("|", "="),
    )
    for name, plane in {"seeds": scene.seeds, "truth": scene.truth, "mask": scene.mask}.items():
        if plane is not None:
            tifffile.imwrite(folder / f"{name}.tif", plane.astype(np.uint8))
    plain = "in.tif --overwrite --threads 1"
    given = plain + " --mask mask.tif" * bool(form.mask)
    np.save(folder / "volume.npy", as_volume(scene.image))
    np.save(folder / "volume_seeds.npy", as_volume(scene.seeds))
    volume = "volume.npy --axes ZYXC --volume --pixel-size 1,1,1um --overwrite --threads 1"
    predict = f"segment {given} --model in.model"
    commands = {
        "segment": f"segment {given}",
        "with seeds": f"segment {given} --seeds seeds.tif",
        "fit": f"fit {given} --seeds seeds.tif -o in.model",
        "fit one class": f"fit {given} --one-class -o good.model",
        "predict": predict,
        "inspection": f"segment {given} --model good.model -o inspected.tif",
        "with confidence": f"{predict} --confidence confidence.tif",
        "overlay": f"{predict} --overlay overlay.png",
        "summary": f"{predict} --table table.csv",
        "with probabilities": f"{predict} --probabilities probabilities.tif",
        "with novelty": f"{predict} --novelty novelty.tif",
        "with corrections": f"{predict} --seeds seeds.tif",
        "region table": f"{predict} --regions regions.csv",
        "write polygons": f"{predict} --polygons labels.geojson",
        "shapes as mask": f"segment {plain} --model in.model --mask labels.geojson",
        "report": f"{predict} --report report.html",
        "to Zarr": f"{predict} -o labels.ome.zarr",
        "volume": f"segment {volume}",
        "volume with seeds": f"segment {volume} --seeds volume_seeds.npy",
        "within a budget": f"{predict} --memory {128 + form.bands * 16}MiB",
        "quadtree method": f"segment {given} --method quadtree",
        "histogram method": f"segment {given} --method histogram",
        "info": "info in.model in.tif",
        "score": "score in_labels.tif truth.tif",
        "impulse texture": f"synth impulse -o grain.png --overwrite --size {height} {width}",
    }
    for name, arguments in commands.items():
        peaks: list[int] = []
        ms = best_ms(partial(_run, arguments, folder, peaks), 0, 1 if is_large else 2)
        yield Measurement(name, ms, max(peaks))
