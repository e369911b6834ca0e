"""The spread of offsets and of eRMS: over the corpus, and by speaker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corpuskit.dataset.corpus import Corpus
from corpuskit.errors import listing
from corpuskit.keys import places
from corpuskit.report.drawing import FAINT, Drawing, limits_of, named, ticks
from corpuskit.report.figures import FAULT, INK, label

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
    image = _spread(ms[~far], near["speaker"], np.zeros(len(near), bool), "offset (ms)")
    return Distribution("EGG offsets", caption, image)


def _erms(rows: pd.DataFrame, limits: pd.Series) -> Distribution:
    over, edge = rows["erms_mm"] > limits, 3 * limits.max()
    caption = (
        "RMS distance of each utterance's least stable articulator from its own mean position. "
        f"{over.sum():,} of {len(rows):,} are over the limit (dashed)."
    )
    if (rows["erms_mm"] > edge).any():
        caption += f" Values over {edge:g} mm are drawn at {edge:g} mm."
    values = rows["erms_mm"].clip(upper=edge)
    image = _spread(values, rows["speaker"], over.to_numpy(), "eRMS (mm)", limits.unique().tolist())
    return Distribution("Sensor stability", caption, image)


def _spread(
    values: pd.Series,
    speakers: pd.Series,
    flagged: np.ndarray,
    name: str,
    limits: Sequence[float] = (),
) -> str:
    """A histogram, and a dot for each value by speaker."""
    columns, names = pd.factorize(speakers, sort=True)
    shown = [label(one, 14) for one in names] if len(names) <= _MOST_SPEAKERS else []
    upright = sum(map(len, shown)) > 50
    page = Drawing(205 + upright * 6 * max([4, *map(len, shown)]) - upright * 24)
    bins = int(np.clip(2 * np.sqrt(len(values)), 10, 60))
    counts, edges = np.histogram(values, bins, limits_of(values, margin=1e-3))
    passed, scale = np.histogram(values[~flagged], edges)[0], limits_of(edges, limits)
    whole = page.panel((62, 8, 305, 170), scale, (0, max(5, 1.05 * counts.max())))
    for i in np.flatnonzero(counts):
        for span, colour in (((0, passed[i]), INK), ((passed[i], counts[i]), FAULT)):
            whole.box((edges[i], edges[i + 1]), span, colour, shape_rendering="crispEdges")
    whole.frame("", (name, ticks(scale, 5)), ("utterances", ticks(whole.y, 5)))
    apart = page.panel((375, 8, 742, 170), (-0.6, len(names) - 0.4), scale)
    for level in (levels := ticks(scale, 6)):
        apart.line(apart.x, level, FAINT)
    spread = columns + np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    for chosen, colour in ((~flagged, INK), (flagged, FAULT)):
        apart.dots(spread[chosen], values[chosen], colour, 5 if len(values) < 300 else 2.5, 0.6)
    for limit in limits:
        whole.line(limit, whole.y, FAULT, 1, stroke_dasharray="40 20")
        apart.line(apart.x, limit, FAULT, 1, stroke_dasharray="40 20")
    apart.frame("", ("", {}) if upright else ("speaker", named(shown)), (name, levels))
    for column, text in enumerate(shown) if upright else ():
        page.text(
            apart.at(column, 0)[0], 175, text, "end", -90, font_size=min(9, 380 // len(shown))
        )
    return page.address()
