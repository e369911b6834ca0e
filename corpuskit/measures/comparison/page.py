"""The report's page and its figures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from corpuskit.measures.comparison import charts
from corpuskit.measures.comparison import figures as plots
from corpuskit.measures.comparison.result import FormantComparison
from corpuskit.report import wording
from corpuskit.report.figures import colours, data_url, styled, svg
from corpuskit.report.page import render_page

_MOST_EMOTIONS = 12
_MOST_ROWS = 120


def figures(comparison: FormantComparison) -> dict[str, bytes]:
    """Those that the corpora allow, by file name."""
    with styled():
        return {f"{name}.svg": svg(figure) for name, figure in _drawn(comparison)}


def render(comparison: FormantComparison, pictures: dict[str, bytes], files: list[str]) -> bytes:
    means, areas = comparison.means, comparison.areas
    ellipses = areas[areas["token"] == "frame"].groupby(["group", "emotion"])["area"].median()
    means = means.join(ellipses / 1e6, on=["group", "emotion"])
    spoken = comparison.tokens["utterance"]
    return render_page(
        __package__,
        "formants.html",
        title=f"Formants of {wording.joined(comparison.utterances['corpus'].unique())}",
        comparison=comparison,
        spoken=len(spoken),
        speakers=spoken["voice"].nunique(),
        means=means,
        labelled=_labelled(comparison),
        pictures={name: data_url(data, "image/svg+xml") for name, data in pictures.items()},
        files=files,
        cut=len(_groups(comparison)) < spoken["group"].nunique()
        or spoken["emotion"].nunique() > _MOST_EMOTIONS,
        most_speakers=charts.MOST_SPEAKERS,
        most=_MOST_ROWS,
        where=_where,
        grid=_grid,
        say=wording,
    )


def _drawn(comparison: FormantComparison) -> Iterator[tuple[str, Figure]]:
    tokens, groups = comparison.tokens, _groups(comparison)
    common = tokens["utterance"]["emotion"].value_counts().index[:_MOST_EMOTIONS]
    emotions = sorted(common, key=lambda name: (name != comparison.reference, name))
    palette = colours(emotions)
    yield "emotions", plots.by_emotion(tokens["utterance"], emotions, groups)
    high_f0 = comparison.settings["high_f0"]
    yield "pitch", plots.against_pitch(tokens["utterance"], palette, groups, high_f0)
    yield "frames", charts.of_frames(tokens["frame"], palette, groups)
    for kind, rows in comparison.effects.groupby("token"):
        if rows["emotion"].isin(emotions).any():
            yield f"effects_{kind}s", plots.effects(rows, emotions, groups)
    for number, group in enumerate(_labelled(comparison), 1):
        vowels = tokens["vowel"][tokens["vowel"]["group"] == group]
        yield f"vowels_{number}", charts.of_vowels(vowels, palette)
        if len(named := vowels.dropna(subset="speaker")):
            yield f"speakers_{number}", charts.of_speakers(named)


def _groups(comparison: FormantComparison) -> list[str]:
    return sorted(comparison.tokens["utterance"]["group"].value_counts().index[: plots.MOST_GROUPS])


def _labelled(comparison: FormantComparison) -> list[str]:
    found = comparison.means.loc[comparison.means["token"] == "vowel", "group"].array
    return [group for group in _groups(comparison) if group in found]


def _where(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows whose columns have the given value, or one of a list."""
    for name, value in wanted.items():
        table = table[table[name].isin(value if isinstance(value, list) else [value])]
    return table


def _grid(table: pd.DataFrame, keys: list[str]) -> dict[tuple[Any, ...], dict[str, Any]]:
    """For each value of the keys, its row for each measure."""
    cells: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in table.to_dict("records"):
        cells.setdefault(tuple(row[key] for key in keys), {})[row["measure"]] = row
    return cells
