"""From frames to a row for each utterance or vowel. Only frames are cached, as this is quick."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from corpuskit.measures.rows import Rows

Statistics = Callable[[pd.DataFrame], pd.DataFrame]
"""From frames whose index names their token, to a row for each token."""

_SOUNDING_DB = 25


def by_utterance(rows: Rows, statistics: Statistics) -> Rows:
    return replace(rows, values=_summary(rows.values, statistics))


def by_vowel(
    rows: Rows, statistics: Statistics, vowels: pd.DataFrame, *, portion: float, step: float
) -> Rows:
    """Over the middle ``portion`` of each vowel; at the least, the frame nearest its middle."""
    vowels = vowels[np.array(rows.status, str)[vowels.index] == "usable"]
    middle = ((vowels["start"] + vowels["stop"]) / 2).to_numpy()
    reach = np.maximum((vowels["stop"] - vowels["start"]).to_numpy() * portion, step) / 2
    # Complex numbers sort by their real part first.
    places = rows.values.index.to_numpy() + 1j * rows.values["time"].to_numpy()
    owners = vowels.index.to_numpy()
    first = places.searchsorted(owners + 1j * (middle - reach))
    counts = places.searchsorted(owners + 1j * (middle + reach), "right") - first
    tokens = np.repeat(np.arange(len(vowels)), counts)
    chosen = np.arange(len(tokens)) + (first - counts.cumsum() + counts)[tokens]
    summary = _summary(rows.values.take(chosen).set_axis(tokens), statistics)
    summary = summary.reindex(range(len(vowels))).assign(frames=counts)
    return replace(rows, values=beside(vowels, summary))


def beside(vowels: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    parts = [part.reset_index(drop=True) for part in (vowels, values)]
    return pd.concat(parts, axis=1).set_axis(vowels.index)


def medians(frames: pd.DataFrame) -> pd.DataFrame:
    return frames.groupby(level=0).median()


def of_pitch(frames: pd.DataFrame) -> pd.DataFrame:
    f0 = _grouped(frames["f0"])
    columns = {
        "f0": f0.median(),
        "f0_mean": f0.mean(),
        "f0_p05": f0.quantile(0.05),
        "f0_p95": f0.quantile(0.95),
        "f0_sd_semitones": _grouped(12 * np.log2(frames["f0"])).std(),
    }
    return pd.DataFrame(columns)


def of_intensity(frames: pd.DataFrame) -> pd.DataFrame:
    """Means are of energy. ``sounding_db`` leaves out pauses, whose length would sway it."""
    level = frames["intensity_db"]
    power = (10 ** (level / 10)).fillna(0)
    sounding = power.where(level > _grouped(level).transform("max") - _SOUNDING_DB)
    means = _grouped(pd.DataFrame({"intensity_db": power, "sounding_db": sounding})).mean()
    return (10 * np.log10(means.where(means > 0))).assign(max_db=_grouped(level).max())


def _grouped(values: Any) -> Any:
    return values.groupby(level=0)


def _summary(frames: pd.DataFrame, statistics: Statistics) -> pd.DataFrame:
    return statistics(frames.drop(columns="time")).assign(frames=_grouped(frames).size())
