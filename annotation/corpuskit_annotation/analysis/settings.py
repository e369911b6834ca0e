"""The choices that an analysis leaves to the user."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from corpuskit.errors import UnknownNameError, UsageError

_FENCES = ("means", "pooled")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the STEM-E2VA paper's."""

    fences: Literal["means", "pooled"] = "means"
    """From the utterances' mean ratings, or from all individual ratings."""
    clip_unlabelled: bool = False
    """Take the utterances without an emotion as one class, and clip them too."""
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Emotions by group, such as ``pleasure_high``, in place of Table 5's. An empty one goes."""
    drop: Sequence[str] = ()
    """Raters to leave out."""
    fastest: float | None = None
    """The shortest plausible response time, in the table's unit. Default: 30% of the median."""
    listening_limit: float = 2.5
    enter: float = 0.05
    remove: float = 0.10
    permutations: int = 2000
    seed: int = 0

    def __post_init__(self) -> None:
        if self.fences not in _FENCES:
            raise UnknownNameError("kind of fences", self.fences, _FENCES)
        if self.seed < 0:
            raise UsageError("The seed cannot be negative.")
        if any(isinstance(names, str) for names in (self.drop, *self.groups.values())):
            raise UsageError("drop, and each of the groups, is a list of names.")
