"""One utterance: its streams on the microphone's clock."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from corpuskit.dataset import summary
from corpuskit.dataset.corpus import FINDING_COLUMNS
from corpuskit.dataset.stream import Stream
from corpuskit.dataset.video import Video
from corpuskit.errors import MissingStreamError, UsageError
from corpuskit.formats.tiers import table_of
from corpuskit.keys import run_of
from corpuskit.signals.alignment import Alignment
from corpuskit.store.tables import STREAMS
from corpuskit.timebase import Clock

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from corpuskit.dataset.corpus import Corpus
    from corpuskit.dataset.preparation import Preparation

__all__ = ["Utterance"]

_WHOLE = (-math.inf, math.inf)


class Utterance:
    """Get one from a corpus: ``corpus["DPMNE01"]``. Each access to a stream reads it anew."""

    def __init__(self, corpus: Corpus, position: int, span: tuple[float, float] = _WHOLE) -> None:
        self._corpus = corpus
        self._position = position
        self._span = span
        self.id: str = corpus.catalog.ids[position]

    @property
    def labels(self) -> pd.Series:
        """This utterance's row of ``corpus.utterances``."""
        return self._corpus.catalog.utterances.iloc[self._position]

    @property
    def duration(self) -> float:
        """Seconds of the microphone's recording, or of the part that ``between`` chose."""
        whole = float(self._corpus.catalog.table("utterances")["duration"].iat[self._position])
        return max(0.0, min(whole, self._span[1]) - max(0.0, self._span[0]))

    @property
    def streams(self) -> tuple[str, ...]:
        """The streams that it has, whether they passed screening or not."""
        catalog = self._corpus.catalog
        return tuple(name for name in STREAMS if catalog.stream(name)["present"][self._position])

    @property
    def findings(self) -> pd.DataFrame:
        """This utterance's rows of ``corpus.findings``."""
        findings = self._corpus.catalog.findings
        return findings.iloc[run_of(self.id, findings["utterance"])][FINDING_COLUMNS]

    @property
    def audio(self) -> xr.DataArray:
        """The microphone, at its own rate."""
        return self._sound("audio")

    @property
    def egg(self) -> xr.DataArray:
        """The EGG channel as recorded. If ``alignment.ok`` is False, times are the device's own."""
        return self._sound("egg")

    @property
    def span(self) -> tuple[float, float]:
        """Its start and stop in seconds: the whole of it, or the part that ``between`` chose."""
        start = max(0.0, self._span[0])
        return start, start + self.duration

    @property
    def ema(self) -> xr.Dataset:
        """Position (time, sensor, axis) in mm, angles and residual, as its sitting is prepared."""
        return self._ema(self._preparation)

    @property
    def raw_ema(self) -> xr.Dataset:
        """The same as the file has it."""
        return self._ema(None)

    @property
    def palate(self) -> xr.DataArray | None:
        """The sitting's palate as (point, axis), from back to front, if one was traced."""
        if not (self._preparation and self._preparation.outline):
            return None
        axes = {"axis": ["x", "y", "z"]}
        return _labelled(self._preparation.outline, axes, ("point", "axis"), "palate")

    @property
    def tiers(self) -> pd.DataFrame:
        """Its rows of ``corpus.tiers``; after ``between``, those that overlap the span."""
        start, stop = self._span
        spans = self._corpus.catalog.spans(self.id)
        table = table_of(
            [s for s in spans if s.start < stop and (s.stop > start or s.start >= start)]
        )
        table.insert(0, "utterance", self.id)
        return table

    @property
    def video(self) -> Video | None:
        """The reference to its video, or None."""
        if (row := self._corpus.catalog.row("video", self._position)) is None:
            return None
        clock = Clock(row["frame_rate"], row["offset"], row["drift"])
        if row["offset"]:
            frames = clock.cut(*self.span, range(row["frame_count"]))
        else:
            frames = clock.cut(*self._span, range(row["start"], row["stop"]))
        same = ("size", "frame_rate", "frame_count", "width", "height", "codec", "offset", "drift")
        about = {key: row[key] for key in same}
        return Video(path=Path(row["path"]), hash=row["recording"], frames=frames, **about)

    @property
    def alignment(self) -> Alignment:
        """How the EGG device's clock relates to the microphone's. Not ``ok`` without a device."""
        if (row := self._corpus.catalog.row("egg", self._position)) is None:
            return Alignment(math.nan, 0.0, None, 0.0, ok=False)
        inverted = None if pd.isna(row["inverted"]) else bool(row["inverted"])
        ok = not math.isnan(row["offset"])
        return Alignment(row["offset"], row["drift"], inverted, row["confidence"], ok)

    def channels(self, stream: str) -> xr.DataArray:
        """Every channel of the audio or EGG file, as (time, channel), in its stored type."""
        if stream not in ("audio", "egg"):
            raise UsageError(f"channels() takes 'audio' or 'egg', not {stream!r}.")
        found, span = self._stream(stream)
        coords = {
            "time": found.clock.times(span.start, span.stop),
            "channel": range(1, found.stored.channels + 1),
        }
        attrs = {"rate": round(found.clock.rate), "channel": found.channel}
        return _labelled(found.frames(span), coords, ("time", "channel"), stream, attrs)

    def between(self, start: float | None, stop: float | None) -> Utterance:
        """Every stream cut to ``[start, stop)`` seconds. Times stay; None leaves an end open."""
        start, stop = -math.inf if start is None else start, math.inf if stop is None else stop
        if not start <= stop:
            raise UsageError(
                f"between() needs a start no later than its stop, not {start} and {stop}."
            )
        span = (max(start, self._span[0]), min(stop, self._span[1]))
        return Utterance(self._corpus, self._position, span)

    def plot(self) -> Figure:
        """Draw all streams on one time axis."""
        from corpuskit.dataset.plot import plot_streams

        return plot_streams(self)

    def plot_sagittal(self) -> Figure:
        """Draw the sensors' paths from the side, under the palate."""
        from corpuskit.dataset.plot import plot_sagittal

        return plot_sagittal(self)

    @property
    def _sitting(self) -> str:
        return str(self._corpus.catalog.table("utterances")["sitting"].iat[self._position])

    @property
    def _preparation(self) -> Preparation | None:
        return self._corpus.catalog.preparations.get(self._sitting)

    def _ema(self, preparation: Preparation | None) -> xr.Dataset:
        stream, span = self._stream("ema")
        sensors = self._corpus.catalog.sittings.at[self._sitting, "sensors"]
        return stream.ema(span, preparation, sensors)

    def _stream(self, name: str) -> tuple[Stream, range]:
        if (stream := Stream.of(self._corpus.catalog, name, self._position)) is None:
            raise MissingStreamError(
                f"{self.id} has no {name}, only {', '.join(self.streams)}. "
                f"corpus.usable({name!r}) gives the utterances that do."
            )
        return stream, stream.clock.cut(*self._span, stream.span)

    def _sound(self, name: str) -> xr.DataArray:
        stream, span = self._stream(name)
        time = ("time", stream.clock.times(span.start, span.stop), {"units": "s"})
        attrs = {
            "rate": round(stream.clock.rate),
            "channel": stream.channel,
            "source": stream.source,
        }
        return _labelled(stream.sound(span), {"time": time}, "time", name, attrs)

    def _facts(self) -> summary.Facts:
        return summary.of_utterance(self, self._corpus.catalog, self._position, self._span)

    def __repr__(self) -> str:
        return self._facts().text()

    def _repr_html_(self) -> str:
        return self._facts().html()


def _labelled(*parts: Any) -> xr.DataArray:
    """xarray takes longer to import than an utterance takes to find, so it waits until now."""
    import xarray as xr

    return xr.DataArray(*parts)
