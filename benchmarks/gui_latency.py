"""Time the napari plugin, from the brush's lifting until new labels are on the screen.

It needs the `gui` extra and a display: xvfb-run python benchmarks/gui_latency.py
"""

import statistics
import time

import napari
import numpy as np
from timing import report
from viewer_user import User, pause, wait_until

from texseg import synth
from texseg.gui import dock

STROKES = 9


def scene(side, rng=0):
    """Return an RGB image of three textures in upright bands."""
    layout = np.broadcast_to(np.arange(side) * 3 // side + 1, (side, side))
    bands = [synth.gaussian_fields(layout, [128] * 3, [8, 20, 40], rng=[rng, n]) for n in range(3)]
    return np.stack(bands, axis=-1).clip(0, 255).astype(np.uint8)


def stroke(user, n, side):
    """Paint the n-th stroke. Each class gets its own in turn, all about the image's middle."""
    x, y = side * (0.28, 0.5, 0.72)[n % 3], side * (0.42 + 0.015 * n)
    user.paint(n % 3 + 1, (y, x - 0.02 * side), (y, x + 0.02 * side))


def timed_stroke(user, n, side):
    """Return the milliseconds until the labels are computed, are drawn, and are final."""
    controller, times = user.controller, {}
    before = controller.update

    def note(name, is_due):
        if is_due:
            times.setdefault(name, 1000 * (time.perf_counter() - user.lifted))

    def on_change():
        note("computed", controller.update is not before)

    def on_frame():
        note("drawn", "computed" in times)
        note("final", "computed" in times and controller.update.is_final)

    controller.changed.connect(on_change)
    user.canvas.frameSwapped.connect(on_frame)
    stroke(user, n, side)
    wait_until(lambda: "final" in times)
    controller.changed.disconnect(on_change)
    user.canvas.frameSwapped.disconnect(on_frame)
    user.wait()
    return times


def main():
    viewer = napari.Viewer()
    viewer.window.resize(1280, 720)
    user = User(viewer, dock(viewer))
    cases = [
        ("512 x 512", 512, 1, 1, 150),
        ("512 x 512, the second of two marked", 512, 2, 1, 150),
        ("2048 x 2048, all in view", 2048, 1, 1, 500),
        ("2048 x 2048, a quarter in view", 2048, 1, 2, 500),
    ]
    for name, side, images, zoom, target in cases:
        for canvas in user.widget.project.canvases:
            canvas.clear()
        viewer.layers.clear()
        for index in range(images):
            viewer.add_image(scene(side, index))
            user.wait()
            if len(user.table) < 3:
                user.press("add")
            viewer.fit_to_view()
            viewer.scene.camera.zoom *= zoom
            for n in range(3):
                stroke(user, n, side)
            user.wait()
        pause(200)
        runs = [timed_stroke(user, n, side) for n in range(3, 3 + STROKES)]
        for moment in ("computed", "drawn", "final"):
            median = statistics.median(run[moment] for run in runs)
            report(f"{name}: {moment}, ms", median, at_most=target if moment == "drawn" else None)
    viewer.close()


if __name__ == "__main__":
    main()
