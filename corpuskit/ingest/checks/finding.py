"""What a check reports."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """A fault in one stream of an utterance. An error excludes the stream; a warning does not."""

    stream: str
    check: str
    severity: Severity
    message: str
    value: float = math.nan
    limit: float = math.nan
    sensor: str | None = None
    time: float = math.nan
    """When it happens, for the plot that shows it."""


def error_if(grave: bool) -> Severity:
    return "error" if grave else "warning"
