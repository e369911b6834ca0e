"""The limits of the checks, and which of them exclude: a layout's ``[checks]`` table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from corpuskit.errors import listing
from corpuskit.ingest.checks.finding import Finding

Adjustable = Literal[
    "erms",
    "dead_sensor",
    "jumping_sensor",
    "residual",
    "head_movement",
    "egg_absent",
    "egg_unstable",
    "egg_clipped",
    "silent_audio",
    "clipped_audio",
    "length",
]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A table of a layout, in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if isinstance(table, dict) and (unknown := sorted(table.keys() - cls.model_fields.keys())):
            raise ValueError(
                f"unknown key {listing(unknown)}. Choices: {listing(cls.model_fields, 20)}"
            )
        return table


class Policy(Settings):
    """docs/checks.md gives the grounds for each default."""

    erms_mm: Positive = 10.0
    jump_mm: Positive = 4.0
    residual: Positive = 20.0
    egg_voicing: Share = 0.6
    egg_dropout_s: Positive = 0.3
    egg_clipped: Share = 0.05
    audio_clipped: Share = 0.08
    silence_db: float = -60.0
    length_s: Positive = 0.05
    exclude: list[Adjustable] = Field(default_factory=list)
    ignore: list[Adjustable] = Field(default_factory=list)

    def weigh(self, findings: Iterable[Finding]) -> list[Finding]:
        return [
            replace(finding, severity="error") if finding.check in self.exclude else finding
            for finding in findings
            if finding.check not in self.ignore
        ]
