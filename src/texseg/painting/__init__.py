"""Labelling images by painting on them: all that the viewer does, without a viewer.

`_strokes` holds what was painted, and `_views` reads the parts of an image that are looked at or
learned from. A `_canvas` is one image with its history, and a `_project` labels several by one
model. `_files` stores strokes, and `_folder` applies a model to a folder.
"""

from texseg.painting._canvas import Canvas
from texseg.painting._folder import Outcome, label_folder
from texseg.painting._project import Project, Update

__all__ = ["Canvas", "Outcome", "Project", "Update", "label_folder"]
