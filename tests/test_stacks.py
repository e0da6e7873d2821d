"""Stacks through `texseg.tiled`: one model, read and written a slice at a time."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from scenes import LAYOUT, dots, mosaic

import texseg
from texseg import io, tiled
from texseg.cli import main

TRUTH = np.stack([LAYOUT, LAYOUT[::-1], LAYOUT[:, ::-1], LAYOUT[::-1, ::-1], LAYOUT])
STACK = np.stack([mosaic(layout, rng) for rng, layout in enumerate(TRUTH)])
MODEL = texseg.TextureSegmenter().fit(list(STACK), seeds=[None] * 5)
LABELS = np.stack([MODEL.predict(plane).labels for plane in STACK])
NAMED = {"metadata": {"axes": "ZYX"}}


def saved(name, write):
    write(name)
    return name


KINDS = {
    "array": lambda: STACK,
    "dask": lambda: da.from_array(STACK, (2, 100, 200)),
    "npy": lambda: saved("a.npy", lambda name: np.save(name, STACK)),
    "zarr": lambda: saved("a.zarr", lambda n: zarr.create_array(n, data=STACK, chunks=(2, 99, 99))),
    "imagej": lambda: saved("a.tif", lambda n: tifffile.imwrite(n, STACK, imagej=True, **NAMED)),
    "lzw": lambda: saved("a.tif", lambda n: tifffile.imwrite(n, STACK, compression="lzw")),
    "planes": lambda: saved(
        "a.tif",
        lambda n: tifffile.imwrite(
            n, STACK, planarconfig="separate", photometric="minisblack", tile=(64, 64)
        ),
    ),
    "grey as colour": lambda: saved(
        "a.tif",
        lambda n: tifffile.imwrite(
            n, np.stack([STACK] * 3, -1), compression="zlib", metadata={"axes": "ZYXS"}
        ),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_stack_gets_the_labels_of_one_model(kind):
    stack = KINDS[kind]()
    done = tiled.segment(stack, axes="ZYX")
    assert np.array_equal(done.labels, LABELS) and done.model.to_bytes() == MODEL.to_bytes()
    assert [row["pixels"] for row in done.table if row["z"] == 3] == np.bincount(LABELS[3].ravel())[
        1:
    ].tolist()
    assert np.array_equal(
        np.asarray(tiled.predict(MODEL, stack, axes="ZYX", tile_size=256)), LABELS
    )


@pytest.mark.parametrize("suffix", ["tif", "npy", "zarr"])
@pytest.mark.parametrize("kind", ["array", "dask"])
def test_masks_and_outputs_of_a_stack(kind, suffix):
    mask = TRUTH[0] != 2
    expected = np.stack([MODEL.predict(plane, mask=mask).labels for plane in STACK])
    tiled.predict(MODEL, KINDS[kind](), axes="ZYX", mask=mask, out=f"l.{suffix}")
    assert np.array_equal(io.read_labels(f"l.{suffix}"), expected)


def test_bands_may_lie_on_any_axis():
    bands = np.stack([STACK[:2], 255 - STACK[:2]])
    first = tiled.segment(bands, axes="CTYX").labels
    assert np.array_equal(first, tiled.segment(np.moveaxis(bands, 0, -1), axes="tyxc").labels)
    with pytest.raises(ValueError, match="pass axes="):
        tiled.segment(bands)


def test_a_list_is_fitted_as_by_the_command():
    for n in range(2):
        io.write_image(f"{n}.png", STACK[n])
        io.write_labels(f"s{n}.tif", dots(TRUTH[n], [4, 5, 6]))
    assert main(["fit", "0.png", "1.png", "--seeds", "s0.tif", "s1.tif", "-o", "m"]) == 0
    model = tiled.fit(["0.png", "1.png"], seeds=["s0.tif", "s1.tif"])
    assert model.classes == (4, 5, 6) and model.to_bytes() == texseg.load_model("m").to_bytes()


def test_memory_does_not_grow_with_the_length_of_a_stack():
    peaks = []
    for count in (4, 4, 40):
        stack = np.broadcast_to(STACK[0], (count, *LAYOUT.shape))
        tifffile.imwrite("a.tif", stack, compression="zstd", photometric="minisblack", **NAMED)
        tracemalloc.start()
        tiled.segment(
            "a.tif", model=MODEL, out="l.tif", confidence="c.tif", overlay="o.tif", overwrite=True
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 18 * STACK[0].nbytes
