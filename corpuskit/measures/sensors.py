"""Which EMA sensors to measure, and their tracks."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from corpuskit.errors import MissingStreamError, UnknownNameError, UsageError
from corpuskit.formats.sweep import Sweep, numbered
from corpuskit.measures.sources import spans_of
from corpuskit.signals.movement import tracks
from corpuskit.signals.smoothing import Floats

if TYPE_CHECKING:
    import xarray as xr

_ON_THE_HEAD = re.compile(
    r"(?<![a-z])(nose|nasion|ear|mastoid|(fore)?head|ref(erence)?)(?![a-z])", re.IGNORECASE
)
_AXES = ("x", "y", "z")
_DIMS = ("time", "sensor", "axis")


def ema_source(source: Any, rate: float | None) -> Any:
    """A corpus, an utterance or a Dataset as it is; an array of positions as a Dataset."""
    if (spans := spans_of(source)) is not None:
        if rate is not None:
            raise UsageError("Only bare positions take a rate. Settings go by name.")
        return spans
    whole = "position" in getattr(source, "data_vars", ())
    position = source["position"] if whole else source
    if set(dims := getattr(position, "dims", ())) == set(_DIMS):
        if (axes := position["axis"].values.tolist()) != list(_AXES) and set(axes) <= set(_AXES):
            position, whole = position.reindex(axis=list(_AXES), fill_value=0), False
        position, whole = position.transpose(*_DIMS), whole and dims == _DIMS
    values, coords = np.asarray(position), getattr(position, "coords", {})
    if values.shape[2:] not in ((2,), (3,)) or not values.shape[1] or values.dtype.kind not in "fi":
        raise UsageError(
            "This takes a corpus, an utterance, an EMA Dataset, or positions as (frame, sensor, "
            f"axis); not {type(source).__name__} of {values.dtype} with the shape {values.shape}."
        )
    if "time" in coords:
        time = np.asarray(coords["time"])
        rate = rate_of(time) if rate is None else rate
        if not np.all(np.abs(np.diff(time) * rate - 1) < 0.25):
            raise UsageError(
                f"The frames do not come evenly at {rate:g} Hz. Keep lost ones in place, as NaN."
            )
        if whole and values.shape[2] == 3 and "sensor" in coords:
            return source
    elif rate is not None and 0 < rate < math.inf:
        time = np.arange(len(values)) / rate
    else:
        raise UsageError(f"Positions need their rate in Hz, not {rate}.")
    if values.shape[2] == 2:  # Midsagittal: forward and up.
        values = np.insert(values, 1, 0, axis=2)
    channels = numbered(list(range(1, values.shape[1] + 1)))
    if "sensor" in coords:
        channels = dict(zip(map(str, coords["sensor"].values), channels.values(), strict=True))
    return Sweep(values.astype(np.float64), rate, _AXES).to_dataset(channels, time)


def rate_of(time: Floats) -> float:
    """From the frames' times, which stay true when a Dataset is thinned or its clock drifts."""
    return round((len(time) - 1) / float(time[-1] - time[0]), 6) if len(time) > 1 else 1.0


def sensors_of(source: Any) -> dict[str, bool]:
    """Each sensor of any of its sittings, and whether it is a reference on the head."""
    if (spans := spans_of(source)) is None:
        known = dict.fromkeys(map(str, source["sensor"].values), False)
    else:
        catalog, known = spans.corpus.catalog, {}
        wired = {sitting: own for sitting, own in catalog.sittings["sensors"].items() if own}
        if not wired:
            raise MissingStreamError(f"{spans.corpus.name} has no EMA.")
        # Utterances without EMA get the columns of the others, as NaN.
        asked = set(spans.labels["sitting"].tolist())
        for sitting, own in ({one: wired[one] for one in wired if one in asked} or wired).items():
            still = getattr(catalog.preparations.get(sitting), "reference", [])
            known |= {name: channel in still for name, channel in own.items()}
    return {name: still or bool(_ON_THE_HEAD.search(name)) for name, still in known.items()}


def chosen_sensors(source: Any, asked: Sequence[str] | None) -> list[str]:
    """Those asked for, or else the articulators'. A sitting that lacks one has it as lost."""
    known = sensors_of(source)
    if asked is None:
        return [name for name, still in known.items() if not still] or list(known)
    names = list(dict.fromkeys([asked] if isinstance(asked, str) else asked))
    if known.keys().isdisjoint(names):
        raise UnknownNameError("sensor", names[0] if names else "", known)
    if unknown := [name for name in names if name not in known]:
        warnings.warn(
            f"{UnknownNameError('sensor', unknown[0], known)} Its values are NaN.", stacklevel=3
        )
    return names


def tracks_of(
    ema: xr.Dataset, sensors: Sequence[str], lowpass_hz: float | None
) -> tuple[Floats, Floats, float]:
    """The sensors' tracks as (frame, sensor, axis), their times, and their rate."""
    channels = {name: i for i, name in enumerate(map(str, ema.variables["sensor"].values), 1)}
    time = ema.variables["time"].values
    sweep = Sweep(ema.variables["position"].values.astype(np.float64), rate_of(time), _AXES)
    sweep = sweep.only([channels.get(name, len(channels) + 1) for name in sensors])
    held = np.where(sweep.held()[..., None], sweep.values, np.nan)
    return tracks(held, sweep.rate, lowpass_hz), time, sweep.rate
