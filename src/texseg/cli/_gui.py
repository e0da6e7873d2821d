"""``texseg gui``."""

from pathlib import Path
from typing import Any

import click

from texseg.cli import _deep, _paths, _reading


@click.command()
@click.argument("image", required=False, type=_paths.IMAGE)
@_deep.options
@_reading.selection_options
def gui(image: Path | None, deep: bool, weights: str | None, **reading: Any) -> None:
    """Paint on an image in napari, and see its labels as the brush lifts.

    \b
    Examples:
      texseg gui section.tif
      texseg gui scene.tif --bands 4,3,2
    """
    if image:
        image.stat()  # A mistyped name is told here, and at once.
    try:
        import napari

        from texseg.gui import dock
    except ImportError as error:
        raise ImportError(
            f"this needs napari and Qt ({error}); install them with: pip install 'texseg[gui]'"
        ) from error
    dino = _deep.extractor(deep, weights)
    controller = dock(napari.Viewer(title="texseg"))._controller
    controller.reading = reading
    if dino:
        controller.use_network(dino)
    if image:
        controller.open(image)
    napari.run()
