"""A model's names, colours and pixel size, in Python."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from PIL import Image
from scenes import IMAGE, LAYOUT, fitted_model

import texseg
from texseg import io, pictures, plot, tiled

NAMES = {1: "=1+1 <b>&amp;</b> $x$ ]]>", 3: '\N{GREEK SMALL LETTER ALPHA} 石 🪨, "fine"'}
COLOURS = {1: (200, 30, 90), 2: (0, 0, 0)}
MICRONS = io.PixelSize(0.5, 0.25, "µm")
PLAIN = fitted_model()
MODEL = PLAIN.with_metadata(names=NAMES, colours=COLOURS, spacing=MICRONS)


def test_a_model_remembers_and_gives_the_same_labels():
    options = {"names": NAMES, "colours": {1: "#C81e5a", 2: np.zeros(3, int)}, "spacing": MICRONS}
    fitted = texseg.TextureSegmenter().fit(IMAGE, seeds=LAYOUT, **options)
    assert fitted.to_bytes() == MODEL.to_bytes()
    model = pickle.loads(pickle.dumps(fitted))
    assert (model.names, model.colours) == (NAMES, COLOURS)
    assert (model.spacing, model.unit) == ((0.5, 0.25), "µm")
    assert np.array_equal(model.predict(IMAGE), PLAIN.predict(IMAGE))
    with pytest.raises(TypeError):
        model.names[2] = "pore"


def test_a_copy_keeps_what_is_left_out_and_drops_what_is_none():
    assert (PLAIN.names, PLAIN.colours, PLAIN.spacing, PLAIN.unit) == ({}, {}, None, None)
    copy = MODEL.with_metadata(names={2: "pore"}, spacing=None)
    assert (copy.names, copy.colours, copy.spacing) == ({2: "pore"}, COLOURS, None)
    assert copy.with_metadata(names=None, colours=None).to_bytes() == PLAIN.to_bytes()


def test_a_named_copy_of_a_format_1_model_keeps_its_labels():
    old = texseg.load_model(Path(__file__).parent / "data" / "version1.model")
    named = texseg.Model.from_bytes(old.with_metadata(names={300: "rock"}).to_bytes())
    image = np.load(Path(__file__).parent / "data" / "version1.npz")["image"]
    diagonal = np.indices(image.shape[:2]).sum(axis=0) % 2 == 0  # 4 and 8 neighbours differ here.
    for options in ({}, {"mask": diagonal, "min_size": 400}, {"reject_unknown": True}):
        assert np.array_equal(named.predict(image, **options), old.predict(image, **options))
    assert b"FOUR" in named.to_bytes()
    wild = image.astype(np.float32)
    wild[::9, ::9] = 1e4  # Later models rein such values in.
    results = [m.predict(wild, value_range=(0, 255), confidence=True) for m in (named, old)]
    assert np.array_equal(*(result.confidence for result in results))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": {4: "pore"}}, "names has class 4, but the model's classes are 1, 2, 3"),
        ({"names": ["pore"]}, "a dict by class id"),
        ({"names": {"1": "pore"}}, "a dict by class id"),
        ({"names": {1: 5}}, "must be a string"),
        ({"names": {1: "a\0b"}}, "one line of text"),
        ({"names": {1: "a\udc80"}}, "one line of text"),
        ({"names": {1: "é" * 128}}, "255 bytes"),
        ({"colours": {1: (0.5, 0.5, 0.5)}}, "three whole numbers"),
        ({"colours": {1: (0, -1, 0)}}, "three whole numbers"),
        ({"colours": {1: "red"}}, "three whole numbers"),
        ({"spacing": (0, 1)}, "two positive numbers"),
        ({"spacing": (1, np.nan)}, "two positive numbers"),
        ({"spacing": "12nm"}, "two positive numbers"),
    ],
)
def test_bad_metadata_gets_a_clear_error(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PLAIN.with_metadata(**options)


@pytest.mark.parametrize(
    "spacing",
    [
        None,
        (0.5, 0.25),
        (0.49, 0.2527),
        io.PixelSize(500, 250, "nm"),
        io.PixelSize(0.5, 0.25, "um"),
    ],
)
def test_the_same_pixel_size_is_taken_in_any_unit_and_rounding(spacing):
    part = IMAGE[:40, :40]
    assert np.array_equal(MODEL.predict(part, spacing=spacing), PLAIN.predict(part, spacing=(9, 9)))


@pytest.mark.parametrize(
    ("spacing", "named"),
    [
        ((0.25, 0.5), "0.5 x 0.25,"),
        ((0.55, 0.275), "0.275 x 0.55,"),
        (io.PixelSize(0.5, 0.25, "mm"), r"0.25 x 0.5 mm \(250 x 500 µm\)"),
        (io.PixelSize(0.5, 0.25, "map unit"), "0.25 x 0.5 map unit,"),
    ],
)
def test_another_pixel_size_is_refused_with_both(spacing, named):
    for predict in (texseg.Model.predict, tiled.predict):
        with pytest.raises(ValueError, match=f"is {named}.* fitted at 0.25 x 0.5 µm"):
            predict(MODEL, IMAGE, spacing=spacing)


def test_tiles_take_the_pixel_size_from_the_file(tmp_path):
    for name, dots in (("a.tif", 4), ("b.tif", 2)):
        options = {"imagej": True, "resolution": (dots, dots), "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / name, IMAGE, **options)
    model = tiled.fit(tmp_path / "a.tif", seeds=LAYOUT, names={2: "pore"})
    assert (model.spacing, model.unit, model.names) == ((0.25, 0.25), "µm", {2: "pore"})
    assert tiled.segment(tmp_path / "b.tif").model.spacing == (0.5, 0.5)
    with pytest.raises(ValueError, match=r"is 0.5 x 0.5 µm, but .* 0.25 x 0.25 µm"):
        tiled.predict(model, tmp_path / "b.tif")
    assert tiled.predict(model, tmp_path / "b.tif", spacing=0.25).all()
    with pytest.warns(UserWarning, match="0.25 x 0.25 µm and .* 0.5 x 0.5 µm"):
        assert tiled.fit([tmp_path / "a.tif", tmp_path / "b.tif"]).spacing is None


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("by_tiles", [False, True])
def test_label_files_keep_names_as_text_and_colours(tmp_path, by_tiles):
    for name in ("l.tif", "l.png", "l.zarr"):
        if by_tiles:
            tiled.predict(MODEL, IMAGE, out=tmp_path / name)
        else:
            io.write_labels(tmp_path / name, MODEL.predict(IMAGE))
    items = {f"CLASS_{class_id}": name for class_id, name in NAMES.items()}
    with rasterio.open(tmp_path / "l.tif") as file:
        assert file.tags().items() >= items.items()
        assert file.colormap(1)[1][:3] == COLOURS[1]
    with Image.open(tmp_path / "l.png") as picture:
        assert picture.text == items
    assert zarr.open_array(tmp_path / "l.zarr").attrs["names"] == {"1": NAMES[1], "3": NAMES[3]}


def test_pictures_and_legends_use_them():
    result = MODEL.with_metadata(names={1: r"$\nonsense$"}).predict(IMAGE)
    expected = pictures.overlay(IMAGE, result.labels, colours=COLOURS)
    assert np.array_equal(pictures.overlay(IMAGE, result), expected)
    assert result._repr_png_() != PLAIN.predict(IMAGE)._repr_png_()
    for figure in (plot.segmentation(IMAGE, result), plot.class_histograms(IMAGE, result)):
        figure.canvas.draw()
        assert figure.legends[0].get_texts()[0].get_text().startswith(r"1 $\nonsense$")
        plot.pyplot.close(figure)
