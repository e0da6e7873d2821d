"""Tiles through Dask: on threads, and on a cluster of two worker processes."""

import os
import time

import dask.array as da
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster, get_task_stream
from large_scene import IMAGE, MASK, MASKED_LABELS, MODEL, WHOLE_LABELS

import texseg
from texseg import io, tiled
from texseg.cli import main


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    folder = str(tmp_path_factory.mktemp("workers"))
    with (
        LocalCluster(n_workers=2, processes=True, local_directory=folder, **options) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.mark.parametrize("chunks", [-1, (100, 333), ((1, 1498, 1), (1700, 57))])
def test_any_chunking_gives_the_labels_of_the_whole(chunks):
    image = da.from_array(IMAGE, chunks)
    labels = tiled.predict(MODEL, image, mask=da.from_array(MASK, 450), tile_size=512)
    assert isinstance(labels, da.Array) and labels.numblocks == (3, 3)
    assert np.array_equal(labels.compute(scheduler="threads"), MASKED_LABELS)


def test_masked_arrays_bands_first_and_an_image_within_the_halo():
    image = da.from_array(np.ma.array(IMAGE, mask=~MASK)[None], 400)
    labels = tiled.predict(MODEL, image, channel_axis=0, tile_size=768)
    assert np.array_equal(labels.compute(), MASKED_LABELS)
    thin = IMAGE[:40]
    labels = tiled.predict(MODEL, da.from_array(thin, 30), tile_size=512)
    assert np.array_equal(labels.compute(), MODEL.predict(thin))


def test_nothing_is_computed_early_and_each_task_takes_one_thread(monkeypatch):
    reads, threads, predict = [], [], texseg.Model.predict

    def spy(self, image, **options):
        threads.append(options["threads"])
        return predict(self, image, **options)

    monkeypatch.setattr(texseg.Model, "predict", spy)
    image = da.from_array(IMAGE[:300], 300)
    image = image.map_blocks(lambda block: reads.append(1) or block, meta=image._meta)
    labels = tiled.predict(MODEL, image, tile_size=512)
    assert not reads
    labels.compute()
    assert reads and set(threads) == {1}


def test_fit_takes_a_dask_array():
    part = IMAGE[:300, :400]
    assert tiled.fit(da.from_array(part, 170)).to_bytes() == tiled.fit(part).to_bytes()


def test_a_cluster_writes_zarr_and_tiff(client, tmp_path):
    zarr.create_array(tmp_path / "in.zarr", data=IMAGE, chunks=(300, 300))
    with client.as_current():
        assert tiled._dask.workers_write("out.zarr")
        stack = da.from_array(np.stack([IMAGE[:300]] * 2), 200)
        tiled.predict(MODEL, stack, axes="ZYX", out=tmp_path / "stack.zarr", tile_size=768)
        assert np.array_equal(
            io.read_labels(tmp_path / "stack.zarr").ids[1], MODEL.predict(IMAGE[:300])
        )
        for name in ("out.zarr", "out.tif"):
            image = da.from_zarr(tmp_path / "in.zarr")
            tiled.predict(MODEL, image, out=tmp_path / name, tile_size=768)
            assert np.array_equal(io.read_labels(tmp_path / name), WHOLE_LABELS)


@pytest.mark.parametrize("name", ["in.tif", "in.png"])
def test_the_command_uses_a_running_cluster(client, monkeypatch, name):
    monkeypatch.setattr("texseg.tiled._tiles.BEST_SIDE", 256)
    io.write_image(name, IMAGE)
    io.write_labels("mask.png", MASK)
    MODEL.save("model")
    line = f"segment {name} --model model --mask mask.png --scheduler {client.scheduler.address}"
    with get_task_stream(client) as stream:
        assert main(line.split()) == 0
    assert len(stream.data) == 9 and len({task["worker"] for task in stream.data}) == 2
    assert np.array_equal(io.read_labels("in_labels.tif"), MASKED_LABELS)


def test_the_labels_are_the_same_when_a_worker_is_killed_in_mid_run(client, tmp_path):
    def hold_last(block, block_id, note=tmp_path / "pid"):
        """The first worker to reach the last chunk says who it is, and waits there."""
        if block_id == (4, 5) and not note.exists():
            note.with_suffix(".new").write_text(str(os.getpid()))
            note.with_suffix(".new").rename(note)
            time.sleep(60)
        return block

    image = da.from_array(IMAGE, 300)
    image = image.map_blocks(hold_last, meta=image._meta)
    labels = client.persist(tiled.predict(MODEL, image, mask=MASK, tile_size=512))
    workers = {pid: address for address, pid in client.run(os.getpid).items()}
    deadline = time.monotonic() + 60
    while not (tmp_path / "pid").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    victim = int((tmp_path / "pid").read_text())
    assert len(workers) == 2 and victim in workers
    os.kill(victim, 9)
    assert np.array_equal(client.compute(labels).result(timeout=50), MASKED_LABELS)
    assert workers[victim] not in client.nthreads()


def test_a_masked_dask_array_keeps_its_mask_outside_tiles():
    part, valid = IMAGE[:200, :200], MASK[:200, :200]
    expected = MODEL.predict(part, mask=valid)
    image = da.ma.masked_array(da.from_array(part, 70), ~valid)
    assert np.array_equal(MODEL.predict(image), expected)
    mask = da.ma.masked_array(da.ones(valid.shape, chunks=70), ~valid)
    assert np.array_equal(MODEL.predict(part, mask=mask), expected)
