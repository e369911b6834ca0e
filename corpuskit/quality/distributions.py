"""The spread of offsets and of eRMS: over the corpus, and by speaker."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from corpuskit.dataset.corpus import Corpus
from corpuskit.errors import listing
from corpuskit.keys import places
from corpuskit.report.figures import FAULT, INK, MUTED, picture, styled

_MOST_SPEAKERS = 60


@dataclass(frozen=True)
class Distribution:
    title: str
    caption: str
    image: str


def distributions(corpus: Corpus) -> list[Distribution]:
    """Those that the corpus has the streams for."""
    utterances, streams = corpus.utterances[["speaker", "sitting"]], corpus.catalog.streams
    streams = streams[streams["stream"].isin(["egg", "ema"])]
    own = places(streams["utterance"], utterances.index)
    values = {name: streams[name].array[own >= 0] for name in ("stream", "offset", "erms_mm")}
    rows, made = utterances.iloc[own[own >= 0]].fillna("(none)").assign(**values), []
    with styled():
        if len(aligned := rows[(rows["stream"] == "egg") & rows["offset"].notna()]):
            made.append(_offsets(aligned))
        if len(measured := rows[rows["erms_mm"].notna()]):
            limits = measured["sitting"].map(corpus.catalog.sittings["erms_limit_mm"])
            made.append(_erms(measured, limits))
    return made


def _offsets(rows: pd.DataFrame) -> Distribution:
    ms = rows["offset"] * 1e3
    low, median, high = ms.quantile([0.25, 0.5, 0.75])
    far = (ms - median).abs() > max(10 * (high - low), 10)
    caption = (
        f"Where the microphone's first sample lies in the EGG file, for {len(ms):,} aligned files. "
        f"The median is {median:.2f} ms, and half lie between {low:.2f} and {high:.2f} ms."
    )
    if far.any():
        beyond = listing((f"{id} ({value:,.1f} ms)" for id, value in ms[far].items()), 4)
        caption += f" Off the scale: {beyond}."
    near = rows[~far]
    figure, _ = _spread(ms[~far], near["speaker"], np.zeros(len(near), bool), "offset (ms)")
    return Distribution("EGG offsets", caption, picture(figure))


def _erms(rows: pd.DataFrame, limits: pd.Series) -> Distribution:
    over, edge = rows["erms_mm"] > limits, 3 * limits.max()
    caption = (
        "RMS distance of each utterance's least stable articulator from its own mean position. "
        f"{over.sum():,} of {len(rows):,} are over the limit (dashed)."
    )
    if (rows["erms_mm"] > edge).any():
        caption += f" Values over {edge:g} mm are drawn at {edge:g} mm."
    figure, axes = _spread(
        rows["erms_mm"].clip(upper=edge), rows["speaker"], over.to_numpy(), "eRMS (mm)"
    )
    for limit in limits.unique():
        axes[0].axvline(limit, color=FAULT, linestyle="--", linewidth=1)
        axes[1].axhline(limit, color=FAULT, linestyle="--", linewidth=1)
    return Distribution("Sensor stability", caption, picture(figure))


def _spread(
    values: pd.Series, speakers: pd.Series, flagged: np.ndarray, label: str
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9.4, 2.7))
    whole, apart = figure.subplots(1, 2, width_ratios=[2, 3])
    edges = np.histogram_bin_edges(values, int(np.clip(2 * np.sqrt(len(values)), 10, 60)))
    whole.hist([values[~flagged], values[flagged]], edges, stacked=True, color=[INK, FAULT])
    whole.set(xlabel=label, ylabel="utterances")
    whole.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    places, names = pd.factorize(speakers, sort=True)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    dots = {"markersize": 5 if len(values) < 300 else 2.5, "alpha": 0.6, "markeredgewidth": 0}
    for chosen, colour in ((~flagged, INK), (flagged, FAULT)):
        apart.plot((places + jitter)[chosen], values[chosen], "o", color=colour, **dots)
    apart.set(xlabel="speaker", ylabel=label, xlim=(-0.6, len(names) - 0.4), xticks=[])
    apart.grid(axis="y", color=MUTED, alpha=0.25)
    if len(names) <= _MOST_SPEAKERS:
        apart.set_xticks(
            range(len(names)), [name[:14] for name in names], rotation=90 * (len(names) > 6)
        )
    return figure, [whole, apart]
