"""Judging each slice as a whole, from the evidence of its pieces, and warning once."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from texseg._evidence import Evidence, UnfamiliarImageWarning
from texseg.tiled._source import Source


def warn_once(source: Source, slices: Sequence[Evidence]) -> UnfamiliarImageWarning | None:
    """Give and return the warning that is due. A stack's names the commonest cause."""
    found = zip(np.ndindex(source.stack), (part.warning() for part in slices), strict=True)
    doubted = {position: warning for position, warning in found if warning}
    if not doubted:
        return None
    ((cause, _),) = Counter(warning.cause for warning in doubted.values()).most_common(1)
    position, warning = next((p, w) for p, w in doubted.items() if w.cause == cause)
    if source.stack:
        noun = "volumes" if source.voxel else "slices"
        where = f"{len(doubted)} of {len(slices)} {noun}, such as {source.name_slice(position)}"
        warning.args = (f"in {where}, {warning}",)
    warnings.warn(warning, stacklevel=3)
    return warning


def columns(evidence: Evidence, is_judged: bool, is_scored: bool) -> dict[str, Any]:
    """Return what a slice's rows of the table say of it."""
    warning = evidence.warning()
    judged = {"warning": warning and warning.cause} if is_judged else {}
    return judged | ({"novelty_score": evidence.score} if is_scored else {})
