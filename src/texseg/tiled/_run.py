"""The one loop that labels the pieces of an image or a stack, and stores them."""

import math
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from typing import Any

from texseg._context import Progress, new_context
from texseg.tiled._labeller import Labeller, Piece
from texseg.tiled._legend import Legend
from texseg.tiled._measures import Polygons, RegionRows
from texseg.tiled._outputs import Overlay, VolumeOverlay, open_maps
from texseg.tiled._progress import step
from texseg.tiled._regions import Stitcher
from texseg.tiled._source import Source
from texseg.tiled._table import Tally
from texseg.tiled._tiles import Tiling

_STORING_BYTES = 16  # For each pixel: its regions, and copies on the way to a file.

Pieces = Generator[Piece]
PiecesOf = Callable[[Source, Progress], Pieces]  # Labels one slice.


def run(
    source: Source,
    pieces_of: PiecesOf,
    targets: dict[str, Any],
    legend: Legend,
    *,
    tiled: bool,
    overwrite: bool,
    progress: Progress,
    overlay: Overlay | VolumeOverlay | None = None,
    regions: RegionRows | None = None,
    polygons: Polygons | None = None,
) -> list[Tally]:
    """Store each slice's pieces, and return its tally. Files appear only once all is done."""
    count, tallies = math.prod(source.stack), []
    with ExitStack() as files:
        files.callback(source.close)
        puts = files.enter_context(open_maps(targets, source, legend, tiled, overwrite))
        if overlay:
            overlay.open(files, overwrite)
        if polygons:
            polygons.open(files, overwrite)
        spool = regions.open(files, overwrite) if regions else None
        for index, plane in enumerate(source.slices()):
            report, done = step(progress, index / count, (index + 1) / count), 0
            tallies.append(Tally())
            stitcher = Stitcher(source.shape, spool)
            with closing(pieces_of(plane, report)) as pieces:
                for piece in pieces:
                    if polygons:
                        polygons.add(piece.core, piece.maps["labels"])
                    for name, put in puts.items():
                        put((*plane.position, *piece.core), piece.maps.pop(name))
                    if piece.tally:
                        tallies[-1].add(piece.tally)
                    if piece.block:
                        stitcher.add(piece.block)
                    if piece.evidence:
                        tallies[-1].evidence += piece.evidence
                    if overlay:
                        overlay.add(piece)
                    done += math.prod(span.stop - span.start for span in piece.core)
                    del piece  # A block is too large to keep while the next is labelled.
                    report(done / math.prod(source.shape))
            tallies[-1].regions = stitcher.finish()
            if regions:
                regions.add(plane, stitcher)
            if polygons:
                polygons.trace(plane)
            if overlay:
                overlay.draw(plane.position)
    return tallies


def in_turn(
    labeller: Labeller, tiling: Tiling, spare: int, plane: Source, progress: Progress
) -> Pieces:
    """Label the tiles of a slice here, one after another."""
    done, total = 0, math.prod(plane.shape)
    # Tiles hand on their working memory, if the budget has room to store one's labels beside it.
    context, storing = new_context(labeller.threads), _STORING_BYTES * tiling.window_pixels
    if len(tiling) > 1 and spare >= storing:
        context.keep_memory(True)
        spare -= storing
    for tile in tiling:
        before, done = done, done + math.prod(span.stop - span.start for span in tile.core)
        report = step(progress, before / total, done / total)
        yield labeller.read_and_label(plane, tile, spare, report, context)
