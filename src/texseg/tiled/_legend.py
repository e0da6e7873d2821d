"""The names, the colours and the pixel size that pass from files to a model, and on to outputs."""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from texseg._metadata import is_same_size, is_text
from texseg._model import Model
from texseg._units import PixelSize
from texseg.pictures import RGB, class_colours
from texseg.tiled._source import Source


class Legend(NamedTuple):
    """The classes of a run, with the name and the colour of those that have them."""

    classes: Sequence[int]
    names: Mapping[int, str]
    colours: Mapping[int, RGB]

    @classmethod
    def of_model(cls, model: Model) -> Self:
        """Return what a model remembers."""
        return cls(model.classes, model.names, model.colours)

    @classmethod
    def of_classes(
        cls,
        classes: Sequence[int],
        names: Mapping[int, str],
        colours: Mapping[int, RGB],
        seeds_names: Mapping[int, str] = frozendict(),
    ) -> Self:
        """Keep what applies to the classes that were found, and tell of a name that does not."""
        if classes and (unused := sorted(set(names).difference(classes))):
            warnings.warn(
                f"there is no class {unused[0]} to name; "
                f"the classes are {', '.join(map(str, classes))}",
                stacklevel=4,
            )
        names = {**seeds_names, **names}
        kept_names = {i: names[i] for i in classes if i in names}
        return cls(classes, kept_names, {i: colours[i] for i in classes if i in colours})

    def given_to(self, model: Model, size: PixelSize | None) -> Model:
        """Return a copy of a model that remembers this legend and a file's pixel size."""
        size = size if size and is_text(size.unit) and (size.depth or model.ndim == 2) else None
        return model.with_metadata(names=self.names, colours=self.colours, spacing=size)


def common_size(sources: Sequence[Source]) -> PixelSize | None:
    """Return the pixel size of the sources that have one, or warn that they disagree."""
    sized = [
        (source.file.path if source.file else f"image {index}", source.pixel_size)
        for index, source in enumerate(sources)
        if source.pixel_size
    ]
    for path, size in sized:
        if not is_same_size(size, sized[0][1]):
            warnings.warn(
                f"the pixel size of {sized[0][0]} is {sized[0][1]} and that of {path} is {size}, "
                "so the model keeps none, and will take images of any",
                stacklevel=3,
            )
            return None
    return sized[0][1] if sized else None


def shown_colours(model: Model) -> dict[int, RGB]:
    """Return the colour in which each of a model's classes is shown, and so is painted."""
    table = class_colours(model.classes[-1], model.colours)
    return {i: tuple(table[i].tolist()) for i in model.classes}


def check_paints(model: Model, source: Source) -> None:
    """Refuse corrections that are painted in a colour, or have a name, which is no class's."""
    for class_id, name in source.names.items() if source.is_painted else ():
        if model.names.get(class_id) != name:
            listed = ", ".join(f"{i} {model.names.get(i, '')}".rstrip() for i in model.classes)
            raise ValueError(f"the seeds have the class {name}, but the model's are {listed}")
    known = shown_colours(model)
    for class_id, colour in source.colours.items() if source.is_painted else ():
        if known.get(class_id) != colour:
            raise ValueError(
                f"the seeds are painted in #{bytes(colour).hex()}, but in the model "
                + ", ".join(f"{i} is #{bytes(rgb).hex()}" for i, rgb in known.items())
                + "; paint in those colours, or save the class ids"
            )
