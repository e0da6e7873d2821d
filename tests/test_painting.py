"""What the viewer does, without a viewer."""

import sys

import dask.array as da
import numpy as np
import pytest
import rasterio
import tifffile
from files import PLACE, read_table, write_geotiff
from painted_scenes import Watched, halves

import texseg
from texseg import cli, io
from texseg.painting import Canvas, Project, label_folder

IMAGE, TRUTH = halves()
LEFT, RIGHT = np.s_[30:100, 28:32], np.s_[30:100, 128:132]


def final(project, canvas, *view, **options):
    *drafts, update = project.updates(canvas, *view, **options)
    assert [each.is_final for each in (*drafts, update)] == [False] * len(drafts) + [True]
    return update


def painted(project, image=IMAGE, **options):
    canvas = project.add(image, **options)
    canvas.paint(LEFT, 1)
    canvas.paint(RIGHT, 2)
    return canvas


def test_strokes_act_as_an_array_with_a_history():
    rng, shape = np.random.default_rng(0), (3, 300, 530)
    canvas, states = Canvas(np.zeros(shape, np.uint8), axes="TYX"), [np.zeros(shape, np.uint16)]
    for _ in range(40):
        where = tuple(slice(*np.sort(rng.choice(n + 1, 2, replace=False))) for n in shape)
        state = states[-1].copy()
        state[where] = rng.integers(0, 3, state[where].shape) * rng.choice([0, 1, 30000])
        canvas.paint(where, state[where])
        assert np.array_equal(canvas.strokes[1, where[1], -7:], state[1, where[1], -7:])
        assert canvas.strokes.ids == set(np.unique(state[state > 0]).tolist())
        states += [state] * (not np.array_equal(state, states[-1]))
    canvas.clear(1)
    assert np.array_equal(canvas.strokes, states[-1] * (states[-1] != 1))
    for state in states[::-1]:
        canvas.undo()
        assert np.array_equal(canvas.strokes, state)
    canvas.undo()
    canvas.redo()
    assert np.array_equal(canvas.strokes, states[1])
    with pytest.raises(ValueError, match="0 to 65535"):
        canvas.paint(np.s_[0], -1)


def test_the_first_stroke_claims_a_found_class_and_the_second_gives_the_labels_of_segment():
    project = Project()
    canvas, unaided = project.add(IMAGE), texseg.segment(IMAGE).labels
    assert np.array_equal(final(project, canvas).labels, unaided)
    canvas.paint(LEFT, 5)
    update = final(project, canvas)
    assert np.array_equal(update.labels == 5, unaided == unaided[60, 30])
    assert update.shares[5] == pytest.approx((update.labels == 5).mean())
    canvas.paint(RIGHT, 2)
    update, result = final(project, canvas), texseg.segment(IMAGE, seeds=canvas.strokes)
    assert np.array_equal(update.labels, result.labels)
    assert (update.basis, update.scores) == ("strokes", result.model.validation)


def test_only_images_of_one_kind_share_a_model():
    project, other = Project(), halves(rng=1)[0]
    first, second = painted(project, spacing=io.PixelSize(1, 1, "µm")), project.add(other)
    second.paint(LEFT, 1)
    painted(project, IMAGE.astype(np.uint16))
    coarse = painted(project, spacing=io.PixelSize(2, 2, "µm"))
    assert project.teachers(first) == [first, second]
    # Its size is unknown, so it may be like either; but they are not like each other.
    assert project.teachers(second) == [first, second]
    assert project.teachers(coarse) == [second, coarse]
    expected = texseg.TextureSegmenter().fit([IMAGE, other], seeds=[first.strokes, second.strokes])
    corrected = expected.predict(other, seeds=second.strokes)
    assert np.array_equal(final(project, second).labels, corrected.labels)
    assert project.model(second).spacing == (1, 1)


def test_a_loaded_model_is_corrected_but_learns_nothing():
    project, model = Project(), texseg.segment(IMAGE, seeds=TRUTH).model
    project.use_model(model.with_metadata(names={1: "fine"}, spacing=(1, 1)))
    canvas = project.add(IMAGE)
    canvas.paint(RIGHT, 1)
    expected = model.predict(IMAGE, seeds=canvas.strokes)
    assert np.array_equal(final(project, canvas).labels, expected.labels)
    assert project.model(canvas).names == {1: "fine"}
    canvas.paint(LEFT, 3)
    with pytest.raises(ValueError, match="no class 3"):
        final(project, canvas)
    with pytest.raises(ValueError, match="pixel size"):
        final(project, project.add(IMAGE, spacing=(2, 2)))


def test_of_a_slide_only_the_view_and_the_strokes_are_read():
    tile, truth = halves((256, 256))
    slide, project = Watched(tile, (2**20, 2**20)), Project()
    canvas = project.add(slide)
    canvas.paint(np.s_[50:200, 60:64], 1)
    canvas.paint(np.s_[512_050:512_200, 512_190:512_194], 2)
    update = final(project, canvas, np.s_[25_700:25_750, 2660:2700])
    assert update.box == np.s_[25_600:25_856, 2560:2816]
    assert (update.labels == truth).mean() > 0.9
    assert slide.read < 10**6


def test_a_zoomed_view_gets_a_draft_first(monkeypatch):
    monkeypatch.setattr("texseg.painting._project._QUICK_PIXELS", 1000)
    project, view = Project(), np.s_[30:100, 20:110]
    canvas = project.add(IMAGE)
    canvas.paint(LEFT, 1)
    canvas.paint(np.s_[30:100, 100:104], 2)
    draft, whole = project.updates(canvas, view)
    assert (draft.box, whole.labels.shape) == (view, IMAGE.shape)
    assert (draft.labels == TRUTH[view]).mean() > 0.85


def test_strokes_keep_their_names_colours_and_level_in_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("texseg.painting._files.WHOLE_PIXELS", 1000)
    pyramid, project = [np.zeros((2 * 128, 2 * 160), np.uint8), IMAGE], Project()
    canvas = project.add(pyramid, spacing=io.PixelSize(1, 1, "cm"))
    canvas.level = 1
    canvas.paint(LEFT, 7)
    project.names[7], project.colours[7] = "pore & <void>", (1, 200, 3)
    project.save_strokes(canvas, tmp_path / "strokes.tif")
    assert io.read_image(tmp_path / "strokes.tif").pixel_size == io.PixelSize(2, 2, "cm")
    with pytest.raises(ValueError, match="strokes at level 1"):
        canvas.level = 0

    again = Project()
    again.load_strokes(other := again.add(pyramid), tmp_path / "strokes.tif")
    assert np.array_equal(other.strokes, canvas.strokes)
    assert (other.level, again.names, again.colours) == (1, project.names, project.colours)


def test_exported_labels_keep_their_place_on_the_map(tmp_path):
    write_geotiff(tmp_path / "a.tif", IMAGE)
    project = Project()
    canvas = painted(project, tmp_path / "a.tif")
    project.export_labels(canvas, tmp_path / "labels.tif")
    with rasterio.open(tmp_path / "labels.tif") as file:
        assert (file.crs, file.transform) == tuple(PLACE.values())
        assert np.array_equal(file.read(1), final(project, canvas).labels)
    with pytest.raises(ValueError, match="never overwritten"):
        project.export_labels(project.add(IMAGE), tmp_path / "a.tif", overwrite=True)


def test_a_lazy_stack_is_exported_as_it_is_shown(tmp_path):
    frames, project = np.stack([[IMAGE] * 2, [IMAGE[:, ::-1]] * 2], axis=1), Project()
    canvas = project.add(da.from_array(frames, 64), axes="CTYX", spacing=io.PixelSize(2, 2, "µm"))
    canvas.paint((0, *LEFT), 1)
    canvas.paint((0, *RIGHT), 2)
    project.export_labels(canvas, tmp_path / "labels.tif")
    shown = np.concatenate([final(project, canvas, t).labels for t in (0, 1)])
    assert np.array_equal(io.read_labels(tmp_path / "labels.tif"), shown)
    assert (shown == [TRUTH, TRUTH[:, ::-1]]).mean() > 0.9
    assert io.read_image(tmp_path / "labels.tif").pixel_size == io.PixelSize(2, 2, "µm")


def test_a_lazy_volume_is_labelled_by_windows_and_exported_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("texseg.painting._project._QUICK_PIXELS", 1000)
    volume = np.stack([halves((64, 96), rng)[0] for rng in range(18)])
    truth, project = halves((64, 96))[1], Project()
    canvas = project.add(da.from_array(volume, 32), spacing=(4, 2, 2))
    canvas.paint(np.s_[2, 10:50, 18:22], 1)
    canvas.paint(np.s_[2, 10:50, 74:78], 2)
    draft, update = project.updates(canvas, 2)
    assert (len(draft.labels), len(update.labels)) == (1, 8)
    project.export_labels(canvas, tmp_path / "labels.tif")
    for labels in (draft.labels, update.labels, io.read_labels(tmp_path / "labels.tif").ids):
        assert (labels == truth).mean() > 0.85
    project.use_model(project.model(canvas))
    unknown = project.add(volume[:4], axes="ZYX")
    assert (final(project, unknown).labels == truth).mean() > 0.85


def test_a_folder_refuses_to_lose_a_file(tmp_path):
    model = texseg.segment(IMAGE, seeds=TRUTH).model
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    io.write_labels(tmp_path / "a_strokes.tif", TRUTH)
    assert list(label_folder(model, tmp_path, tmp_path)) == [(tmp_path / "a.tif", None, None)]
    with pytest.raises(FileExistsError, match=r"a_labels\.tif"):
        list(label_folder(model, tmp_path, tmp_path))
    io.write_image(tmp_path / "A.png", IMAGE)
    with pytest.raises(ValueError, match="would share one file"):
        list(label_folder(model, tmp_path, tmp_path / "out"))


def test_the_command_says_how_to_get_the_viewer(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "napari", None)
    assert cli.main(["gui"]) == 1
    assert "pip install 'texseg[gui]'" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")
def test_the_table_of_a_folder_has_the_rejected_pixels():
    io.write_image("a.png", np.hstack([IMAGE, 0 * IMAGE]))
    list(label_folder(texseg.segment(IMAGE, seeds=TRUTH).model, ".", ".", reject_unknown=True))
    rows = read_table("areas.csv")
    assert [row["class"] for row in rows] == ["1", "2", "0"]
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1)
