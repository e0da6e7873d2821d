"""No input is lost or passed over in silence, and a run that stops leaves nothing."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from files import contents
from scenes import IMAGE, LAYOUT, fitted_model

from texseg import io, tiled
from texseg.cli import main

MODEL = fitted_model()


@pytest.fixture(autouse=True)
def in_folder_of_images():
    for name in ("a.png", "a.npy", "a.zarr"):
        io.write_image(name, IMAGE)


@pytest.mark.parametrize(
    "name", ["new/../a.png", "./x/y/../../a.png", "soft.png", "hard.png", "here/a.png"]
)
@pytest.mark.parametrize(
    "line",
    [
        "segment a.png -o",
        "segment a.png --table",
        "segment a.npy --mask a.png --overlay",
        "segment a.npy --seeds a.png --confidence",
        "fit a.png -o",
        "synth phase a.png -o",
    ],
)
def test_no_spelling_makes_an_input_an_output(capsys, line, name):
    os.symlink("a.png", "soft.png")
    os.link("a.png", "hard.png")
    os.symlink(".", "here")
    before = contents()
    assert main([*line.split(), name, "--overwrite"]) == 2
    assert "never overwritten" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "segment a.zarr -o new/../a.zarr/",
        "segment a.zarr --table a.zarr/zarr.json",
        "fit a.zarr -o a.zarr/c/0/0",
        "segment a.png --method histogram --filters intensity,k.npy@0 -o k.npy",
    ],
)
def test_nor_is_any_part_of_an_input_replaced(capsys, line):
    np.save("k.npy", [[1, -1]])
    assert main([*line.split(), "--overwrite"]) == 2
    assert "never overwritten" in capsys.readouterr().err


SOURCES = {
    "zarr path": lambda: "a.zarr",
    "zarr array": lambda: zarr.open_array("a.zarr", mode="r"),
    "zarr in dask": lambda: da.from_zarr("a.zarr").rechunk(100) + 0,
    "npy path": lambda: Path("a.npy"),
    "npy opened": lambda: io.open_image("a.npy"),
    "npy read": lambda: io.read_image("a.npy"),
    "npy mapped": lambda: np.asarray(np.load("a.npy", "r"))[::-1],
    "npy mapped in dask": lambda: da.from_array(np.load("a.npy", "r"), 100),
    "npy in dask": lambda: da.from_delayed(dask.delayed(np.load)("a.npy"), IMAGE.shape, "u1"),
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("role", ["image", "mask"])
def test_tiles_never_go_into_their_source(kind, role):
    before, source = contents(), SOURCES[kind]()
    if role == "mask" and isinstance(source, io.ImageFile):
        source = io.open_image("a.npy").pixels
    inputs = {"image": IMAGE, role: source}
    name = f"a.{kind.split()[0]}"
    for out in (
        name,
        f"new/../{name}",
        zarr.open_array(name) if "zarr" in kind else np.load(name, "r+"),
    ):
        with pytest.raises(ValueError, match="never overwritten"):
            tiled.predict(MODEL, **inputs, out=out, overwrite=True)
        with pytest.raises(ValueError, match="never overwritten"):
            tiled.segment(**inputs, out=out, overwrite=True)
    assert contents() == before


def test_a_tiff_behind_a_zarr_array_is_an_input():
    io.write_image("a.tif", IMAGE)
    with tifffile.imread("a.tif", aszarr=True) as store:
        array = zarr.open_array(store, mode="r")
        for source in (array, da.from_zarr(array)):
            with pytest.raises(ValueError, match="never overwritten"):
                tiled.predict(MODEL, source, out="a.tif", overwrite=True)


def test_earlier_labels_of_a_mapped_file_may_be_replaced():
    source = da.from_array(np.load("a.npy", "r"), 100)
    np.save("l.npy", LAYOUT)
    tiled.predict(MODEL, source, out="l.npy", overwrite=True)
    assert np.array_equal(np.load("l.npy"), MODEL.predict(IMAGE))


@pytest.mark.parametrize("store", [{}, "group.zarr"])
def test_arrays_of_one_zarr_group_are_told_apart(store):
    group = zarr.create_group(store)
    image, out = (group.create_array(name, data=IMAGE) for name in ("image", "out"))
    tiled.predict(MODEL, da.from_zarr(image), out=out)
    assert np.array_equal(out[:], MODEL.predict(IMAGE))
    with pytest.raises(ValueError, match="never overwritten"):
        tiled.predict(MODEL, da.from_zarr(image), out=group["image"])


def test_two_outputs_do_not_share_a_file():
    with pytest.raises(ValueError, match="same file"):
        tiled.segment(IMAGE, out="b.tif", confidence="./b.tif", overwrite=True)


@pytest.mark.parametrize(
    "line", ["fit a.png -o b", "segment a.png --table b", "segment a.png -o b.zarr"]
)
def test_a_command_keeps_a_file_that_appears_meanwhile(monkeypatch, line):
    def read_image(*arguments, read=io.read_image, **options):
        Path(line.split()[-1]).write_text("theirs")
        return read(*arguments, **options)

    monkeypatch.setattr(io, "read_image", read_image)
    assert main(line.split()) == 1
    assert Path(line.split()[-1]).read_text() == "theirs"


@pytest.mark.parametrize(
    "outputs", ["-o b.zarr --confidence c.zarr", "-o b.npy", "--confidence c.tif"]
)
def test_a_full_disk_gives_one_line_and_leaves_nothing(outputs):
    resource = pytest.importorskip("resource")
    np.save("stack.npy", np.stack([IMAGE] * 8))
    MODEL.save("model")
    before = contents()
    script = (
        "import resource, sys, texseg.cli, zarr\n"
        f"resource.setrlimit({resource.RLIMIT_FSIZE}, (9000, 9000))\n"
        "sys.exit(texseg.cli.main())"
    )
    line = f"segment stack.npy --axes ZYX --model model {outputs}"
    done = subprocess.run([sys.executable, "-B", "-c", script, *line.split()], capture_output=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert b"too large" in done.stderr and b".part" not in done.stderr
    assert contents() == before


def test_a_full_disk_ends_a_run_of_many_files(monkeypatch, capsys):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    io.write_image("b.png", IMAGE)
    monkeypatch.setattr("tifffile.imwrite", fail)
    assert main(["segment", "a.png", "b.png"]) == 1
    assert capsys.readouterr().err == "texseg: a_labels.tif: No space left on device\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("suffix", ["tif", "zarr"])
def test_sigterm_cleans_up(monkeypatch, suffix):
    def terminate(self, index, share):
        if list(Path().glob("*.part")):
            signal.raise_signal(signal.SIGTERM)

    before = contents()
    monkeypatch.setattr("texseg.cli._bar.Bar.show", terminate)
    assert main(["segment", "a.png", "--format", suffix, "--confidence", "."]) == 143
    assert contents() == before and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("line", ["segment -h", "segment α.png"])
def test_a_console_that_lacks_a_letter(line):
    Path("a.png").rename("α.png")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        [sys.executable, "-m", "texseg", *line.split()], env=environment, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
