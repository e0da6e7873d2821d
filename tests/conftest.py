"""What all tests share."""

import warnings

import pytest
from files import save
from small_scene import STROKES, TRUTH, draw

from texseg.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command with a process's own filter of warnings, and return what it prints."""

    def call(line, *more, status=0):
        with warnings.catch_warnings(action="default"):
            assert main([*line.split(), *more]) == status
        return capsys.readouterr()

    return call


@pytest.fixture
def small_files():
    """Put the small scene into a.png, and its strokes into strokes.png."""
    save("a.png", draw(TRUTH))
    save("strokes.png", STROKES)
