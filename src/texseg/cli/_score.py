"""``texseg score``."""

import dataclasses
import json
import math
from collections.abc import Sequence
from pathlib import Path

import click

from texseg import io, metrics
from texseg.cli._errors import remark
from texseg.cli._paths import IMAGE
from texseg.io._marks import check_extent
from texseg.io._open import open_stored


@click.command()
@click.argument("labels", type=IMAGE)
@click.argument("truth", type=IMAGE)
@click.option(
    "--ignore",
    type=int,
    multiple=True,
    metavar="ID",
    help="A value of TRUTH that means unlabelled. May be repeated.",
)
@click.option("--no-match", is_flag=True, help="Ids must equal the true ones, as with seeds.")
@click.option("--zero-is-class", is_flag=True, help="For LABELS from a tool that counts from 0.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
def score(
    labels: Path,
    truth: Path,
    ignore: Sequence[int],
    no_match: bool,
    zero_is_class: bool,
    as_json: bool,
) -> None:
    """Compare labels with the true classes. Label 0 is unassigned, and counts as wrong.

    \b
    Examples:
      texseg score photo_labels.tif photo_truth.png
      texseg score seeded_labels.tif truth.png --no-match --ignore 0 --json
    """
    true = io.read_labels(truth)
    with open_stored(labels) as first:
        pass
    with open_stored(truth) as second:
        check_extent(second.header, first.header.placement, labels)
    if true.nodata is not None:
        remark(f"{truth}: {true.nodata.sum():,} pixels are nodata, and are not scored")
    scores = metrics.score(
        io.read_labels(labels),
        true,
        ignore=ignore,
        match=not no_match,
        unassigned=None if zero_is_class else 0,
    )
    per_point = scores.errors_per_boundary_point
    if as_json:
        finite = {"errors_per_boundary_point": None if math.isnan(per_point) else per_point}
        click.echo(json.dumps(dataclasses.asdict(scores) | finite))
        return
    pairs = ", ".join(
        f"{label} = {class_id}" for label, class_id in sorted(scores.matching.items())
    )
    click.echo(
        f"accuracy (CO)              {scores.accuracy:.2%} of {scores.scored_pixels:,} pixels\n"
        f"correct segmentation (CS)  {scores.correct_segmentation:.2%}\n"
        f"class accuracy (CA)        {scores.class_accuracy:.2%}\n"
        f"consistency error (GCE)    {scores.consistency_error:.2%}\n"
        f"errors per boundary point  {per_point:.2f}\n"
        f"label = true class         {pairs}"
    )
