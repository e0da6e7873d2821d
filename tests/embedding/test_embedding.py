"""Build the examples each way that docs/jobs/embed-in-c.md gives, outside the checkout.

`make test-embedding` runs this. The library is built unoptimised, which is quick and must still
give the labels of the optimised package.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from scenes import IMAGE

import texseg

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/c"
HEADER = ROOT / "csrc/include/texseg.h"
FUNCTIONS = set(re.findall(r"^TEXSEG_API [^(]*?(\w+)\(", HEADER.read_text(), re.MULTILINE))
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def run(*command, **environment):
    environment = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_labels(data):
    expected = texseg.segment(IMAGE)
    assert expected.n_classes > 1
    np.testing.assert_array_equal(np.frombuffer(data, np.uint16), expected.labels.ravel())


def check_program(program, **environment):
    IMAGE.tofile("pixels")
    run(program, *map(str, IMAGE.shape), "pixels", "labels", **environment)
    check_labels(Path("labels").read_bytes())


def configure(build, source, prefix, *options):
    """Set up a meson build, and return the paths that it would install."""
    options = [f"--prefix={prefix}", "--libdir=lib", *options]
    run("meson", "setup", build, source, *options, CYTHON="false")
    return sorted(json.loads(run("meson", "introspect", "--installed", build)).values())


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """Build the example with texseg as a subproject. This one build serves every test."""
    app = tmp_path_factory.mktemp("app")
    shutil.copytree(EXAMPLE, app, dirs_exist_ok=True)
    (app / "subprojects").mkdir()
    (app / "subprojects/texseg").symlink_to(ROOT)
    options = ["--force-fallback-for=texseg", "-Dtexseg:optimization=0"]
    installed = configure(app / "build", app, app / "prefix", *options)
    assert installed == configure(tmp_path_factory.mktemp("alone"), ROOT, app / "prefix")
    run("meson", "compile", "-C", app / "build")
    return app


@pytest.fixture(scope="module")
def libdir(app):
    """Install the C library, and return its folder."""
    run("meson", "install", "-C", app / "build")
    return app / "prefix/lib"


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """Install the wheel in build/wheel. Return a function that runs code beside that copy."""
    [wheel] = (ROOT / "build/wheel").glob("*-abi3-*.whl")
    site = tmp_path_factory.mktemp("site")
    run(
        sys.executable, "-m", "pip", "install", "--no-compile", "--no-deps", "--target", site, wheel
    )
    # -S leaves out the editable install, which would be found first.
    path = os.pathsep.join([str(site), *sys.path])
    return lambda code: run(sys.executable, "-S", "-c", code, PYTHONPATH=path)


@pytest.fixture(scope="module")
def wheel_flags(from_wheel):
    code = "import texseg as t; print(t.__path__[0], t.get_include(), t.get_library_dir(), sep='|')"
    package, include, library = from_wheel(code).strip().split("|")
    assert Path(include).parent == Path(library).parent == Path(package)
    assert {"py.typed", "_core.pyi"} <= set(os.listdir(package))
    return [f"-I{include}", f"-L{library}", "-ltexseg", "-lm", "-pthread"]


@pytest.mark.parametrize(
    ("compiler", "language", "standard"), [("cc", "c", "c99"), ("c++", "c++", "c++11")]
)
def test_the_header_compiles_alone(compiler, language, standard):
    run(compiler, "-x", language, f"-std={standard}", *STRICT, "-fsyntax-only", HEADER)


def test_the_versioned_library_exports_the_header_and_nothing_else(libdir):
    library = libdir / "libtexseg.so.0"
    assert library.resolve().name == f"libtexseg.so.{texseg.__version__}"
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert set(exported) == FUNCTIONS
    assert all(name.startswith("texseg_") for name in exported)


def test_the_static_library_keeps_to_its_prefixes(libdir):
    symbols = run("nm", "--extern-only", "--defined-only", "-j", libdir / "libtexseg.a").split()
    assert {name.split("_")[0] for name in symbols} == {"texseg", "txs"}


def test_the_pxd_declares_every_function():
    declarations = (ROOT / "src/texseg/libtexseg.pxd").read_text()
    assert set(re.findall(r"(texseg_\w+)\(", declarations)) == FUNCTIONS


@pytest.mark.parametrize("static", [[], ["--static"]], ids=["shared", "static"])
def test_pkg_config(libdir, static):
    query = ["pkg-config", *static, "--cflags", "--libs", "texseg"]
    flags = shlex.split(run(*query, PKG_CONFIG_PATH=libdir / "pkgconfig"))
    run("cc", "-std=c99", *STRICT, *static, EXAMPLE / "segment.c", *flags, "-o", "segment")
    check_program("./segment", LD_LIBRARY_PATH="" if static else libdir)


def test_cmake(libdir):
    run("cmake", "-S", EXAMPLE, "-B", "build", PKG_CONFIG_PATH=libdir / "pkgconfig")
    run("cmake", "--build", "build")
    check_program("build/segment")


def test_meson_subproject(app):
    check_program(app / "build/segment")


def test_c_against_the_wheel(wheel_flags):
    run("cc", EXAMPLE / "segment.c", *wheel_flags, "-o", "segment")
    check_program("./segment")


def test_cython_against_the_wheel(from_wheel, wheel_flags):
    shutil.copy(ROOT / "examples/cython/grey.pyx", ".")
    from_wheel(
        "from Cython.Compiler.Main import compile; assert not compile('grey.pyx').num_errors"
    )
    python = f"-I{sysconfig.get_path('include')}"
    run("cc", "-shared", "-fPIC", python, "grey.c", *wheel_flags, "-o", "grey.so")
    np.save("pixels.npy", IMAGE)
    labels = from_wheel("import grey, numpy; print(grey.segment(numpy.load('pixels.npy')).hex())")
    check_labels(bytes.fromhex(labels))


def test_an_editable_install_finds_its_files_too():
    assert Path(texseg.get_include(), "texseg.h").is_file()
    assert Path(texseg.get_library_dir(), "libtexseg.a").is_file()
