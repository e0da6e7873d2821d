"""Time the napari plugin, from what the user does until new labels are on the screen.

It needs the `gui` extra and a display: xvfb-run python benchmarks/gui_latency.py
"""

import argparse
import statistics
import time
from functools import partial
from typing import NamedTuple

import dask.array as da
import napari
import numpy as np
from timing import report
from viewer_user import User, pause, wait_until

from texseg import synth
from texseg.gui import dock

STROKES = 9
SLICES, SLIDE_TILES = 16, 32


class Case(NamedTuple):
    title: str
    side: int = 512
    target: int | None = None  # ms, until a stroke's labels are drawn
    images: int = 1
    zoom: int = 1
    kind: str = "image"


CASES = {
    "small": Case("512 x 512", target=150),
    "two": Case("512 x 512, the second of two marked", target=150, images=2),
    "large": Case("2048 x 2048, all in view", 2048, 500),
    "zoomed": Case("2048 x 2048, a quarter in view", 2048, 500, zoom=2),
    "volume": Case(f"{SLICES} x 256 x 256", 256, kind="volume"),
    "slide": Case("16384 x 16384 in Dask, 512 in view", zoom=SLIDE_TILES, kind="slide"),
}


def scene(side, rng=0):
    """Return an RGB image of three textures in upright bands."""
    layout = np.broadcast_to(np.arange(side) * 3 // side + 1, (side, side))
    bands = [synth.gaussian_fields(layout, [128] * 3, [8, 20, 40], rng=[rng, n]) for n in range(3)]
    return np.stack(bands, axis=-1).clip(0, 255).astype(np.uint8)


def layer(case, rng):
    """Return the arguments of `add_image`. A slide has a whole scene about its middle."""
    if case.kind == "volume":
        slices = [scene(case.side, z)[..., 0] for z in range(SLICES)]
        return {"data": np.stack(slices), "scale": (2, 1, 1)}
    image = scene(case.side, rng)
    if case.kind == "slide":
        tile = np.roll(image, case.side // 2, axis=1)
        tiles = (da.from_array(tile[::step, ::step]) for step in (1, 4, 16))
        return {"data": [da.tile(tile, (SLIDE_TILES, SLIDE_TILES, 1)) for tile in tiles]}
    return {"data": image}


def stroke(user, n, case):
    """Paint the n-th stroke, and return when the brush lifted. The classes take turns."""
    corner = case.side * (SLIDE_TILES - 1) / 2 * (case.kind == "slide")
    x, y = corner + case.side * np.array([(0.28, 0.5, 0.72)[n % 3], 0.42 + 0.015 * n])
    user.paint(n % 3 + 1, (y, x - 0.02 * case.side), (y, x + 0.02 * case.side))
    return user.lifted


def timed(user, act):
    """Return the milliseconds until the labels are computed, are drawn, and are final."""
    controller, moments = user.controller, {}
    before = controller.update

    def note(name, is_due):
        if is_due:
            moments.setdefault(name, time.perf_counter())

    def on_change():
        note("computed", controller.update not in (before, None))

    def on_frame():
        note("drawn", "computed" in moments)
        note("final", "computed" in moments and controller.update.is_final)

    controller.changed.connect(on_change)
    user.canvas.frameSwapped.connect(on_frame)
    start = time.perf_counter()
    lifted = act()
    wait_until(lambda: "final" in moments)
    controller.changed.disconnect(on_change)
    user.canvas.frameSwapped.disconnect(on_frame)
    user.wait()
    start = lifted if isinstance(lifted, float) else start
    return {name: 1000 * (moment - start) for name, moment in moments.items()}


def time_case(user, case, strokes):
    viewer, widget = user.viewer, user.widget

    def report_drawn(name, act):
        report(f"{case.title}: {name}, ms", timed(user, act)["drawn"])

    for canvas in widget.project.canvases:
        canvas.clear()
    viewer.layers.clear()
    user.wait()
    for index in range(case.images):
        add = partial(viewer.add_image, **layer(case, index))
        if case.images == 1:
            report_drawn("opened", add)
            report_drawn(
                "one more class", partial(widget._slider.setValue, widget._slider.value() + 1)
            )
        else:
            add()
        user.wait()
        viewer.fit_to_view()
        viewer.scene.camera.zoom *= case.zoom
        user.wait()
        for n in range(3):
            if len(user.table) <= n:
                user.press("add")
            stroke(user, n, case)
            user.wait()
    pause(200)
    runs = [timed(user, partial(stroke, user, n, case)) for n in range(3, 3 + strokes)]
    for moment in ("computed", "drawn", "final"):
        median = statistics.median(run[moment] for run in runs)
        report(
            f"{case.title}: {moment}, ms",
            median,
            at_most=case.target if moment == "drawn" else None,
        )
    for doubt in ("where it is unsure", "what is novel"):
        report_drawn(doubt, partial(user.choose, widget._doubts, doubt))
    user.choose(widget._doubts, "nothing")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--strokes", type=int, default=STROKES, help="that are timed in each")
    options = parser.parse_args()
    viewer = napari.Viewer()
    viewer.window.resize(1280, 720)
    user = User(viewer, dock(viewer))
    for name in options.cases:
        time_case(user, CASES[name], options.strokes)
    viewer.close()


if __name__ == "__main__":
    main()
