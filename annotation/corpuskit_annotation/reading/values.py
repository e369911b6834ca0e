"""What the answers say: numbers on a scale, response times, and emotions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from corpuskit.formats.cells import decimal, typed
from corpuskit_annotation.reading.answers import Answers
from corpuskit_annotation.reading.headings import EMOTION, LISTENING, TIME, folded
from corpuskit_annotation.reading.shape import Names
from corpuskit_annotation.reading.trials import RECORDING
from corpuskit_annotation.statistics.panel import Floats
from corpuskit_annotation.statistics.reliability import CATEGORY

Scale = tuple[float, float]

# Raters who each name the emotion that they hear differ on more items than a typist does.
_MOST_MISTYPED = 0.1


def part_emotions(answers: Answers, names: Names, notes: list[str]) -> tuple[Answers, pd.Series]:
    """Take out each item's intended emotion. Emotions that raters chose stay, as their category.

    Either can be headed "emotion" or "category": which it is shows in whether raters differ.
    """
    named = answers.rows["dimension"].isin([EMOTION, CATEGORY])
    answers = answers.respelled("text", folded, named)
    rows = answers.rows
    present = set(rows["dimension"].unique()) - {TIME}
    lone = present & {EMOTION, CATEGORY}
    exported = (rows[RECORDING] != "").all()
    if len(lone) == 1 and lone.isdisjoint(names.roles.values()) and not exported:
        said = rows[named].drop_duplicates(["item", "rater"])
        spread = said.groupby("item")["text"].agg(["nunique", "size"]).query("size > 1")
        differ = (spread["nunique"] > 1).sum() > max(1, _MOST_MISTYPED * len(spread))
        by_raters = (said["rater"] != "").all()
        if lone == {EMOTION} and by_raters and (differ or present == lone):
            notes.append("The emotions were read as each rater's own choice, not as the intended.")
            answers = answers.respelled("dimension", lambda _: CATEGORY, named)
        elif lone == {CATEGORY} and present != lone and len(spread) and spread["nunique"].max() < 2:
            notes.append("The categories never differ between raters: read as intended emotions.")
            answers = answers.respelled("dimension", lambda _: EMOTION, named)
    intended = answers.rows["dimension"] == EMOTION
    stated = answers.rows[intended].drop_duplicates(["item", "text"])

    def cause(one: Any) -> str:
        first = next(stated[stated["item"] == one.item].itertuples())
        return (
            f"the emotion of {one.item} is {one.text}, but {first.text} in "
            f"{answers.place(first, one)}. If the column holds the raters' own choices, pass "
            f"--column category={one.heading}."
        )

    if len(wrong := stated[stated["item"].duplicated()]):
        raise answers.error(wrong, cause)
    lacking = answers.rows[~answers.rows["item"].isin(stated["item"])]
    merged = 1 < len(stated) <= lacking["item"].nunique() and stated["text"].is_unique
    if merged and not exported:
        raise answers.error(
            lacking,
            lambda one: (
                f"{one.item} has no emotion, and each emotion is given only once. If "
                "cells are merged, unmerge them and fill each row."
            ),
        )
    emotions = pd.Series(stated["text"].astype("str").array, stated["item"].astype("str"))
    return answers.where(~intended), emotions


def numbers(answers: Answers, scales: Mapping[str, Scale]) -> Floats:
    """For each answer, its value on its dimension's scale; NaN if the dimension has no scale."""
    rows = answers.rows
    texts, dimensions = rows["text"].cat, rows["dimension"].cat
    values = np.array([decimal(text) for text in texts.categories.tolist()], float)[texts.codes]
    ends = np.array([scales.get(name, (np.nan, np.nan)) for name in dimensions.categories])
    low, high = (end[dimensions.codes] for end in ends.T)
    scaled = ~np.isnan(low)
    if len(wrong := rows[scaled & np.isnan(values)]):
        raise answers.error(wrong, lambda one: f"{one.heading} is {one.text!r}, not a number.")

    def cause(one: Any) -> str:
        listening = one.dimension in LISTENING
        alike = values[scaled & (rows["dimension"].isin(LISTENING) == listening).to_numpy()]
        return (
            f"{one.heading} is {one.text}, off the scale of {scales[one.dimension][0]:g} to "
            f"{scales[one.dimension][1]:g}. The ratings run from {alike.min():g} to "
            f"{alike.max():g}: mend the cell, empty it, or give the scale with "
            f"--{'listening-' * listening}scale LOW HIGH."
        )

    if len(wrong := rows[(values < low) | (values > high)]):
        raise answers.error(wrong, cause)
    return np.where(scaled, values, np.nan)


def response_times(answers: Answers, names: Names, notes: list[str]) -> Floats:
    """For answers that are times, the number. A column of anything else gives NaN throughout."""
    rows = answers.rows
    codes, texts = pd.factorize(rows["text"])
    bare = pd.Series(texts.astype("str")).str.replace(r"\s*(秒|s|sec)$", "", regex=True)
    times = typed(bare)
    if times.dtype.kind not in "if":
        times = bare.map(decimal).astype(float) if not bare.str.contains(",").any() else times
    usable = times.dtype.kind in "if" and times.notna().all() and (times < 1e9).all()
    if not usable and TIME in names.roles.values():
        wrong = rows[bare.map(decimal).isna().to_numpy()[codes]]
        if len(wrong):
            raise answers.error(wrong, lambda one: f"{one.heading} is {one.text!r}, not a number.")
    if not usable:
        notes.append(f"{rows['heading'].iloc[0]} was not used: it is not all plain durations.")
        return np.full(len(rows), np.nan)
    return np.asarray(times.to_numpy(float)[codes])
