"""The napari plugin. It shows a `texseg.painting.Project`, which does the work.

`_images` turns the viewer's image layers into canvases, and `_opening` files into layers.
`_overlay` is the layers that we add. `_controller` keeps all of them in step, through `_jobs`.
`_widget` is the dock, with its `_classes` table, and `_actions` is what its file buttons do.
"""

from texseg.gui._widget import PaintWidget, dock

__all__ = ["PaintWidget", "dock"]
