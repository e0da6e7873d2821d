"""One small job for an installed texseg, and one for each extra that is named. See release.mk."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import texseg
from texseg import io

IMAGE = np.random.default_rng(0).normal(128, [5] * 128 + [30] * 128, (256, 256)).astype(np.uint8)


def segment(line):
    subprocess.run([Path(sys.executable).with_name("texseg"), "segment", *line.split()], check=True)


def assert_halves(labels):
    assert {labels[..., 128, 60].max(), labels[..., 128, 200].max()} == {1, 2}


def plain():
    io.write_image("image.png", IMAGE)
    segment("image.png --overlay overlay.png")
    assert_halves(io.read_labels("image_labels.tif").ids)


def plot():
    texseg.plot.segmentation(IMAGE, texseg.segment(IMAGE)).savefig("figure.png")
    assert io.read_image("figure.png").bands == 3


def dask():
    import dask.array
    import distributed

    lazy = dask.array.from_array(IMAGE, 128)
    with distributed.Client(processes=False, dashboard_address=None):
        texseg.tiled.predict(texseg.tiled.fit(lazy), lazy, out="labels.zarr")
    assert_halves(io.read_labels("labels.zarr").ids)


def volumes():
    np.save("stack.npy", np.stack([np.roll(IMAGE, 9 * z, 0) for z in range(3)]))
    for name in ("labels.nii.gz", "labels.mrc"):
        segment(f"stack.npy --pixel-size 2,1,1um --classes 2 -o {name}")
        assert_halves(io.read_labels(name).ids)


def geo():
    segment("image.png -o geo.tif --polygons outlines.gpkg")
    assert_halves(io.read_seeds("outlines.gpkg", like=io.read_image("image.png")).ids)


def deep():
    seeds = np.zeros_like(IMAGE)
    seeds[40:200, 60], seeds[40:200, 200] = 1, 2
    io.write_labels("seeds.png", seeds)
    segment("image.png --seeds seeds.png --deep -o deep.tif")
    assert_halves(io.read_labels("deep.tif").ids)


def gui():
    import napari
    from qtpy.QtCore import QTimer

    viewer = napari.Viewer()
    viewer.add_image(IMAGE)
    controller = viewer.window.add_plugin_dock_widget("texseg", "Paint and see")[1]._controller
    controller.changed.connect(lambda: controller.update and QTimer.singleShot(0, close))
    close = viewer.window._qt_window.close
    QTimer.singleShot(120_000, close)
    napari.run()
    assert_halves(controller.update.labels)


if __name__ == "__main__":
    for job in ("plain", *sys.argv[1:]):
        globals()[job]()
        print(f"texseg {texseg.__version__} in {sys.prefix}: {job} works")
