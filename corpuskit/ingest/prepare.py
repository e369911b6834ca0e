"""Record how each sitting's raw EMA is to be seen, and screen it again as it then looks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd

from corpuskit.dataset.corpus import Corpus, load
from corpuskit.dataset.palate import outline_of
from corpuskit.dataset.preparation import Preparation, mean_of, reference_points
from corpuskit.dataset.stream import Stream
from corpuskit.errors import StoreError, UnknownNameError, UsageError, listing
from corpuskit.ingest.screen_ema import screen_ema
from corpuskit.ingest.sources import layout_of
from corpuskit.keys import within
from corpuskit.progress import progress
from corpuskit.signals.rigid import LEAST_SPREAD_MM, Floats, bite_frame, fitted_motion, spread_mm
from corpuskit.store.tables import frame
from corpuskit.store.writer import writing

__all__ = ["prepare_ema", "unprepare_ema"]

Sensor: TypeAlias = str | int
"""A name, or a channel from 1."""

_CHECKS = (
    "dead_sensor",
    "missing_sensor",
    "jumping_sensor",
    "erms",
    "residual",
    "head_movement",
    "reference_slip",
)
_MOST_FILL_S = 1.0
_TEMPLATE_FRAMES = 2500


def prepare_ema(
    corpus: Corpus | str | PathLike[str],
    *,
    fill: float = 0.05,
    lowpass: float | None = 20.0,
    reference: Sequence[Sensor] | None = None,
    reference_lowpass: float | None = None,
    bite: str | Sequence[str] = (),
    bite_sensors: Sequence[Sensor] = (),
    palate: str | Sequence[str] = (),
    palate_sensor: Sensor | None = None,
) -> Corpus:
    """Prepare the sittings that a corpus or selection has, always from their raw samples.

    Gaps up to ``fill`` seconds are bridged. The ``reference`` sensors (by default the layout's)
    hold the head still. ``bite`` names each sitting's sweep with a bite plate, whose sensors are
    at its front, left and right; ``palate`` its sweep along the palate. ``lowpass`` is in Hz.
    """
    corpus = corpus if isinstance(corpus, Corpus) else load(corpus)
    if not 0 <= fill <= _MOST_FILL_S:
        raise UsageError(f"fill is in seconds, from 0 to {_MOST_FILL_S:g}: not {fill}.")
    if bool(bite) != (len(bite_sensors) == 3) or bool(palate) != (palate_sensor is not None):
        raise UsageError(
            "A bite sweep needs three sensors (front, left, right), and a palate sweep one."
        )
    names = _sittings(corpus)
    bites, palates = (_by_sitting(corpus, ids, names) for ids in (bite, palate))
    preparations: dict[_Sitting, Preparation | None] = {}
    for name in names:
        sitting = _Sitting(corpus, name)
        for hz in filter(None, (lowpass, reference_lowpass)):
            if not 0.5 <= hz < sitting.rate / 2:
                raise UsageError(
                    f"A cutoff must be from 0.5 Hz to under {sitting.rate / 2:g}, not {hz:g}."
                )
        smooth = lowpass if not all("filter" in done for done in sitting.done) else None
        one = Preparation(fill, smooth or None, reference_lowpass_hz=reference_lowpass or None)
        one = sitting.with_head(one, reference)
        if id := bites.get(name):
            one = sitting.with_bite(one, id, bite_sensors)
        if (id := palates.get(name)) and palate_sensor is not None:
            outline = outline_of(sitting.positions(one, id, [palate_sensor])[:, 0])
            one = replace(one, palate=id, outline=outline.round(3).tolist())
        preparations[sitting] = one
    return _commit(corpus, preparations)


def unprepare_ema(corpus: Corpus | str | PathLike[str]) -> Corpus:
    """Go back to the raw EMA in the sittings that a corpus or selection has."""
    corpus = corpus if isinstance(corpus, Corpus) else load(corpus)
    return _commit(corpus, {_Sitting(corpus, name): None for name in _sittings(corpus)})


def _sittings(corpus: Corpus) -> list[str]:
    names = corpus.utterances.loc[corpus.status["ema"] != "absent", "sitting"].unique().tolist()
    if not names:
        raise UsageError(f"{corpus.name} has no EMA.")
    return list(names)


def _by_sitting(corpus: Corpus, ids: str | Sequence[str], sittings: list[str]) -> dict[str, str]:
    table, found = corpus.catalog.utterances, dict[str, str]()
    for id in [ids] if isinstance(ids, str) else ids:
        if id not in table.index or corpus.catalog.status.at[id, "ema"] == "absent":
            raise UnknownNameError("sweep", id, table.index)
        if (sitting := table.at[id, "sitting"]) not in sittings or sitting in found:
            raise UsageError(
                f"{id} is of {sitting}. Give at most one sweep of each of {listing(sittings)}."
            )
        found[sitting] = id
    return found


class _Sitting:
    """All of a sitting's sweeps, selected or not."""

    def __init__(self, corpus: Corpus, name: str) -> None:
        catalog = corpus.catalog
        places = np.flatnonzero(catalog.table("utterances")["sitting"] == name).tolist()
        streams = {catalog.ids[i]: Stream.of(catalog, "ema", i) for i in places}
        self.name = name
        self.streams = {id: stream for id, stream in streams.items() if stream}
        self.sensors: dict[str, int] = catalog.sittings.at[name, "sensors"]
        self.rate = min(stream.clock.rate for stream in self.streams.values())
        self.done = [stream.sweep(range(0)).done for stream in self.streams.values()]
        self.layout = layout_of(catalog, next(iter(self.streams)))

    def channels(self, sensors: Sequence[Sensor]) -> list[int]:
        channels = []
        for one in [sensors] if isinstance(sensors, str) else sensors:
            number = str(one).removeprefix("ch")
            channel = self.sensors.get(str(one)) or (int(number) if number.isdecimal() else 0)
            if not channel:
                raise UnknownNameError(f"sensor in sitting {self.name} called", one, self.sensors)
            channels.append(channel)
        if len(set(channels)) < len(channels):
            raise UsageError(f"{listing(sensors)} names a sensor twice.")
        return channels

    def with_head(self, one: Preparation, reference: Sequence[Sensor] | None) -> Preparation:
        """The head is held where it is in the first frame that shows all the references."""
        stated = self.layout.ema.reference if len(self.layout.ema.reference) > 1 else []
        channels = self.channels(stated if reference is None else reference)
        starts = (stream.sweep(stream.span[:_TEMPLATE_FRAMES]) for stream in self.streams.values())
        done = ["head" in steps for steps in self.done]
        if not channels or all(done):
            return one
        # Sweeps that are corrected already say where the head belongs.
        for sweep in (sweep for sweep in starts if "head" in sweep.done or not any(done)):
            points = reference_points(sweep, channels)
            if len(points := points[~np.isnan(points).any(axis=(1, 2))]):
                if len(channels) < 2 or spread_mm(points[0]) < 2 * LEAST_SPREAD_MM:
                    break
                rotation, shift = fitted_motion(points, points[0])
                template = mean_of(points @ rotation.mT + shift[:, None])
                return replace(one, reference=channels, template=template.tolist())
        raise UsageError(
            f"In {self.name}, channels {listing(channels)} cannot fix the head. That takes three "
            "live sensors that are not on one line, or two with angles."
        )

    def positions(self, one: Preparation, id: str, sensors: Sequence[Sensor]) -> Floats:
        stream, channels = self.streams[id], self.channels(sensors)
        values = stream.prepared(stream.span, one).pick(channels)[..., :3]
        if lost := [
            s for s, gone in zip(sensors, np.isnan(values[..., 0]).all(axis=0), strict=True) if gone
        ]:
            raise UsageError(f"In {id}, {listing(lost)} never has a position.")
        return values

    def with_bite(self, one: Preparation, id: str, sensors: Sequence[Sensor]) -> Preparation:
        points = np.nanmedian(self.positions(one, id, sensors), axis=0)
        if spread_mm(points) < LEAST_SPREAD_MM:
            raise UsageError(f"In {id}, {listing(sensors)} lie on one line, and give no plane.")
        rotation, shift = bite_frame(*points)
        one = replace(one, bite=id, rotation=rotation.tolist(), shift=shift.tolist())
        # The references are above the teeth, which shows a left that was taken for a right.
        if one.reference and one.places[:, 2].mean() < -10:
            raise UsageError(
                f"By the bite plate of {id}, the head is upside down. Are left and right, which "
                "are the speaker's, in that order?"
            )
        return one


def _commit(corpus: Corpus, preparations: dict[_Sitting, Preparation | None]) -> Corpus:
    catalog, findings, erms = corpus.catalog, list[dict[str, object]](), {}
    with progress("Screening", sum(len(one.streams) for one in preparations)) as advance:
        for sitting, preparation in preparations.items():
            layout, named = sitting.layout, catalog.sittings["named_sensors"].notna()[sitting.name]
            for id, stream in sitting.streams.items():
                found = screen_ema(
                    stream.stored.opened(corpus.path, "ema"),
                    stream.span,
                    sitting.sensors if named else {},
                    layout.ema.reference,
                    layout.checks,
                    preparation,
                )
                erms[id] = found.erms_mm
                about = {"utterance": id, "comparative": False}
                findings += (vars(one) | about for one in layout.checks.weigh(found.findings))
                advance(1)
    date = datetime.now(UTC).isoformat(timespec="seconds")
    rows = (
        {"sitting": k.name, "settings": v.encode(), "date": date}
        for k, v in preparations.items()
        if v
    )
    with writing(corpus.path) as writer:
        old, streams, table = map(writer.table, ("findings", "streams", "preparations"))
        if not streams["recording"].equals(catalog.table("streams")["recording"]):
            raise StoreError(
                f"{corpus.name} has been ingested into since it was loaded. Try again."
            )
        redone = within(old["utterance"], erms) & (old["stream"] == "ema") & ~old["comparative"]
        # Two files with one id are a duplicate too, but not one of a sensor.
        redone &= old["check"].isin(_CHECKS) | (
            (old["check"] == "duplicate") & old["sensor"].notna()
        )
        own = within(streams["utterance"], erms) & (streams["stream"] == "ema")
        new = pd.concat([old[~redone], frame("findings", findings)])
        kept = table[~within(table["sitting"], (one.name for one in preparations))]
        writer.commit(
            {
                "findings": new.sort_values("utterance", kind="stable"),
                "streams": streams.assign(
                    erms_mm=streams["erms_mm"].mask(own, streams["utterance"].map(erms))
                ),
                "preparations": pd.concat([kept, frame("preparations", rows)]),
            }
        )
        return corpus.after(writer.manifest)
