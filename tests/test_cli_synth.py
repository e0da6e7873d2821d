"""`texseg synth`."""

import numpy as np
import pytest
from files import ids
from small_scene import TRUTH

from texseg import io

pytestmark = pytest.mark.usefixtures("small_files")


@pytest.mark.parametrize(
    "kind",
    [
        "impulse --size 128 160 --eccentricity 3",
        "bandpass --size 128 160 --region 4",
        "fields 100,20 130,20 --size 128 160 --layout split",
        "mosaic a.png strokes.png --size 128 160",
        "phase a.png --distribution two-point",
        "resynthesize a.png",
    ],
)
def test_synth_repeats_with_a_seed(run, kind):
    for name, seed in (("x.png", 1), ("y.tif", 1), ("z.png", 2)):
        run(f"synth {kind} -o {name} --seed {seed}")
    x, y, z = (io.read_image(name).pixels for name in ("x.png", "y.tif", "z.png"))
    assert x.shape == TRUTH.shape
    assert np.array_equal(x, y.round().clip(0, 255))
    assert not np.array_equal(x, z)


def test_synth_writes_the_truth(run):
    run("synth fields 10,0 20,0 30,0 -o f.png --truth t.tif")
    assert np.array_equal(io.read_image("f.png").pixels, 10 * ids("t.tif"))
