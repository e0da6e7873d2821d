"""``texseg synth``: a subcommand for each kind of generated image."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

import texseg
from texseg import io
from texseg.cli import _paths
from texseg.cli._errors import blaming
from texseg.cli._report import say
from texseg.io._write import suffix


class Drawn(NamedTuple):
    """A generated image, with the file that it imitates and its true classes if it has them."""

    pixels: NDArray[Any]
    like: io.ImageFile | None = None
    truth: NDArray[np.uint16] | None = None


@click.group()
def synth() -> None:
    """Generate textures and test images.

    A .png gets whole values in its range; a .tif or .npy gets the values as they are.

    \b
    Examples:
      texseg synth impulse -o grain.png --eccentricity 4 --direction 30
      texseg synth fields 100,20 100,45 130,20 -o fields.png --truth truth.tif
      texseg synth mosaic grass.png sand.png bark.png -o mosaic.png --truth truth.tif
      texseg synth phase grass.png -o new_grass.png --seed 1
    """


def _generator(draw: Callable[..., Drawn]) -> click.Command:
    """Make a subcommand of a function that draws, adding the options that they all share."""

    @functools.wraps(draw)
    def run(output: Path, seed: int | None, overwrite: bool, **options: Any) -> None:
        truth = options.pop("truth", None)
        outputs = [(output, "the image")] + ([(truth, "the truth")] if truth else [])
        for path, _ in outputs:
            suffix(path)
        _paths.check_outputs(
            outputs, [options.get("image"), *options.get("textures", ())], overwrite
        )
        drawn = draw(rng=np.random.default_rng(seed), **options)
        pixels = _quantise(drawn) if output.suffix.lower() == ".png" else drawn.pixels
        io.write_image(_paths.with_folder(output), pixels, like=drawn.like, overwrite=overwrite)
        if truth and drawn.truth is not None:
            io.write_labels(_paths.with_folder(truth), drawn.truth, overwrite=overwrite)
        say(f"wrote {', '.join(str(path) for path, _ in outputs)}")

    shared = (
        click.option("-o", "--output", type=_paths.FILE, required=True, help="The image."),
        click.option(
            "--seed", type=click.IntRange(0), metavar="N", help="Makes the draw repeatable."
        ),
        _paths.overwrite_option,
    )
    command = synth.command(context_settings={"show_default": True})(run)
    for option in shared:
        option(command)
    return command


def _quantise(drawn: Drawn) -> NDArray[Any]:
    dtype = drawn.like.pixels.dtype if drawn.like else drawn.pixels.dtype
    if drawn.like is None and dtype == np.float64:
        dtype = np.dtype(np.uint8)
    if dtype not in (np.uint8, np.uint16):
        raise ValueError(f"a PNG cannot hold {dtype} values; write .tif")
    values = np.nan_to_num(drawn.pixels).round()
    clipped = values.clip(0, np.iinfo(dtype).max)
    if (share := np.mean(clipped != values)) > 0:
        say(f"{share:.2%} of the values were clipped to the range of {dtype}")
    return np.asarray(clipped, dtype)


def _read_plane(path: Path, keep_rgb: bool = False) -> io.ImageFile:
    source = io.read_image(path, keep_rgb=keep_rgb)
    if len(source.shape) > 2:
        raise ValueError(f"{path}: is a stack, and this takes one image")
    return source


_size = click.option(
    "--size", nargs=2, type=int, default=(256, 256), metavar="HEIGHT WIDTH", help="In pixels."
)
_mean = click.option("--mean", default=128.0, help="The mean value.")
_std = click.option("--std", default=32.0, help="The standard deviation.")
_truth = click.option("--truth", type=_paths.FILE, help="Also write the true classes.")
_layout = click.option(
    "--layout", type=click.Choice(["voronoi", "split", "sector"]), default="voronoi"
)
_spread = click.option("--spread", default=4.0, help="How far boundaries wander, in pixels.")


def _draw_layout(name: str, size: tuple[int, int], count: int, **options: Any) -> Any:
    return getattr(texseg.synth, f"{name}_layout")(size, count, **options)


@_generator
@_size
@click.option("--rate", default=0.1, help="The chance that a pixel holds a grain.")
@click.option("--width", default=4.0, help="A grain's width in pixels.")
@click.option("--eccentricity", default=1.0, help="A grain's length over its width.")
@click.option("--direction", default=0.0, help="Degrees anticlockwise from the horizontal.")
@_mean
@_std
def impulse(size: tuple[int, int], **options: Any) -> Drawn:
    """Scatter elliptical grains at random."""
    return Drawn(texseg.synth.impulse_texture(size, **options))


@_generator
@_size
@click.option("--region", default=1, help="Which of an octave's filters, from 1 to 6.")
@click.option("--octave", default=1, help="1 is the finest.")
@_mean
@_std
def bandpass(size: tuple[int, int], **options: Any) -> Drawn:
    """Pass white noise through one filter of the prolate bank."""
    return Drawn(texseg.synth.bandpass_texture(size, **options))


@_generator
@click.argument("classes", metavar="MEAN,STD...", nargs=-1, required=True)
@_size
@_layout
@_spread
@_truth
def fields(
    classes: Sequence[str], size: tuple[int, int], layout: str, spread: float, rng: Any
) -> Drawn:
    """Fill regions with white Gaussian noise."""
    try:
        means, stds = np.array([text.split(",") for text in classes], float).T
    except ValueError:
        raise click.UsageError("give each class as MEAN,STD, such as 100,20") from None
    truth = _draw_layout(layout, size, len(classes), spread=spread, rng=rng)
    return Drawn(texseg.synth.gaussian_fields(truth, means, stds, rng=rng), truth=truth)


@_generator
@click.argument("textures", nargs=-1, required=True, type=_paths.FILE)
@_size
@_layout
@_spread
@_truth
def mosaic(textures: Sequence[Path], size: tuple[int, int], layout: str, **options: Any) -> Drawn:
    """Fill regions with your own textures."""
    truth = _draw_layout(layout, size, len(textures), **options)
    pixels = [_read_plane(path, keep_rgb=True).pixels for path in textures]
    return Drawn(texseg.synth.mosaic(truth, pixels), truth=truth)


@_generator
@click.argument("image", type=_paths.FILE)
@click.option("--distribution", type=click.Choice(["uniform", "two-point"]), default="uniform")
def phase(image: Path, **options: Any) -> Drawn:
    """Draw a new texture with the amplitude spectrum of an image."""
    source = _read_plane(image)
    if source.mask is not None:
        raise ValueError(f"{image}: has masked pixels, and a spectrum needs every pixel")
    pixels = texseg.synth.randomize_phase(
        source.pixels, channel_axis=source.channel_axis, **options
    )
    return Drawn(pixels, like=source)


@_generator
@click.argument("image", type=_paths.FILE)
@click.option("--classes", type=int, metavar="N", help="By default the count is found.")
@click.option("--octaves", default=2, help="How many octaves the filters span.")
def resynthesize(image: Path, classes: int | None, octaves: int, rng: Any) -> Drawn:
    """Draw an image anew from its classes' mean features."""
    source = _read_plane(image)
    segmenter = texseg.QuadtreeSegmenter(n_classes=classes, octaves=octaves)
    with blaming(image):
        result = segmenter.segment(
            source.pixels, mask=source.mask, channel_axis=source.channel_axis
        )
        return Drawn(texseg.synth.resynthesize(result, rng=rng), like=source)
