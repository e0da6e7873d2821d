"""Many files: side by side, resumed, and summed up in tables and a report."""

import json
import shutil
import threading
import warnings
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import tifffile
from files import read_table
from skimage import measure

import texseg
from texseg import io, synth, tiled
from texseg.cli import _page, _report
from texseg.tiled._batch import segment_files

NAMES = {1: "<img src=x onerror=alert(1)>", 2: "=1+1"}
ALL = "--table t.csv --regions r.csv --report r.html --overlay out --polygons out"


def draw(seed):
    layout = synth.voronoi_layout((96, 128), 2, n_regions=4, rng=seed)
    return synth.gaussian_fields(layout, [90, 150], [6, 25], rng=seed).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def model():
    return texseg.TextureSegmenter(n_classes=2).fit([draw(8), draw(9)], names=NAMES)


@pytest.fixture
def run(run, model):
    """Label the folder `in`, of which the model does not know the last image."""
    Path("in").mkdir()
    for seed, name in enumerate(["a", "b&amp;", "c"]):
        io.write_image(f"in/{name}.png", draw(seed))
    io.write_image("in/d.png", np.random.default_rng(0).choice([0, 255], (96, 128)).astype("u1"))
    model.save("model")

    return lambda line, status=0: run(f"segment in -o out {line}", status=status)


@pytest.fixture
def segmented(monkeypatch):
    """The names of the files that get segmented."""
    names, segment = [], tiled.segment

    def note(image, **options):
        names.append(image.name)
        return segment(image, **options)

    monkeypatch.setattr(tiled, "segment", note)
    return names


def outputs():
    paths = [*Path().glob("[tr].*"), *Path("out").iterdir()]
    return {str(path): path.read_bytes() for path in paths}


def clear():
    for name in outputs():
        Path(name).unlink()


def test_side_by_side_gives_what_one_thread_gives(run):
    said = run(f"--model model {ALL} --threads 1")
    expected = outputs()
    clear()
    assert run(f"--model model {ALL} --threads 3") == said
    assert outputs() == expected and not list(Path().glob(".*"))
    assert said.err.count("likely to be wrong") == 1 and said.err.startswith("texseg: in/d.png")


def test_small_files_run_together_within_the_budget_and_keep_their_warnings(run):
    jobs = [{"image": path} for path in sorted(Path("in").iterdir())]
    together = threading.Barrier(2, timeout=30)

    def meet(image, segmenter, **options):
        together.wait()
        warnings.warn(image.stem, stacklevel=1)
        warnings.warn("each", stacklevel=1)
        return segmenter.threads

    outcomes = list(segment_files(jobs, work=meet, threads=2))
    assert [[str(r) for r in o.remarks] for o in outcomes] == [
        [j["image"].stem, "each"] for j in jobs
    ]
    assert {outcome.done for outcome in outcomes} == {1}
    tight = segment_files(
        jobs, work=lambda **_: threading.current_thread(), threads=2, memory="125MB"
    )
    assert {outcome.done for outcome in tight} == {threading.current_thread()}


@pytest.mark.parametrize("threads", [1, 2])
def test_an_exception_in_progress_cancels(run, threads):
    def stop(share):
        if share:
            raise ValueError("enough")

    def endless(progress, **options):
        while True:
            progress(0.5)

    jobs = [{"image": path} for path in Path("in").iterdir()]
    with pytest.raises(ValueError, match="enough"):
        list(segment_files(jobs, work=endless, threads=threads, progress=stop))


def test_an_interrupted_batch_resumes(run, segmented, monkeypatch):
    line = f"--model model {ALL} --threads 1"
    run(line)
    expected = outputs()
    clear()

    def interrupt(record, no_class):
        if "b&" in record["input"]:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(_report, "say_record", interrupt)
        run(line, status=130)
    assert "exists" in run(line, status=2).err
    segmented.clear()
    assert "in/a.png: kept out/a_labels.tif" in run(f"{line} --skip-existing").out
    assert outputs() == expected and segmented == ["c.png", "d.png"]


@pytest.mark.parametrize("how", ["--model model", "--classes 2 --format png", "--method quadtree"])
def test_a_finished_batch_takes_new_files_without_segmenting_the_old(run, segmented, how):
    run(f"{how} --table t.csv")
    expected = outputs()
    next(Path("out").glob("c_*")).unlink()
    segmented.clear()
    run(f"{how} --table t.csv --skip-existing")
    assert outputs() == expected and segmented == ["c.png"] and not list(Path().glob(".*"))


@pytest.mark.parametrize("more", ["--novelty out", "--confidence out --format png"])
def test_missing_outputs_are_made_for_labels_that_are_kept(run, more):
    run(f"--model model {ALL} {more}")
    expected = outputs()
    for name in expected:
        if "_labels" not in name:
            Path(name).unlink()
    times = [path.stat().st_mtime_ns for path in sorted(Path("out").iterdir())]
    run(f"--model model {ALL} {more} --skip-existing")
    assert outputs() == expected
    assert times == [path.stat().st_mtime_ns for path in sorted(Path("out").glob("*_labels*"))]


def test_tables_describe_the_labels_that_are_on_the_disk(run):
    line = "--model model --table t.csv --regions r.csv --skip-existing"
    run(line)
    io.write_labels("out/a_labels.tif", np.full((96, 128), 2), overwrite=True)
    io.write_labels("out/c_labels.tif", np.full((9, 9), 2), overwrite=True)
    said = run(f"{line} --json", status=1)
    assert "c_labels.tif has (9, 9)" in said.err
    assert json.loads(said.out)["images"][0]["kept"] == ["labels"]
    assert [row["share"] for row in read_table("t.csv")[:2]] == ["0.0", "1.0"]
    assert [row["pixels"] for row in read_table("r.csv") if row["file"] == "in/a.png"] == ["12288"]


def test_regions_of_unlike_files_share_one_table(run):
    shutil.rmtree("in")
    Path("in").mkdir()
    io.write_image("in/a.png", np.dstack([draw(0), draw(0) // 2, draw(0)]))
    steps = {"resolution": (2, 2), "metadata": {"axes": "ZYX", "unit": "um"}}
    tifffile.imwrite("in/b.tif", np.stack([draw(1), draw(2)]), imagej=True, **steps)
    np.save("in/c.npy", np.full((40, 40), np.nan))
    line = "--classes 2 --names 2==1+1 --regions r.csv --table t.csv"
    run(line)
    found = read_table("r.csv")
    assert {(row["file"], row["z"], row["unit"], bool(row["mean_3"])) for row in found} == {
        ("in/a.png", "", "px", True),
        ("in/b.tif", "0", "µm", False),
        ("in/b.tif", "1", "µm", False),
    }
    assert {row["name"] for row in found} == {"", "'=1+1"}
    for total in read_table("t.csv"):
        own = [r for r in found if all(r[key] == total[key] for key in ("file", "z", "class"))]
        assert len(own) == int(total["regions"])
        assert sum(float(row["area"]) for row in own) == float(total["area"] or total["pixels"])
    run(f"{line} --skip-existing")
    assert read_table("r.csv") == found


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(Path(name).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.tags[-1][0], []).append(text)


def test_the_report_puts_doubt_first_and_keeps_names_as_text(run):
    Path("in/e.png").write_bytes(b"cut")
    run("--model model --report r.html --pixel-size 12nm", status=1)
    page = Page("r.html")
    files = [Path(name).name for name in page.texts["h2"]]
    assert (files[0], sorted(files[1:4]), files[4]) == (
        "d.png",
        ["a.png", "b&amp;.png", "c.png"],
        "e.png",
    )
    assert page.texts["p"][0].startswith("5 images: 1 flagged, 1 failed")
    assert f"1 {NAMES[1]}" in page.texts["span"]
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 4 and all(source.startswith("data:image/jpeg") for source in sources)
    assert set(page.texts["figcaption"]) == {"200 nm"}
    assert ("figcaption", {"style": f"width: {200 / (128 * 12):.2%}"}) in page.tags


@pytest.mark.parametrize(
    ("width", "unit", "share", "text"),
    [
        (10980, "m", 2000 / 10980, "2 km"),
        (0.05, "cm", 0.2, "100 µm"),
        (512, "px", 100 / 512, "100 px"),
    ],
)
def test_scale_bars_are_round(width, unit, share, text):
    assert _page._scale_bar(width, unit) == (pytest.approx(share), text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--regions in/a.png --skip-existing", "never overwritten"),
        ("--report t.csv --table t.csv", "would hold both"),
        ("--polygons all.gpkg", "need a folder"),
    ],
)
def test_wrong_outputs_are_refused_before_any_work(run, line, message):
    assert message in run(line, status=2).err and not Path("out").exists()


def test_a_volume_is_measured_whole_and_traced_by_slices(run, monkeypatch):
    shutil.rmtree("in")
    Path("in").mkdir()
    steps = {"resolution": (2, 2), "metadata": {"axes": "ZYX", "unit": "um", "spacing": 3}}
    tifffile.imwrite(
        "in/v.tif", np.stack([np.roll(draw(1), z, 1) for z in range(6)]), imagej=True, **steps
    )
    run(f"--classes 2 {ALL}")
    expected, regions = outputs(), read_table("r.csv")
    labels = io.read_labels("out/v_labels.tif").ids
    assert [int(r["pixels"]) for r in regions] == np.bincount(measure.label(labels).flat)[
        1:
    ].tolist()
    assert sum(float(row["volume"]) for row in regions) == 0.75 * labels.size
    io.write_polygons("whole.geojson", labels)
    assert expected[str(Path("out/v_polygons.geojson"))] == Path("whole.geojson").read_bytes()
    # 128 columns, a gap of 4, and the slices' 36, at 0.5 µm.
    assert ("figcaption", {"style": f"width: {20 / 84:.2%}"}) in Page("r.html").tags

    for name in expected:
        if "_labels" not in name:
            Path(name).unlink()
    monkeypatch.setattr("texseg.tiled._stored._TILE_BYTES", 2 * labels[0].size)
    run(f"--classes 2 {ALL} --skip-existing")
    again = outputs()
    assert [name for name in expected if again[name] != expected[name] and ".csv" not in name] == []
    for row, first in zip(read_table("r.csv"), regions, strict=True):
        for name in ("volume", "centroid_z", "elongation", "mean_confidence"):
            assert float(row[name]) == pytest.approx(float(first[name]))
