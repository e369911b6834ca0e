"""The comparison's results, and the folder that they are written to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from corpuskit.formats.table import csv_bytes
from corpuskit.measures.comparison.statistics import FORMANTS
from corpuskit.report.folder import ReportFolder
from corpuskit.report.wording import fixed, joined

PAGE = "report.html"

_TABLES = ("utterances", "vowels", "means", "effects", "differences", "models", "areas")
_FIGURES = ("emotions", "pitch", "frames", "effects_*", "vowels_*", "speakers_*")


def report_folder(out: Path) -> ReportFolder:
    names = [PAGE, *(f"{name}.csv" for name in _TABLES), *(f"{name}.svg" for name in _FIGURES)]
    return ReportFolder(out, "corpuskit formants", "formants.json", names)


@dataclass(frozen=True, repr=False)
class FormantComparison:
    """Tables of the tokens and of what follows from them. A group is one language of one corpus."""

    utterances: pd.DataFrame
    vowels: pd.DataFrame | None
    """Of the corpora in which they are labelled."""
    means: pd.DataFrame
    effects: pd.DataFrame
    """Of each emotion against ``reference``, within a group."""
    differences: pd.DataFrame
    """Between groups."""
    models: pd.DataFrame
    areas: pd.DataFrame
    reference: str
    confounds: list[str]
    """Sentences on where language and corpus cannot be told apart. Empty if they can."""
    cautions: list[str]
    synthetic: list[str]
    settings: Mapping[str, Any]
    tokens: Mapping[str, pd.DataFrame] = field(repr=False)
    """By kind, as the figures take them."""

    def write(self, out: str | PathLike[str]) -> Path:
        """Write report.html, with its tables as CSV and its figures as SVG. Returns the page."""
        from corpuskit.measures.comparison import page

        tables = {name: getattr(self, name) for name in _TABLES}
        files = {f"{name}.csv": csv_bytes(one) for name, one in tables.items() if one is not None}
        pictures = page.figures(self)
        html = page.render(self, pictures, [*files, *pictures])
        about = {"reference": self.reference, "settings": self.settings}
        report_folder(Path(out)).write({PAGE: html} | files | pictures, about)
        return Path(out) / PAGE

    def findings(self) -> Iterator[str]:
        """The effects and differences in formants that pass the correction, as sentences."""
        tested = self.effects[self.effects["measure"].isin(FORMANTS)].dropna(subset="p_holm")
        for (group, token), rows in tested.groupby(["group", "token"]):
            equal, plain = (_clear(rows[rows["adjusted_for_f0"] == one]) for one in (True, False))
            yield (
                f"{group}, {token}s against {self.reference}. At equal f0: {equal}. "
                f"Without regard to f0: {plain}."
            )
        tested = self.differences.query("adjusted_for_f0 and of == 'level'").dropna(subset="p_holm")
        for (group, other, token), rows in tested.groupby(["group", "other", "token"]):
            yield f"{group} against {other}, {token}s at equal f0 and sex: {_clear(rows)}."

    def __repr__(self) -> str:
        made = [f"{name} is SYNTHETIC." for name in self.synthetic]
        return "\n".join([*made, *self.findings(), *self.confounds, *self.cautions])


def _clear(effects: pd.DataFrame) -> str:
    parts = [
        f"{measure.upper()} in "
        + joined(f"{row.emotion} ({fixed(row.estimate, 0, '+')}%)" for row in rows.itertuples())
        for measure, rows in effects[effects["p_holm"] < 0.05].groupby("measure")
    ]
    return "; ".join(parts) or "nothing clear"
