"""A table of results may replace nothing but an earlier one."""

from __future__ import annotations

from pathlib import Path

from corpuskit.errors import UsageError


def check_target(out: Path, start: str) -> None:
    """An earlier one is known by the ``start`` of its header."""
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise UsageError(f"{out}: the table is one file, and its name must end in .csv.")
    if out.exists() and out.stat().st_size:
        with out.open(encoding="utf-8-sig", errors="replace") as file:
            if not file.readline(1000).replace('"', "").startswith(start):
                raise UsageError(f"{out} exists, and holds something else. Name another file.")
