"""Write an analysis to a folder, over nothing but an earlier one."""

from __future__ import annotations

import os
from dataclasses import asdict
from os import PathLike
from pathlib import Path

import pandas as pd

from corpuskit.errors import UsageError
from corpuskit.formats.table import csv_bytes
from corpuskit.report.folder import ReportFolder
from corpuskit.store.location import inside_corpus
from corpuskit_annotation.analysis.run import Analysis
from corpuskit_annotation.reading.headings import LISTENING
from corpuskit_annotation.report import page

RECORD = "analysis.json"
"""Has the settings, and lists the files that are ours to replace."""

_PAGE = "report.html"
_REGRESSION = ("regression.csv", "regression_models.csv", "regression_coefficients.csv")
_TABLES = ["reliability", "fences", "vectors", "outlier_rates", "group_rates", "moved"]
_TABLES += ["annotator_dimensions", "flags"]
_IF_ANY = ["consistency", "confusion", "effort"]
_NAMES = {f"{name}.csv" for name in (*_TABLES, *_IF_ANY, "labels", "annotators", "listening")}
_NAMES |= {_PAGE, *_REGRESSION, *page.FIGURES}


def write_report(analysis: Analysis, out: str | PathLike[str]) -> Path:
    """Write report.html, with its tables as CSV and its figures as SVG. Returns the page."""
    out = Path(out)
    pictures = page.figures(analysis)
    files = {name: csv_bytes(table) for name, table in _tables(analysis).items()} | pictures
    record = {
        "sources": [path.name for path in analysis.ratings.files],
        "scales": analysis.ratings.scales,
        "settings": asdict(analysis.settings),
    }
    folder = ReportFolder(out, "corpuskit ratings", RECORD, _NAMES, analysis.ratings.files)
    folder.write({_PAGE: page.render(analysis, pictures, list(files))} | files, record)
    return out / _PAGE


def write_scores(scores: pd.DataFrame, path: Path) -> None:
    """Each rater's SCL-90 scores, in a new file that only its owner can read."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(csv_bytes(scores.reset_index()))


def check_scores_target(path: Path, out: Path) -> None:
    """Health data goes in no folder that gets passed on, and over no file."""
    if path.exists():
        raise UsageError(f"{path} exists. Name a new file for the scores.")
    in_report = out.resolve() in path.resolve().parents and out.resolve() != Path.cwd().resolve()
    if in_report or inside_corpus(path):
        raise UsageError(f"{path}: keep SCL-90 scores out of a report's folder and a corpus.")
    if not path.parent.is_dir():
        raise UsageError(f"{path}: its folder does not exist.")


def _tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    tables = {
        "labels.csv": analysis.labels.reset_index(),
        **{f"{name}.csv": getattr(analysis, name) for name in _TABLES},
        **{f"{name}.csv": table for name in _IF_ANY if len(table := getattr(analysis, name))},
        "annotators.csv": analysis.annotators.reset_index(),
    }
    if not analysis.counted.scales.keys().isdisjoint(LISTENING):
        tables["listening.csv"] = analysis.listening
    if (symptoms := analysis.symptoms) and symptoms.models:
        overview = symptoms.overview
        if symptoms.unflagged:
            again = symptoms.unflagged.overview[["predictors", "p_corrected"]]
            overview = overview.join(again.add_prefix("unflagged_"))
        steps = (
            pd.concat({group: getattr(one, part) for group, one in symptoms.models.items()})
            for part in ("summary", "coefficients")
        )
        parts = [overview, *(table.droplevel(1).infer_objects() for table in steps)]
        parts = [table.rename_axis("group").reset_index() for table in parts]
        tables |= dict(zip(_REGRESSION, parts, strict=True))
    return tables
