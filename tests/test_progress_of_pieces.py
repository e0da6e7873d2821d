"""`progress=` for files, stacks and tiles: it rises to 1, and an exception in it cancels."""

from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from scenes import IMAGE, fitted_model

from texseg import tiled

MODEL = fitted_model()
LONG = np.tile(IMAGE, (1, 6))
RUNS = {
    "image": lambda **options: tiled.segment(IMAGE, overlay="o.png", **options),
    "stack": lambda **options: tiled.segment(np.stack([IMAGE] * 3), axes="ZYX", **options),
    "tiles": lambda **options: tiled.predict(MODEL, LONG, tile_size=256, **options),
    "dask": lambda **options: tiled.predict(MODEL, da.from_array(LONG), tile_size=256, **options),
}


@pytest.mark.parametrize("way", RUNS)
def test_shares_rise_to_one(way):
    shares = []
    RUNS[way](progress=shares.append)
    assert shares == sorted(set(shares)) and shares[0] >= 0 and shares[-1] == 1
    assert way == "image" or len(shares) >= 3


@pytest.mark.parametrize("way", RUNS)
@pytest.mark.parametrize("at", [0.5, 1])
def test_an_exception_cancels_and_leaves_no_file(way, at):
    def cancel(share):
        if share >= at:
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        RUNS[way](out="l.zarr", confidence="c.tif", progress=cancel)
    assert not list(Path().iterdir())


def test_a_fit_reports_too():
    shares = []
    tiled.fit([IMAGE, IMAGE[::-1]], progress=shares.append)
    assert shares == sorted(set(shares)) and len(shares) > 2 and shares[-1] == 1
