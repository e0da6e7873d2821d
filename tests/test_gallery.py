"""Each example runs as it stands, and finds what was generated."""

import re
import runpy
from pathlib import Path

import numpy as np
import pyogrio
import pytest

from texseg import io

GALLERY = Path(__file__).parents[1] / "examples" / "gallery"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(GALLERY)
    return lambda name: runpy.run_path(str(GALLERY / f"{name}.py"))


def test_the_picture_of_the_readme(run, capsys):
    run("../colon")["main"]()
    shares = [float(share) for share in re.findall(r"([\d.]+)%", capsys.readouterr().out)]
    assert shares == pytest.approx([5, 60, 35], abs=3)
    assert io.read_image("out/colon.jpg").shape[0] == 512


def test_phase_fractions(run):
    names = run("phase_fractions")
    found = {Path(row["file"]).name: float(row["share"]) for row in names["pearlite"]}
    assert found == pytest.approx(names["specimens"].steel(Path("again")), abs=0.04)
    assert Path("out/steel/report.html").read_text("utf-8").count("<img") == 4


def test_land_cover(run):
    truth = run("land_cover")["specimens"].landscape(Path("again"))
    assert np.mean(io.read_labels("out/land/cover.tif").ids == truth) > 0.98
    meta, _, _, (_, names) = pyogrio.raw.read("out/land/cover.geojson")
    assert (meta["crs"], set(names)) == ("EPSG:32633", {"water", "forest", "field"})


def test_surface_defects(run):
    defects = run("surface_defects")["defects"]
    assert defects["sound"] == []
    np.testing.assert_allclose(defects["dented"], [(60, 180), (190, 70)], atol=5)


def test_pores(run):
    names = run("pores")
    assert names["porosity"] == pytest.approx(np.mean(names["truth"] == 2), rel=0.1)
    assert sorted(names["diameters"]) == pytest.approx([12, 15, 22], rel=0.1)
