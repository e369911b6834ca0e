"""A study's settings."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from corpuskit.errors import FileError, UnknownNameError, UsageError, listing
from corpuskit.formats.cells import BLANKS
from corpuskit.formats.toml import read_toml
from corpuskit_annotation.collecting.wording import Words, wording
from corpuskit_annotation.reading.headings import LISTENING, PAD, folded
from corpuskit_annotation.statistics.reliability import CATEGORY

POINTS = dict.fromkeys(PAD, 7) | dict.fromkeys(LISTENING, 5)
"""The scales run from 1, as ``corpuskit ratings`` assumes."""
FIXED = ("tasks", "categories", "seed", "practice", "repeats")
"""What cannot change once there are answers."""

_TASKS = {"pad": PAD, "listening": LISTENING, "category": (CATEGORY,)}

_Listed = BeforeValidator(lambda one: [one] if isinstance(one, str) else one)
_Count = Annotated[int, Field(ge=0, le=100_000)]
_Name = Annotated[str, Field(max_length=60)]


class Design(BaseModel):
    """docs/rating-page.md says what each means."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    tasks: Annotated[
        tuple[Literal["pad", "listening", "category"], ...], _Listed, Field(min_length=1)
    ] = ("pad",)
    categories: Annotated[tuple[_Name, ...], Field(max_length=40)] = ()
    per_clip: _Count = 0
    practice: Annotated[int, Field(ge=0, le=100)] = 3
    repeats: Annotated[float, Field(ge=0, le=1)] = 0.1
    rest_every: _Count = 50
    rest_seconds: Annotated[int, Field(ge=0, le=3600)] = 30
    # Drawn, so that nobody can work out the order from a list of the corpus's files.
    seed: Annotated[int, Field(ge=0)] = Field(default_factory=lambda: secrets.randbits(48))
    language: str | None = None
    wording: dict[str, Words] = Field(default_factory=dict)

    @property
    def questions(self) -> list[str]:
        return list(dict.fromkeys(name for task in self.tasks for name in _TASKS[task]))

    def choices(self, question: str) -> list[int] | list[str]:
        if question == CATEGORY:
            return list(self.categories)
        return list(range(1, POINTS[question] + 1))

    @field_validator("categories")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(names) == 1 or len(set(map(folded, names))) < len(names):
            raise ValueError("name at least two, each of them once")
        if blank := [repr(name) for name in names if folded(name) in (*BLANKS, ".")]:
            raise ValueError(f"{listing(blank)} would be read as no answer")
        return names

    @model_validator(mode="after")
    def _worded(self) -> Self:
        if self.language not in (None, *(languages := wording(self.wording))):
            raise ValueError(str(UnknownNameError("language", self.language, languages)))
        return self


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a TOML file, checked."""
    given = read_toml(path)
    try:
        revised(Design(), given)
    except UsageError as error:
        raise FileError(path, str(error)) from error
    return given


def revised(design: Design, changes: Mapping[str, Any]) -> Design:
    for name in changes.keys() - Design.model_fields.keys():
        raise UsageError(str(UnknownNameError("setting", name, Design.model_fields)))
    try:
        return Design.model_validate(design.model_dump() | dict(changes))
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").rstrip(".")
        if first["type"] != "value_error" and isinstance(first["input"], str | int | float):
            cause += f", not {first['input']!r}"
        cause = ": ".join([*map(str, first["loc"][:1]), cause])
        raise UsageError(cause + "." * (cause[-1] != "?")) from error
