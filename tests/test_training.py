"""The training package. Only the tests marked `torch` need PyTorch, and none needs real data."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
lazy import torch

import texseg
from texseg import metrics, synth
from training import borders, embedding, images, merges, phases, targets, weights
from training.__main__ import STAGES, main
from training.core import Core
from training.examples import ATLAS, STEEL, TURNED, Examples
from training.probe import BORDER_INPUTS, Probe
from training.run import Run
lazy from training.networks import Depthwise, Network

pytestmark = pytest.mark.checkout


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder like the real one, with generated images."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)

    def save(path, array):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(array.astype(np.uint8)).save(folder / path, compress_level=1)

    textures = [images.noise_texture(rng, 256) for _ in range(6)]
    for index, texture in enumerate(textures):
        save(f"textures/brodatz/{index}.png", texture)
        save(f"textures/vistex/{index}.png", images.as_rgb(texture))
    layout = 1 + (np.indices((256, 256))[1] >= 128)
    for name in ("prague", "outex", "photos", "steel"):
        for index in range(6):
            image = synth.mosaic(layout, [textures[index - 1], textures[index]])
            save(f"{name}/{index}.png", images.as_rgb(image) if name[0] == "p" else image)
            save(f"{name}/{index}_truth.png", layout - 1)
    (folder / "materials").mkdir()
    for index, texture in enumerate(textures[:4]):
        save(f"materials/{index}.webp", images.as_rgb(texture[:160, :160] // 2))
    return folder


@pytest.fixture(scope="module")
def examples(data):
    return Examples(data, patterns=4)


@pytest.fixture(scope="module")
def probe():
    return Probe(Core())


@pytest.fixture(scope="module")
def example():
    truth = synth.voronoi_layout((150, 203), 3, rng=1).astype(np.uint8)
    image = synth.gaussian_fields(truth, [100, 100, 160], [5, 30, 12], rng=1)
    return image.astype(np.float32), truth


@pytest.mark.parametrize("seed", [*range(18), *range(ATLAS, STEEL + 1, 10_000), TURNED + 1])
def test_an_example_depends_on_its_seed_alone(examples, seed):
    (image, truth), settings = examples.draw_with_settings(seed)
    other, _ = examples.draw_with_settings(seed + 100)
    again, settings_again = examples.draw_with_settings(seed)
    assert np.array_equal(image, again[0]) and np.array_equal(truth, again[1])
    assert settings == settings_again and not np.array_equal(image, other[0])
    assert image.shape[:2] == truth.shape and truth.any() and np.isfinite(image).all()


def test_the_halves_share_no_image_and_leave_out_those_held_out(data, examples):
    halves = [Examples(data, half, patterns=1) for half in (0, 1)]
    for name in ("outex", "photos", "steel"):
        first, second = ([case.name for case in half.sets[name]] for half in halves)
        assert sorted(first + second) == [case.name for case in examples.sets[name]] == [*"0235"]


def test_the_probe_gives_the_labels_and_features_of_the_library(probe, example):
    seen = []
    labels = probe.run(example, borders=True, on_edges=seen.append, on_band=seen.append)
    assert {type(value).__name__ for value in seen} == {"Edges", "Band"}
    assert np.array_equal(labels, texseg.segment(example[0], scale=8).labels)
    grids = texseg.extract_features(example[0], scale=8)._grids
    (cells,) = (grid.values[0] for grid in grids if "luminance.octave3.log_d1_x" in grid.names)
    assert np.array_equal(probe.cells(example)[..., : cells.shape[-1]], cells)
    assert probe.cells(example, halvings=1).shape[:2] == (10, 13)


def test_hooks_steer_the_pipeline(probe, example):
    # A truth that joins two unlike textures can be reached only through the hook.
    joined = np.minimum(example[1], 2)

    def by_truth(edges):
        wanted, _ = targets.edge_targets(edges, targets.quarter_truth(joined))
        edges.logits[:] = targets.true_logits(wanted)

    assert probe.run(example, borders=True).max() == 3
    assert metrics.accuracy(probe.run(example, borders=True, on_edges=by_truth), joined) > 0.97
    assert probe.run(example, borders=True, on_classes=lambda labels: labels.fill(1)).max() == 1


def test_errors_of_hooks_and_of_the_core_are_raised(probe, example):
    with pytest.raises(ZeroDivisionError):
        probe.run(example, on_edges=lambda edges: 1 / 0)
    with pytest.raises(RuntimeError, match="n_classes"):
        probe.run(example, n_classes=1000)


def test_a_run_loads_drafts_before_the_weights_that_it_wrote(tmp_path, example):
    shipped = weights.read(weights.SHIPPED / "merges.inc")
    always = np.zeros_like(shipped)
    always[-weights.VECTOR] = 7.0  # the bias of the logit
    weights.write(tmp_path / "merges.inc", always)

    def median_logit(probe):
        seen = []
        probe.run(example, on_edges=lambda edges: seen.append(np.median(edges.logits)))
        return seen[0]

    run = Run(tmp_path, tmp_path)
    assert median_logit(run.probe()) == 7.0
    assert median_logit(run.probe(merges=always * 2)) == 14.0


@pytest.mark.parametrize("name", STAGES)
def test_weights_of_the_wrong_length_do_not_compile(name):
    with pytest.raises(RuntimeError, match="does not fit"):
        Core({name: weights.read(weights.SHIPPED / f"{name}.inc")[1:]})


@pytest.mark.parametrize("name", STAGES)
def test_the_shipped_files_are_as_training_writes_them(name, tmp_path):
    shipped = weights.SHIPPED / f"{name}.inc"
    weights.write(tmp_path / "copy", weights.read(shipped))
    assert (tmp_path / "copy").read_text() == shipped.read_text()


def test_diverged_weights_leave_the_old_file(tmp_path):
    weights.write(tmp_path / "net.inc", np.array([0.25, -1]))
    with pytest.raises(ValueError, match="diverged"):
        weights.write(tmp_path / "net.inc", np.array([0.25, np.nan]))
    assert weights.read(tmp_path / "net.inc").tolist() == [0.25, -1]


def test_layers_lie_in_order_and_outputs_are_padded():
    def layer(value, outputs=2):
        return np.full((2, outputs), value), np.full(outputs, value + 1)

    blocks = [(np.full((3, 3, 2), 3), layer(4)), (None, layer(6))]
    counts = [4, 2, 18, 4, 2, 4, 2, 1, 7, 1, 7, 1, 7]
    expected = np.repeat([1, 2, 3, 4, 5, 6, 7, 8, 0, 8, 0, 9, 0], counts)
    assert np.array_equal(weights.flatten(layer(1), blocks, layer(8, 1)), expected)


def test_the_embedding_collects_a_row_for_each_cell(probe, examples):
    for seed in range(6):
        cells, truth = embedding.collect(probe, examples, seed)
        assert cells.shape == (*truth.shape, embedding.INPUTS)
        assert cells[truth > 0].any(axis=-1).all()


def test_the_shipped_network_agrees_with_the_merge_targets(probe, example):
    agreed = []

    def compare(edges):
        wanted, _ = targets.edge_targets(edges, targets.quarter_truth(example[1]))
        agreed.extend((wanted > 0.5) == (edges.logits > 0))

    probe.run(example, on_edges=compare)
    assert np.mean(agreed) > 0.9


def test_merges_collects_both_answers(probe, examples):
    rows = np.vstack([row for s in range(6) for row in merges.collect(probe, examples, s, True)])
    wanted, weight = rows[:, merges.INPUTS :].T
    assert 0 <= wanted.min() < 0.01 and 0.99 < wanted.max() <= 1 and weight.min() > 0


def test_phases_gain_on_an_alloy_and_lose_on_a_mosaic(probe, example):
    inside = np.random.default_rng(0).random((40, 40)).repeat(4, 0).repeat(4, 1) < 0.3
    alloy = np.random.default_rng(0).normal(inside, 0.1), inside.astype(np.uint8) + 1
    assert max(row[-1] for row in phases.collect(probe, alloy)) > 0.3
    assert max(row[-1] for row in phases.collect(probe, example)) < 0.02


def test_border_answers_line_up_with_their_inputs(probe, examples):
    crops = [crop for seed in range(8) for crop in borders.collect(probe, examples, seed)]
    inputs, answers = map(np.stack, zip(*crops, strict=True))
    membership, answer = inputs[..., 16], answers[..., 0]
    assert np.mean(((membership > 0) == (answer == 0))[answer < 2]) > 0.8


def test_a_short_run_may_not_replace_the_shipped_weights(data, capsys):
    with pytest.raises(SystemExit):
        main(["--data", str(data), "--share", "0.001"])
    assert "--out" in capsys.readouterr().err


@pytest.mark.torch
def test_the_command_gives_the_same_weights_every_time(data, tmp_path):
    def train(*arguments):
        options = ["--data", data, "--out", tmp_path, "--share", "0.001", *arguments]
        command = [sys.executable, "-m", "training", *options]
        subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
        return {path.stem: path.read_bytes() for path in tmp_path.iterdir()}

    first = train()
    assert first.keys() == STAGES.keys()
    assert train() == first  # though it starts from other weights
    (tmp_path / "borders.inc").unlink()
    assert train("borders") == first
    assert train("borders", "--seed", "1")["borders"] != first["borders"]


@pytest.mark.torch
@pytest.mark.parametrize("dilation", [1, 2, 8])
def test_the_depthwise_convolution_and_its_gradients_are_those_of_pytorch(dilation):
    torch.manual_seed(0)
    grid, taps = (torch.randn(shape, requires_grad=True) for shape in ((2, 9, 7, 8), (3, 3, 8)))
    ours, weights = Depthwise.apply(grid, taps, dilation), torch.randn(grid.shape)
    theirs = torch.conv2d(
        grid.movedim(3, 1), taps.movedim(2, 0)[:, None], None, 1, dilation, dilation, groups=8
    ).movedim(1, 3)
    found, expected = (
        (out, *torch.autograd.grad(out, (grid, taps), weights)) for out in (ours, theirs)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.torch
def test_the_core_runs_written_weights_as_pytorch_does():
    inputs = np.random.default_rng(0).normal(1, 2, (12, 20, BORDER_INPUTS)).astype(np.float32)
    torch.manual_seed(0)
    network = Network(np.vstack(inputs), borders.WIDTH, borders.DILATIONS, 8)
    expected = network(torch.tensor(inputs[None]), torch.ones(1, 12, 20))[0].detach().numpy()
    kernels = Path(__file__).resolve().parent / "oracles" / "kernels.c"
    outputs = np.empty_like(expected)
    core = Core({"borders": network.flatten()}, [kernels])
    core.call("run_border_network", inputs, 12, 20, outputs)
    np.testing.assert_allclose(outputs, expected, atol=0.005)
