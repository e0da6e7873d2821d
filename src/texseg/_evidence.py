"""Evidence that a model's labels are wrong, and the warning that it gives."""

from dataclasses import dataclass, field
from typing import Literal, Self

from texseg import _core

type Cause = Literal["low confidence", "value range", "band order", "magnification", "new texture"]

# In the order of texseg_verdict.
_CAUSES: tuple[Cause | None, ...] = (
    None,
    "low confidence",
    "value range",
    "band order",
    "magnification",
    "new texture",
)


class UnfamiliarImageWarning(UserWarning):
    """A model's labels for an image are likely to be wrong.

    Attributes
    ----------
    cause : str
        The likeliest one: "value range", "band order", "magnification", "new texture" or, where
        nothing more can be told, "low confidence".
    """

    cause: Cause


@dataclass(frozen=True)
class Evidence:
    """The fields of `texseg_evidence`. Those of tiles or slices add up to those of the whole."""

    fields: dict[str, float] = field(default_factory=lambda: _core.add_evidence([]))

    def __add__(self, other: Self) -> Self:
        return type(self)(_core.add_evidence([self.fields, other.fields]))

    @property
    def score(self) -> float:
        """The highest novelty, or 0 if no map of it was asked for."""
        return self.fields["score"]

    def warning(self) -> UnfamiliarImageWarning | None:
        """Give the warning that is due, if any."""
        verdict, reason = _core.judge_evidence(self.fields)
        if (cause := _CAUSES[verdict]) is None:
            return None
        warning = UnfamiliarImageWarning(f"the labels are likely to be wrong: {reason}")
        warning.cause = cause
        return warning
