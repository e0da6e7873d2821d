"""`texseg.deep.Dino`: the real network on a small image, and a tiny untrained one for the rest."""

import json
import pickle
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from skimage import data

import texseg
from texseg import io, synth, tiled
from texseg.cli import main
from texseg.deep import Dino
from texseg.deep._network import Network
from texseg.painting import Project

pytestmark = pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")

LAYOUT = synth.split_layout(160, rng=0)
IMAGE = synth.mosaic(LAYOUT, [data.brick()[:160, :160], data.gravel()[:160, :160]])
SEEDS = np.zeros_like(LAYOUT)
SEEDS[20::60] = LAYOUT[20::60]


def save_tiny(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.Dinov2WithRegistersConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=1, initializer_range=0.2
    )
    transformers.Dinov2WithRegistersModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def segmenter(folder):
    return texseg.TextureSegmenter(extra_features=Dino(folder))


def test_the_real_network_serves_a_fresh_process(tmp_path):
    assert Dino()(IMAGE[:, :150]).shape == (10, 10, 384)
    model = texseg.TextureSegmenter(extra_features=Dino()).fit(IMAGE, seeds=SEEDS)
    assert model.extra_weight > 1 and "dinov2-small" in model.extra_features
    labels = model.predict(IMAGE).labels
    assert np.mean(labels == LAYOUT) > 0.95
    model.save(tmp_path / "deep.model")
    np.save(tmp_path / "image.npy", IMAGE)
    command = [sys.executable, "-m", "texseg", "segment", "image.npy", "--model", "deep.model"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert np.array_equal(io.read_labels(tmp_path / "image_labels.tif").ids, labels)


def test_tiles_match_the_whole_image(segmenter):
    toned = IMAGE // 2 + 100 * (LAYOUT == 2).astype(np.uint8)  # Even an untrained network sees it.
    model = segmenter.fit(toned * np.uint16(16), seeds=SEEDS)
    assert model.extra_weight > 0 and (model.grid, model.halo) == (512, 512)
    image = (
        np.tile(toned, (1, 14))[:70, :2141] * np.arange(8, 17, dtype=np.uint16).repeat(240)[:2141]
    )
    whole = model.predict(image, novelty=True, confidence=True)
    maps = {name: np.empty(image.shape, np.float32) for name in ("novelty", "confidence")}
    assert np.array_equal(tiled.predict(model, image, tile_size=512, **maps), whole.labels)
    assert all(np.array_equal(maps[name], getattr(whole, name)) for name in maps)
    with pytest.raises(ValueError, match="over the budget"):
        tiled.predict(model, image, memory="400MB")


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 20])
def test_any_bands_and_gaps_work(segmenter, bands):
    image = IMAGE[..., None] * np.linspace(1, 3, bands, dtype=np.float32) - 500
    image[50:70, 50:70] = np.nan
    result = segmenter.segment(image, seeds=SEEDS, channel_axis=-1)
    assert np.mean(result.labels == LAYOUT * np.isfinite(image[..., 0])) > 0.9
    again = pickle.loads(pickle.dumps(result.model))
    assert np.mean(again.predict(image, channel_axis=-1).labels == result.labels) > 0.9
    assert again.predict(image[:1, :1], channel_axis=-1).labels.shape == (1, 1)


def test_a_volume_reports_rising_progress(segmenter):
    volume, shares = np.stack([np.roll(IMAGE, z, 0) for z in range(3)]), []
    seeds = np.stack([0 * SEEDS, SEEDS, 0 * SEEDS])
    result = segmenter.segment(volume, seeds=seeds, spacing=(5, 1, 1), progress=shares.append)
    assert np.mean(result.labels == LAYOUT) > 0.9
    assert shares == sorted(shares) and shares.index(1) == len(shares) - 1


def test_painting_runs_the_network_once_for_each_image(folder, monkeypatch):
    project, runs, tokens = Project(extra_features=Dino(folder)), [], Network._tokens
    Dino(folder)(IMAGE)
    monkeypatch.setattr(Network, "_tokens", lambda *given: runs.append(1) or tokens(*given))
    canvases = [project.add(IMAGE ^ bit) for bit in (1, 2)]
    for y in (20, 80):
        for canvas in canvases:
            canvas.paint(np.s_[y : y + 1, :], SEEDS[y : y + 1])
            *_, update = project.updates(canvas, doubt="novel")
    assert len(runs) == 2 and np.mean(update.labels == LAYOUT) > 0.9


def test_a_model_insists_on_its_own_weights(capsys):
    save_tiny("first"), save_tiny("other", 1)
    np.save("image.npy", IMAGE), np.save("seeds.npy", SEEDS)
    line = "fit image.npy --seeds seeds.npy --weights first -o a.model --json"
    assert not main(line.split())
    assert json.loads(capsys.readouterr().out)["settings"]["extra_features"]["sha256"]
    labels = texseg.load_model("a.model").predict(IMAGE).labels
    shutil.move("first", "moved")
    texseg.deep._network._shared.cache_clear()
    assert not main(["info", "a.model"])
    assert main(["segment", "image.npy", "--model", "a.model"])
    assert "--weights FOLDER" in capsys.readouterr().err
    assert not main(["segment", "image.npy", "--model", "a.model", "--weights", "moved"])
    assert np.array_equal(io.read_labels("image_labels.tif").ids, labels)
    with pytest.raises(ValueError, match="has others"):
        texseg.load_model("a.model", extra_features=Dino("other"))
    shutil.copytree("other", "first")
    with pytest.raises(ValueError, match="not those that the model was fitted with"):
        texseg.load_model("a.model").predict(IMAGE)


def test_only_data_is_loaded(folder, tmp_path):
    def with_config(name, **changes):
        copy = shutil.copytree(folder, tmp_path / name)
        config = json.loads((copy / "config.json").read_bytes()) | changes
        (copy / "config.json").write_text(json.dumps(config))
        return copy

    coded = with_config("coded", auto_map={"AutoModel": "own.Model"}, attn_implementation="own")
    (coded / "own.py").write_text("raise SystemExit")
    assert np.array_equal(Dino(coded)(IMAGE), Dino(folder)(IMAGE))
    for name, changes in {"bert": {"model_type": "bert"}, "deep": {"num_hidden_layers": 2}}.items():
        with pytest.raises(ValueError, match="is no DINOv2"):
            Dino(with_config(name, **changes))
    (coded / "model.safetensors").rename(coded / "pytorch_model.bin")
    with pytest.raises(FileNotFoundError, match=r"no model\.safetensors"):
        Dino(coded)


def test_a_failed_download_says_what_to_do(monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(OSError, match=r"could not be downloaded \(no route\).*Dino\(FOLDER\)"):
        Dino()
