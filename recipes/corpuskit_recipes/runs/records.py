"""What run.json and metrics.json must hold, since a run can come from anyone."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from corpuskit.errors import FileError

MOST_CLASSES = 200

_MOST_BYTES = 256 << 20

Share = Annotated[float, Field(ge=0, le=1)]


class _Fields(BaseModel):
    """Those that are read back. A file has more."""

    model_config = ConfigDict(strict=True)


class _Corpus(_Fields):
    name: str
    trained: bool
    synthetic: bool


class _Split(_Fields):
    by: str
    hash: str


class Record(_Fields):
    recipe: str
    classes: list[str] = Field(min_length=2, max_length=MOST_CLASSES)
    corpora: list[_Corpus]
    split: _Split
    identity: str

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: list[str]) -> list[str]:
        if len(set(classes)) < len(classes):
            raise ValueError("a class is named twice")
        return classes


class _Interval(_Fields):
    ua: list[Share] = Field(min_length=2, max_length=2)


class Metrics(_Fields):
    ua: Share
    wa: Share
    n: int = Field(ge=0, lt=2**53)
    interval: _Interval | None
    shares_speakers: bool | None
    more: dict[str, float] = Field(max_length=10_000)


def read_json(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MOST_BYTES:
        raise FileError(path, f"it is over the limit of {_MOST_BYTES >> 20} MiB.")
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise FileError(path, f"it is damaged: {error}.") from error


def checked(values: dict[str, Any], kind: type[BaseModel], path: Path) -> dict[str, Any]:
    try:
        kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise FileError(path, f"it is damaged at {key}. {fault['msg']}.") from None
    return values
