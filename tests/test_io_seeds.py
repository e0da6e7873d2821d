import numpy as np
import pytest
import tifffile
from painted_scenes import BLUE, DARK_RED, GREEN, RED
from PIL import Image, ImageDraw

from texseg import io

IDS = np.zeros((30, 40), np.uint8)
IDS[5:8, 3:30], IDS[20, 10] = 3, 7
GROUNDS = {"transparent": (0, 0, 0, 0), "black": (0, 0, 0, 255), "white": (255, 255, 255, 255)}


def with_palette(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(np.ravel(colours).tolist())
    return picture


def paint(strokes, ground, width):
    """Draw smooth strokes as a paint program does, by shrinking a larger drawing."""
    picture = Image.new("RGBA", (800, 800), ground)
    for colour, points in strokes:
        ImageDraw.Draw(picture).line([8 * at for at in points], colour, 8 * width)
    return picture.reduce(8)


@pytest.mark.parametrize("name", ["grey.png", "rgb.png", "palette.png", "palette.tif", "float.tif"])
def test_ids_come_back_as_given(tmp_path, name):
    picture = {
        "grey": Image.fromarray(IDS),
        "rgb": Image.fromarray(IDS).convert("RGB"),
        "palette": with_palette(IDS, [(30 * n, 200, 9) for n in range(8)]),
        "float": Image.fromarray(IDS.astype(np.float32)),
    }[name.partition(".")[0]]
    picture.save(tmp_path / name)
    assert np.array_equal(io.read_seeds(tmp_path / name), IDS)
    assert np.array_equal(io.read_labels(tmp_path / name), IDS)
    assert np.array_equal(io.read_mask(tmp_path / name), IDS > 0)


def test_a_palette_whose_ground_is_not_index_0_is_read_by_colour(tmp_path):
    indices = np.select([IDS == 3, IDS == 7], [0, 1], 2).astype(np.uint8)
    picture = with_palette(indices, [RED, BLUE, (0, 0, 0)])
    picture.save(tmp_path / "black.png")
    picture.save(tmp_path / "clear.png", transparency=2)
    for name in ("black.png", "clear.png"):
        seeds = io.read_seeds(tmp_path / name)
        assert np.array_equal(seeds, (indices + 1) % 3)
        assert seeds.colours == {1: RED, 2: BLUE}


@pytest.mark.parametrize("width", [1, 2, 3, 9])
@pytest.mark.parametrize("ground", GROUNDS.values(), ids=GROUNDS)
def test_smooth_crossing_strokes_give_one_class_a_colour(tmp_path, ground, width):
    strokes = [(RED, (10, 10, 90, 41)), (GREEN, (10, 41, 90, 10)), (BLUE, (10, 70, 90, 93))]
    paint(strokes, ground, width).save(tmp_path / "a.png")
    seeds = io.read_seeds(tmp_path / "a.png")
    assert np.unique(seeds).tolist() == [0, 1, 2, 3]
    for class_id, corner in ((1, np.s_[:24, :35]), (3, np.s_[27:55, :35]), (2, np.s_[60:])):
        assert np.unique(seeds.ids[corner]).tolist() == [0, class_id]
        assert np.count_nonzero(seeds.ids[corner]) >= 12 * width


def test_two_shades_of_one_hue_are_two_classes(tmp_path):
    strokes = [(RED, (10, 10, 90, 31)), (DARK_RED, (10, 70, 90, 93))]
    paint(strokes, GROUNDS["black"], 5).save(tmp_path / "a.png")
    assert io.read_seeds(tmp_path / "a.png").colours == {1: RED, 2: DARK_RED}


def test_black_is_a_paint_on_a_transparent_ground(tmp_path):
    strokes = [("white", (10, 10, 90, 31)), ("black", (10, 70, 90, 93))]
    paint(strokes, GROUNDS["transparent"], 5).save(tmp_path / "a.png")
    assert io.read_seeds(tmp_path / "a.png").colours == {1: (255, 255, 255), 2: (0, 0, 0)}


def test_a_soft_white_brush_in_a_grey_file_is_one_class(tmp_path):
    paint([("white", (10, 10, 90, 33))], GROUNDS["black"], 5).convert("L").save(tmp_path / "a.png")
    assert np.unique(io.read_seeds(tmp_path / "a.png")).tolist() == [0, 1]


def test_a_colour_keeps_its_id_in_the_next_file(tmp_path):
    paint([(BLUE, (10, 10, 90, 31))], GROUNDS["black"], 5).save(tmp_path / "a.png")
    strokes = [(RED, (10, 10, 90, 31)), (BLUE, (10, 70, 90, 93))]
    paint(strokes, GROUNDS["transparent"], 5).save(tmp_path / "b.png")
    second = io.read_seeds(tmp_path / "b.png", colours=io.read_seeds(tmp_path / "a.png").colours)
    assert second.colours == {1: BLUE, 2: RED}
    assert (second.ids[20, 50], second.ids[81, 50]) == (2, 1)


def test_labels_in_colours_get_an_id_for_each(tmp_path):
    with_palette(IDS, [(0, 0, 0)] * 3 + [BLUE] * 4 + [RED]).convert("RGB").save(tmp_path / "a.png")
    assert np.array_equal(io.read_labels(tmp_path / "a.png"), 2 * (IDS == 3) + (IDS == 7))


def test_the_pages_of_a_seeds_file_are_slices(tmp_path):
    stack = np.stack([IDS, 2 * IDS])
    tifffile.imwrite(tmp_path / "a.tif", stack)
    assert np.array_equal(io.read_seeds(tmp_path / "a.tif"), stack)


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.jpg", IDS, "JPEG"),
        ("a.tif", IDS / np.float32(2), "whole numbers"),
        ("a.png", np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8), "photograph"),
    ],
)
def test_files_that_cannot_be_seeds_are_refused(tmp_path, name, pixels, cause):
    Image.fromarray(pixels).save(tmp_path / name)
    with pytest.raises(ValueError, match=cause):
        io.read_seeds(tmp_path / name)
