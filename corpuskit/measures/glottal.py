"""Glottal cycles and their statistics, of an EGG signal, an utterance or a corpus."""

from __future__ import annotations

import math
from functools import cache, partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.measures.jobs import Measure, Signal
from corpuskit.measures.run import run
from corpuskit.measures.sources import LEAST_RATE, Source, Spans, signal_of, spans_of
from corpuskit.signals.cycles import FLAGS, LEVEL, METHODS, VALUES, Cycles, cycles
from corpuskit.signals.smoothing import Floats, lowpassed

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["egg_cycles", "egg_summary", "egg_waveform"]

Method = Literal["derivative", "level", "hybrid"]

_SHAPES = (*(f"cq_{method}" for method in METHODS), "closing_speed")
STATISTICS = (
    *("f0_mean", "f0_sd", "f0_p05", "f0_p50", "f0_p95"),
    *(f"{name}_{statistic}" for name in _SHAPES for statistic in ("mean", "sd")),
    *("jitter", "shimmer", "irregular_share", "voiced_share"),
)

REVISION = 3

_FEWEST_CYCLES = 3


def egg_cycles(
    signal: Source,
    rate: float | None = None,
    *,
    method: Method = "hybrid",
    level: float = LEVEL,
    inverted: bool | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """A row for each glottal cycle: its closure and opening in seconds, f0 and contact quotients.

    `method` chooses which quotient is contact_quotient, and `level` is the level method's share of
    the cycle's amplitude. `inverted` says that down means contact; by default the sitting, or else
    the signal, tells. Irregular cycles are kept and flagged.
    """
    if method not in METHODS:
        raise UnknownNameError("method", method, METHODS)
    settings = {"method": method, **_checked(level, inverted)}
    if not isinstance(signal, np.ndarray):
        return _run(_CYCLES, signal, rate, settings, workers)
    return _quick_table(_cycles(signal_of(signal, rate, "egg"), **settings), method, level)


def _quick_table(found: Cycles, method: str, level: float) -> pd.DataFrame:
    """The runner's table for a bare signal, which it takes longer to lay out than to measure."""
    count, (columns, places) = len(found["closure"]), _headings()
    values = np.array([found[name] for name in VALUES])
    blocks = [
        values,
        np.array([found[name] for name in FLAGS]),
        _repeated(method, 1 << count.bit_length())[:count],
        np.full((1, count), level),
    ]
    table = create_dataframe_from_blocks(
        list(zip(blocks, places, strict=True)), pd.RangeIndex(count), columns.view()
    )
    table.attrs = {
        "missing": {} if count else {"unmeasurable": ["signal"]},
        "missing_values": int(np.isnan(values).sum()),
    }
    return table


@cache
def _repeated(text: str, count: int) -> Any:
    return pd.array([text] * count, "str")


@cache
def _headings() -> tuple[pd.Index, list[Any]]:
    """The columns, and the places of each type's among them."""
    columns = pd.Index([*VALUES, *FLAGS, "method", "level"])
    return columns, np.split(np.arange(len(columns)), [len(VALUES), -2, -1])


def egg_summary(
    source: Source,
    rate: float | None = None,
    *,
    level: float = LEVEL,
    inverted: bool | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """A row for each utterance or segment: statistics of its glottal cycles.

    Those of f0 and of the cycles' shape are over the regular cycles.
    """
    return _run(_SUMMARY, source, rate, _checked(level, inverted), workers)


def egg_waveform(
    source: Source, rate: float | None = None, *, highpass_hz: float = 20.0
) -> xr.DataArray:
    """The EGG of an utterance or a signal to plot: upright, and without the larynx's slow drift."""
    import xarray as xr

    inverted = None
    if (spans := spans_of(source)) is None:
        signal = signal_of(source, rate, "egg")
    elif spans.status("egg") == ["usable"]:
        signal, (inverted,) = spans.reader("egg", 0)(), polarities(spans)["inverted"]
    else:
        raise UsageError("egg_waveform takes a signal, or one utterance whose EGG is usable.")
    if not 0 < highpass_hz < signal.rate / 2:
        raise UsageError(f"highpass_hz must be above 0 and below half the rate, not {highpass_hz}.")
    if inverted is None:
        inverted = bool(_cycles(signal)["inverted"].any())
    wave = signal.samples.astype(np.float64)[:, None]
    wave = (wave - lowpassed(wave, signal.rate, highpass_hz))[:, 0] * (-1 if inverted else 1)
    time = signal.start + np.arange(len(wave)) / signal.rate
    attrs = {"rate": round(signal.rate), "inverted": inverted}
    return xr.DataArray(wave.astype(np.float32), {"time": time}, "time", "egg", attrs)


def polarities(spans: Spans) -> dict[str, list[bool | None]]:
    """Each one's sitting decides, as one file can mislead. None if the sitting is unclear."""
    decided = spans.corpus.catalog.sittings["egg_inverted"].items()
    clear = {sitting: bool(one) for sitting, one in decided if pd.notna(one)}
    return {"inverted": list(map(clear.get, spans.labels["sitting"].tolist()))}


def _checked(level: float, inverted: bool | None) -> dict[str, Any]:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise UsageError(f"level is a share of the cycle's amplitude, such as 0.35; not {level!r}.")
    if inverted not in (None, True, False):
        raise UsageError(f"inverted is True, False or None; not {inverted!r}.")
    return {"level": level, "inverted": None if inverted is None else bool(inverted)}


def _run(
    measure: Measure,
    source: Source,
    rate: float | None,
    settings: dict[str, Any],
    workers: int | None,
) -> pd.DataFrame:
    each = polarities if settings["inverted"] is None else None
    return run(measure, source, rate, settings, each=each, workers=workers)


def _cycles(signal: Signal, **settings: Any) -> Cycles:
    if signal.rate < LEAST_RATE:
        raise UsageError(f"An EGG needs a rate of at least {LEAST_RATE} Hz, not {signal.rate:g}.")
    found = cycles(signal.samples, signal.rate, **settings)
    return found | {name: found[name] + signal.start for name in ("closure", "opening")}


def summary(signal: Signal, **settings: Any) -> dict[str, float]:
    found = _cycles(signal, **settings)
    period = 1 / found["f0"]
    whole = period > 0
    values = dict.fromkeys(STATISTICS, math.nan)
    if whole.sum() < _FEWEST_CYCLES:
        return values
    regular = whole & ~found["irregular"]
    for name in ("f0", *_SHAPES):
        known = found[name][regular & ~np.isnan(found[name])]
        if len(known) >= _FEWEST_CYCLES:
            values |= {f"{name}_mean": known.mean(), f"{name}_sd": known.std(ddof=1)}
    if regular.sum() >= _FEWEST_CYCLES:
        quantiles = np.quantile(found["f0"][regular], [0.05, 0.5, 0.95])
        values |= dict(zip(("f0_p05", "f0_p50", "f0_p95"), quantiles, strict=True))
    # Praat's rule: periods that differ by more than this are not of one run of the voice.
    alike = np.abs(np.diff(np.log(period))) <= math.log(1.3)
    return values | {
        "jitter": _perturbation(np.where(found["noisy"], np.nan, period), alike),
        "shimmer": _perturbation(found["amplitude"], alike),
        "irregular_share": found["irregular"][whole].mean(),
        "voiced_share": period[whole].sum() * signal.rate / len(signal.samples),
    }


def _perturbation(values: Floats, alike: Any) -> float:
    """The mean change from one cycle to the next, over the mean."""
    pairs = np.stack([values[:-1], values[1:]])
    pairs = pairs[:, alike & ~np.isnan(pairs[0] + pairs[1])]
    if pairs.shape[1] < _FEWEST_CYCLES:
        return math.nan
    return float(np.abs(pairs[1] - pairs[0]).mean() / pairs.mean())


_measure = partial(Measure, stream="egg", speed=1200, revision=REVISION)
_CYCLES = _measure("egg-cycles", compute=_cycles, values=VALUES)
_SUMMARY = _measure("egg-summary", compute=summary, values=STATISTICS, one_row=True)
