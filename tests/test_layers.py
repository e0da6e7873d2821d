"""Python modules import only from their own layer and those before it, and never in a cycle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "texseg"
METHODS = "every other module: the stages, segmenters and models, and what uses only them"
LAYERS = [
    "_core",
    # Checks.
    "_atomic _budget _context _evidence _extras _identity _inputs _machine _units _xarray",
    # Values, and what works on bare arrays.
    "_hierarchy _metadata _painted_copy _pixel_sample _regions _result _sections _strokes pictures",
    METHODS,
    "io",
    "tiled",
    "painting",
    "gui",
    "cli plot __main__",
]


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


FILES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imports(path):
    """Yield the package's modules that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in FILES)
        elif isinstance(node, ast.ImportFrom) and node.module in FILES:
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in FILES or alias.name == "_core" else node.module


def layer(module):
    part = (*module.split("."), "")[1]
    found = (n for n, names in enumerate(LAYERS) if names is not METHODS and part in names.split())
    return next(found, LAYERS.index(METHODS))


GRAPH = {module: set(imports(path)) for module, path in FILES.items()}


def test_imports_go_only_to_earlier_layers():
    assert "texseg.tiled" in GRAPH["texseg.cli._worker"]
    assert [(a, b) for a, used in GRAPH.items() for b in used if layer(b) > layer(a)] == []


def test_no_imports_form_a_cycle():
    assert set(TopologicalSorter(GRAPH).static_order()) >= set(FILES)
