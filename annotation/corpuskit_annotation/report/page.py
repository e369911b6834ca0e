"""The report's page and figures."""

from __future__ import annotations

from typing import Any

import pandas as pd

from corpuskit.report import wording
from corpuskit.report.figures import data_url, styled, svg
from corpuskit.report.page import render_page
from corpuskit_annotation.analysis.habits import fast_limit
from corpuskit_annotation.analysis.run import Analysis
from corpuskit_annotation.reading.headings import LISTENING, TIME
from corpuskit_annotation.report import emotion_figures, rater_figures
from corpuskit_annotation.report.canvas import MOST_POINTS
from corpuskit_annotation.report.conclusions import conclusions

FIGURES = {
    "deviations.svg": emotion_figures.deviations,
    "pad_space.svg": emotion_figures.pad_space,
    "outlier_rates.svg": rater_figures.outlier_rates,
    "rainclouds.svg": emotion_figures.rainclouds,
    "annotators.svg": rater_figures.annotators,
}

_MOST_ROWS = 100


def figures(analysis: Analysis) -> dict[str, bytes]:
    """Those that the ratings allow, by file name."""
    with styled():
        return {name: svg(figure) for name, draw in FIGURES.items() if (figure := draw(analysis))}


def render(analysis: Analysis, pictures: dict[str, bytes], files: list[str]) -> bytes:
    ratings = analysis.counted
    worst_first = analysis.annotators.assign(clean=analysis.annotators["flags"] == "")
    worst_first = worst_first.sort_values(["clean", "agreement"], kind="stable")
    sources = wording.joined((path.name for path in ratings.files), 3) if ratings.files else ""
    per_item = ratings.table["item"].value_counts()
    return render_page(
        "corpuskit_annotation.report",
        "ratings.html",
        title=f"Ratings of {ratings.corpus.name}" if ratings.corpus else "Ratings",
        analysis=analysis,
        ratings=ratings,
        sources=sources,
        synthetic=bool(ratings.corpus and ratings.corpus.synthetic),
        dropped=analysis.ratings.raters.difference(ratings.raters, sort=False).tolist(),
        per_item=(per_item.min(), per_item.max()),
        conclusions=conclusions(analysis),
        pictures={name: data_url(data, "image/svg+xml") for name, data in pictures.items()},
        files=files,
        raters=worst_first.reset_index(),
        fastest=fast_limit(ratings, analysis.settings.fastest) if TIME in ratings.table else None,
        screened=not ratings.scales.keys().isdisjoint(LISTENING),
        titles={group.name: group.title for group in analysis.groups},
        most=_MOST_ROWS,
        most_points=MOST_POINTS,
        rows=lambda table: table[:_MOST_ROWS].to_dict("records"),
        grid=_grid,
        say=wording,
    )


def _grid(table: pd.DataFrame, key: str) -> tuple[list[str], dict[str, dict[str, Any]]]:
    """The dimensions, and for each value of ``key`` its row in each of them."""
    cells: dict[str, dict[str, Any]] = {}
    shown = table[table[key].isin(table[key].unique()[:_MOST_ROWS])]
    for row in shown.to_dict("records"):
        cells.setdefault(row[key], {})[row["dimension"]] = row
    return list(table["dimension"].unique()), cells
