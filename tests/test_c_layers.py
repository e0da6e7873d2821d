"""The folders of the C core include only those that the data has passed through before."""

import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

CORE = Path(__file__).parents[1] / "csrc"

# A folder may include those in its row, and whatever they may include.
MAY_INCLUDE = {
    "runtime": "",
    "kernels": "runtime",
    "image": "kernels",
    "linalg": "kernels",
    "nn": "linalg",
    "weights": "nn",
    "labels": "image",
    "features": "image linalg",
    "discover": "features nn labels",
    "classify": "features nn labels",
    "refine": "classify",
    "novelty": "features",
    "extra": "refine",
    "model": "refine novelty extra",
    "pipeline": "weights discover refine model",
    "papers": "image labels",
}

INCLUDES = {
    path.relative_to(CORE).as_posix(): re.findall(
        r'^\s*#\s*include\s*"(.+?)"', path.read_text("utf-8"), re.M
    )
    for path in CORE.rglob("*.[ch]")
    if path.parent.name != "include"
}


def folder(path):
    return path.partition("/")[0]


@cache
def allowed(name):
    return {name, "texseg.h"}.union(*map(allowed, MAY_INCLUDE[name].split()))


def test_every_folder_has_a_row():
    assert set(map(folder, INCLUDES)) == set(MAY_INCLUDE)


def test_includes_follow_the_table():
    assert "pipeline/stages.h" in INCLUDES["pipeline/segment.c"]
    assert [
        (path, header)
        for path, headers in INCLUDES.items()
        for header in headers
        if folder(header) not in allowed(folder(path)) or ".." in header
    ] == []


def test_no_includes_form_a_cycle():
    assert set(TopologicalSorter(INCLUDES).static_order()) >= set(INCLUDES)
