import errno
import os
from pathlib import Path

import pytest

from texseg._atomic import atomic_path


def test_the_file_appears_only_when_complete(tmp_path):
    target = tmp_path / "a.bin"
    with atomic_path(target) as scratch:
        scratch.write_bytes(b"new")
        assert not target.exists()
    assert target.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [target]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    target = tmp_path / "a.bin"
    target.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as scratch:
        scratch.write_bytes(b"half")
        raise KeyboardInterrupt
    assert target.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_full_disk_is_reported_with_the_target_s_name(tmp_path):
    with pytest.raises(OSError, match=r"a\.bin"), atomic_path(tmp_path / "a.bin"):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "a.bin", tmp_path / "link.bin"
    target.write_bytes(b"old")
    target.chmod(0o600)
    link.symlink_to(target)
    with atomic_path(link) as scratch:
        scratch.write_bytes(b"new")
    assert link.is_symlink()
    assert target.read_bytes() == b"new"
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "cause"), [("old", "exists"), ("no/a", "folder does not exist"), (".", "is a folder")]
)
def test_refusals_name_the_cause(tmp_path, name, cause):
    (tmp_path / "old").touch()
    with pytest.raises(OSError, match=cause), atomic_path(tmp_path / name, overwrite=False):
        pass


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_meanwhile_is_kept(monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(os, "link", lambda *paths: os.stat("missing"))
    with pytest.raises(FileExistsError), atomic_path("b", overwrite=False) as scratch:
        scratch.write_text("ours")
        Path("b").write_text("theirs")
    assert Path("b").read_text() == "theirs" and not list(Path().glob("*.part"))
