"""Where experiments put their figures and their claims."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from datasets import Case
from matplotlib.figure import Figure

from texseg import metrics, pictures


@dataclass
class Notebook:
    """An output folder, the optional folder of public images, and the claims so far."""

    out: Path
    data: Path | None
    claims: list[tuple[str, str, str]] = field(default_factory=list)

    def claim(self, place: str, published: str, measured: str) -> None:
        """Set a measurement beside what the paper says."""
        self.claims.append((place, published, measured))

    def table(self) -> str:
        """Return the claims as Markdown."""
        rows = [("Place", "Published", "Measured"), ("---",) * 3, *self.claims]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    @contextmanager
    def figure(self, name: str, columns: int = 1, rows: int = 1, inches: float = 4.5) -> Iterator:
        """Yield the panels of a figure, and save it."""
        figure = Figure((columns * inches, rows * inches * 0.9), layout="constrained")
        yield figure.subplots(rows, columns, squeeze=False).ravel()
        figure.savefig(self.out / f"{name}.png", dpi=100)

    def gallery(self, name: str, *rows: Mapping[str, np.ndarray]) -> None:
        """Save rows of titled pictures."""
        columns = max(map(len, rows))
        with self.figure(name, columns, len(rows), inches=3) as panels:
            for row, row_panels in zip(rows, panels.reshape(-1, columns), strict=True):
                for panel, (title, picture) in zip(row_panels, row.items(), strict=False):
                    if picture.dtype.kind == "f":  # One scale, so that tones can be compared.
                        picture = picture.clip(0, 255).astype(np.uint8)
                    panel.imshow(pictures.to_rgb(picture))
                    panel.set_title(title, fontsize=9)
            for panel in panels:
                panel.set_axis_off()


def outlined(segmenter, case: Case) -> np.ndarray:
    """Draw a segmenter's boundaries on a case."""
    return pictures.overlay(case.image, segmenter.segment(case.image), opacity=0.15)


def outcome(scores: Sequence[metrics.Scores], right_count: float) -> str:
    """Word the result of `quadtree.run`."""
    median = np.median([score.errors_per_boundary_point for score in scores])
    return f"{median:.2f} errors per boundary point; right count in {right_count:.0%}"


def listed(values: Iterable[float], form: str = ".2f") -> str:
    """Join numbers with commas."""
    return ", ".join(format(value, form) for value in values)
