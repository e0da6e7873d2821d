"""The manual's examples run on the sample files, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from texseg import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
NEEDS_MORE = r"^texseg gui|deep|--scheduler"  # A display, PyTorch, a cluster.


def examples(page):
    """Yield each block of Python as text, and each texseg command as a list of its arguments."""
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    for language, block in blocks:
        if language == "python":
            yield block
            continue
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("texseg ") and not re.search(NEEDS_MORE, line):
                yield shlex.split(line, comments=True)[1:]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    runpy.run_path(str(ROOT / "examples" / "gallery" / "specimens.py"))["write_samples"](folder)
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_of_a_page_run_in_order(page, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "example"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            assert cli.main(example) == 0, example


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    links = [
        (page.parent / target if target else page, anchor)
        for page in PAGES
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        )
    ]
    assert any(anchor for _, anchor in links)
    assert [path for path, _ in links if not path.exists()] == []
    assert [(path, to) for path, to in links if to and to not in anchors(path)] == []
