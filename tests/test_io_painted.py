"""Strokes as people make them: on a copy of the image, reduced, or on some slices of a folder."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from files import PLACE, ids, save, write_geotiff
from painted_scenes import BLUE, GREEN, RED
from PIL import Image, ImageDraw
from scipy import ndimage
from small_scene import STROKES, TRUTH, draw, write_slide

from texseg import io, tiled
from texseg.tiled._source import Source

pytestmark = pytest.mark.usefixtures("small_files")

NOISE = ndimage.gaussian_filter(
    np.random.default_rng(0).normal(size=(300, 400, 3)), (1.2, 1.2, 0.6)
)
COLOUR = (130 + 200 * NOISE).clip(0, 255).astype(np.uint8)
IMAGES = {"grey": COLOUR[..., 0], "colour": COLOUR, "deep": COLOUR[..., 0] * np.uint16(13) + 900}
LINES = [(0.1, 0.1, 0.9, 0.4), (0.1, 0.4, 0.9, 0.1), (0.1, 0.7, 0.9, 0.9)]


def paint_on(picture, colours, width, smooth=1, opacity=1.0):
    """Return the painted picture, and how much of each pixel each stroke covers."""
    picture, covers = picture.convert("RGB"), []
    for colour, line in zip(colours, LINES, strict=False):
        cover = Image.new("L", [smooth * side for side in picture.size])
        ImageDraw.Draw(cover).line((np.tile(cover.size, 2) * line).tolist(), 255, smooth * width)
        covers.append(np.asarray(cover.reduce(smooth)) / 255)
        picture.paste(colour, mask=Image.fromarray((255 * opacity * covers[-1]).astype(np.uint8)))
    return picture, covers


@pytest.mark.parametrize("kind", IMAGES)
@pytest.mark.parametrize(
    ("suffix", "reduction", "brush"),
    [
        ("png", 1, {"width": 1}),
        ("png", 1, {"width": 5, "smooth": 4}),
        ("png", 1, {"width": 12, "opacity": 0.6}),
        ("jpg", 1, {"width": 8}),
        ("png", 2, {"width": 4}),
    ],
)
def test_strokes_are_lifted_off_a_copy(kind, suffix, reduction, brush):
    tifffile.imwrite("a.tif", IMAGES[kind])
    shown = Image.fromarray(IMAGES.get(kind) if kind != "deep" else IMAGES["grey"])
    shown = shown.resize((400 // reduction, 300 // reduction), Image.Resampling.LANCZOS)
    picture, covers = paint_on(shown, [RED, BLUE, GREEN], **brush)
    picture.save(f"copy.{suffix}", quality=90)
    seeds = io.read_seeds(f"copy.{suffix}", like=io.read_image("a.tif"))
    assert np.abs(np.subtract(list(seeds.colours.values()), [RED, BLUE, GREEN])).max() < 25
    for class_id, cover in enumerate(covers, 1):
        found = seeds.ids[::reduction, ::reduction] == class_id
        assert np.mean(cover[found] > 0) > 0.99
        assert np.mean(found[cover == 1]) > 0.7


@pytest.mark.parametrize("kind", ["grey", "colour"])
@pytest.mark.parametrize("reduction", [1, 2])
def test_a_jpeg_gives_every_paint_or_is_refused(kind, reduction):
    save("a.png", IMAGES[kind])
    shown = Image.fromarray(IMAGES[kind]).reduce(reduction)
    paints = [(255, 127, 39), (237, 28, 36), (163, 73, 164)]  # Alike, and the first two cross.
    picture, covers = paint_on(shown, paints, 7, smooth=2)
    picture.save("wide.jpg", quality=75)
    seeds = io.read_seeds("wide.jpg", like=io.read_image("a.png"))
    assert np.abs(np.subtract(list(seeds.colours.values()), paints)).max() < 25
    for class_id, cover in enumerate(covers, 1):
        assert np.mean(cover[seeds.ids[::reduction, ::reduction] == class_id] > 0) > 0.99

    ImageDraw.Draw(picture).line((20, 85, 120, 90), (0, 162, 232), 2)
    picture.save("thin.jpg", quality=75)
    with pytest.raises(ValueError, match=r"stroke at x=\d+, y=8\d .* save the copy as PNG"):
        io.read_seeds("thin.jpg", like=io.read_image("a.png"))


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_black_and_white_are_paints_too(mode):
    picture, covers = paint_on(Image.fromarray(IMAGES["grey"]), ["white", "black"], 4)
    picture.convert(mode).save("copy.png")
    seeds = Source.of(IMAGES["grey"], seeds="copy.png").seeds
    assert np.mean(seeds == np.where(covers[1], 2, covers[0])) > 0.999


def test_a_bare_copy_and_another_picture_are_refused():
    save("a.png", COLOUR)
    save("b.png", COLOUR[::-1])
    for name, cause in (("a.png", "no strokes"), ("b.png", "not like a copy")):
        with pytest.raises(ValueError, match=cause):
            io.read_seeds(name, like=io.read_image("a.png"))


def test_reduced_seeds_and_masks_are_enlarged(run):
    save("small.png", STROKES[::4, ::4])
    save("mask.png", np.tri(43, 53, 20, np.uint8))
    said = run("segment a.png --seeds small.png --mask mask.png").out
    assert "seeds scaled from 40 x 32, mask scaled from 53 x 43" in said
    labels = ids("a_labels.tif")
    assert (labels[0, 159], labels[127, 159], labels[61, 20]) == (0, 3, 7)
    save("cut.png", STROKES[:64, :100])
    assert "shape (64, 100)" in run("segment a.png --seeds cut.png -o b.tif", status=1).err


def test_strokes_on_a_slide_s_level_mark_any_level():
    write_slide("s.ome.tif")
    picture, covers = paint_on(Image.fromarray(draw(TRUTH)[::2, ::2]), [RED], 3)
    picture.save("copy.png")
    seeds = Source.of("s.ome.tif", seeds="copy.png").seeds
    assert np.array_equal(seeds[:], covers[0].repeat(2, 0).repeat(2, 1))
    save("full.png", STROKES)
    half = io.read_seeds("full.png", like=io.read_image("s.ome.tif", level=1))
    assert np.array_equal(half, STROKES[1::2, 1::2])


def test_a_reduced_mask_must_cover_the_same_ground():
    for name, step, size in (("a", 1, 1), ("coarse", 2, 2), ("corner", 2, 1)):
        transform = PLACE["transform"] @ rasterio.Affine.scale(size)
        write_geotiff(f"{name}.tif", TRUTH[::step, ::step] - 1, transform=transform)
    like = io.read_image("a.tif")
    assert np.array_equal(io.read_mask("coarse.tif", like=like), TRUTH == 2)
    with pytest.raises(ValueError, match="another extent"):
        io.read_mask("corner.tif", like=like)


def test_some_slices_of_a_folder_are_painted():
    for z in range(4):
        save(f"ct/slice{z + 9}.png", np.roll(IMAGES["grey"], 50 * z, 0))
    picture, covers = paint_on(Image.open("ct/slice11.png"), [RED], 3)
    save("marks/slice11_seeds.png", np.asarray(picture))
    for given in ("marks", "marks/slice11_seeds.png"):
        seeds = Source.of("ct", seeds=given).seeds
        assert np.array_equal(seeds[:], [covers[0] * (z == 2) for z in range(4)])
    Path("marks/slice11_seeds.png").rename("marks/slice1.png")
    with pytest.raises(ValueError, match="must mark a slice"):
        tiled.fit("ct", seeds="marks")
