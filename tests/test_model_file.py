"""The model file."""

import pickle
import struct
import zlib

import numpy as np
import pytest
from model_files import sections, with_sections
from scenes import IMAGE, LAYOUT

import texseg


@pytest.fixture(scope="module")
def model():
    return texseg.TextureSegmenter(min_size=20).fit(IMAGE, seeds=LAYOUT * 5)


def with_checksum(body):
    return body + struct.pack("<I", zlib.crc32(body))


def test_a_model_comes_back_whole(model, tmp_path):
    model.save(tmp_path / "grains.model")
    assert [path.name for path in tmp_path.iterdir()] == ["grains.model"]
    for loaded in (texseg.load_model(tmp_path / "grains.model"), pickle.loads(pickle.dumps(model))):
        assert (loaded.classes, loaded.min_size) == ((5, 10, 15), 20)
        assert loaded.to_bytes() == model.to_bytes()
        np.testing.assert_array_equal(loaded.predict(IMAGE), model.predict(IMAGE))


def test_the_frame_is_as_documented(model):
    data = model.to_bytes()
    assert struct.unpack_from("<8sIQ", data) == (b"\x89TEXSEG\n", 2, len(data))
    assert with_checksum(data[:-4]) == data


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a texseg model"),
        (lambda data: pickle.dumps([1, 2, 3]), "not a texseg model"),
        (lambda data: data[:12], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\0", "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
        (lambda data: with_checksum(data[:8] + b"\3" + data[9:-4]), "version 3, from a newer"),
        (lambda data: with_checksum(data[:32] + b"\x63" + data[33:-4]), "impossible value"),
        (lambda data: with_checksum(data[:-8] + struct.pack("<f", np.nan)), "impossible value"),
    ],
)
def test_a_bad_file_gets_a_clear_error(model, tmp_path, spoil, message):
    (tmp_path / "bad.model").write_bytes(spoil(model.to_bytes()))
    with pytest.raises(ValueError, match=rf"bad\.model: .*{message}"):
        texseg.load_model(tmp_path / "bad.model")


def test_an_unknown_section_is_skipped_only_if_its_tag_allows_it(model):
    parts = sections(model.to_bytes())
    assert with_sections(parts) == model.to_bytes()
    later = texseg.Model.from_bytes(with_sections(parts | {b"note": b"from a later version"}))
    np.testing.assert_array_equal(later.predict(IMAGE), model.predict(IMAGE))
    with pytest.raises(ValueError, match="needs a newer texseg"):
        texseg.Model.from_bytes(with_sections(parts | {b"NOTE": b""}))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda parts: {tag: part for tag, part in parts.items() if tag != b"CLAS"},
        lambda parts: dict(reversed(parts.items())),
        lambda parts: parts | {b"PIXL": parts[b"PIXL"][:-4]},
        lambda parts: parts | {b"PIXL": parts[b"PIXL"] + bytes(4)},
    ],
    ids=["missing", "out of order", "short", "long"],
)
def test_sections_must_be_whole_and_in_order(model, spoil):
    with pytest.raises(ValueError, match="damaged"):
        texseg.Model.from_bytes(with_sections(spoil(sections(model.to_bytes()))))
