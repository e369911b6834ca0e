"""Windows of aligned streams, and batches of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpuskit.dataset.buffers import recycled
from corpuskit.dataset.shares import Share, batch_sizes
from corpuskit.dataset.views import Views, views_of
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.parallel import in_threads
from corpuskit.timebase import sample_at

if TYPE_CHECKING:
    from corpuskit.dataset.corpus import Corpus

__all__ = ["Batch", "Window"]

Batch = dict[str, Any]
Window = Literal["start", "random", "sliding"]
Items = NDArray[np.intp]

_STREAMS = ("audio", "egg", "ema")
_LONGEST_WINDOW_S = 7200
_STEPS_PER_BUCKET = 16
_THREADS = 2


class Windows:
    """The items of one pass over a corpus. The arguments are those of ``Corpus.batches``."""

    def __init__(
        self,
        corpus: Corpus,
        streams: str | Sequence[str],
        duration: float | None,
        rate: int,
        window: Window,
        hop: float | None,
        sensors: Sequence[str] | None,
        labels: Sequence[str],
    ) -> None:
        self._streams = _names(streams)
        self._sensors = tuple(_names(sensors or ()))
        _check(self._streams, duration, rate, window, hop)
        self._corpus = corpus.usable(*self._streams)
        if not len(self._corpus):
            raise UsageError(
                f"None of these {len(corpus):,} utterances has usable "
                f"{' and '.join(self._streams)}. See corpus.findings."
            )
        table = self._corpus.utterances
        for name in _names(labels):
            if name not in table:
                raise UnknownNameError("column", name, table)
            if name in (*_STREAMS, "start"):
                raise UsageError(f"The column {name!r} has the name of another part of a batch.")
        self.duration, self._rate, self._random = duration, int(rate), window == "random"
        # In Arrow, as a forked worker would copy each Python string that it reads.
        self._texts = {"id": pa.array(table.index)}
        self._numbers = {}
        for name in _names(labels):
            if table[name].dtype.kind in "biuf":
                self._numbers[name] = table[name].to_numpy()
            else:
                self._texts[name] = pa.array(table[name].astype("str").fillna(""))
        # A window starts on a tick: a time that is on the grid of every stream.
        rates = [Fraction(view.rate).limit_denominator(1000) for view in self._views.values()]
        self._tick = math.lcm(*(r.denominator for r in rates)) / math.gcd(
            *(r.numerator for r in rates)
        )
        self._durations = table["duration"].to_numpy()
        self._utterance = np.arange(len(table))
        self._ticks = np.zeros(len(table), np.int64)
        if duration and window == "sliding":
            hop = max(hop or duration, self._tick)
            counts = 1 + sample_at(np.maximum(self._durations - duration, 0), 1 / hop)
            counts = np.minimum(counts, np.maximum(1, sample_at(self._durations, 1 / hop)))
            self._utterance = np.repeat(self._utterance, counts)
            steps = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
            self._ticks = np.rint(steps * hop / self._tick).astype(np.int64)

    def __len__(self) -> int:
        return len(self._utterance)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_views"}

    @cached_property
    def _views(self) -> dict[str, Views]:
        corpus, sensors = self._corpus, self._sensors
        return {
            name: views_of(corpus.catalog, corpus.positions.tobytes(), name, self._rate, sensors)
            for name in self._streams
        }

    def whole(self, stream: str) -> dict[str, NDArray[np.float32]]:
        arrays = self._views[stream].arrays(slice(None))
        return dict(zip(self._texts["id"].to_pylist(), arrays, strict=True))

    def plan(
        self, size: int, world_size: int, rng: np.random.Generator, shuffle: bool, drop_last: bool
    ) -> list[list[Items]]:
        """Divide the items into steps, of a batch for each rank.

        Whole utterances go with others of like length, so that no rank keeps the others waiting.
        """
        sizes = batch_sizes(len(self), size, world_size, drop_last=drop_last)
        order = (rng.permutation(len(self)) if shuffle else np.arange(len(self)))[: sizes.sum()]
        if self.duration is None:
            bucket = np.arange(len(order)) // (size * world_size * _STEPS_PER_BUCKET) * shuffle
            order = order[np.lexsort((self._durations[order], bucket))]
        batches = np.split(order, sizes.cumsum()[:-1])
        plan = [batches[at : at + world_size] for at in range(0, len(sizes), world_size)]
        if plan and shuffle and self.duration is None:
            plan[:-1] = [plan[i] for i in rng.permutation(len(plan) - 1)]
        return plan

    def batches(
        self, size: int, *, shuffle: bool, seed: int | None, share: Share
    ) -> Iterator[Batch]:
        if shuffle and seed is None and share != Share():
            raise UsageError(
                "Ranks and workers must shuffle alike, or their shares overlap. "
                "Give them all the same seed, and another in each epoch: seed=epoch."
            )
        rng = np.random.default_rng(seed)
        plan = share.of(self.plan(size, share.world_size, rng, shuffle, drop_last=False))
        chance = rng.random(len(self))
        return in_threads(
            lambda items: self.read(items, chance[items]), plan, threads=_THREADS, ahead=_THREADS
        )

    def read(self, items: Items, chance: NDArray[np.float64]) -> Batch:
        """One batch. ``chance``, from 0 to 1 for each item, places a random window."""
        utterances, ticks = self._utterance[items], self._ticks[items]
        seconds = self.duration or float(self._durations[utterances].max())
        if self._random:
            room = np.maximum(self._durations[utterances] - seconds, 0)
            ticks = (chance * (np.floor(room / self._tick + 1e-6) + 1)).astype(np.int64)
        batch: Batch = {"start": ticks * self._tick}
        batch |= {name: texts.take(utterances).to_pylist() for name, texts in self._texts.items()}
        batch |= {name: values[utterances] for name, values in self._numbers.items()}
        for name, views in self._views.items():
            starts = (ticks * round(self._tick * views.rate)).tolist()
            length = int(sample_at(seconds, views.rate))
            batch[name], batch[f"{name}_span"] = _cut(views, utterances, starts, length)
        return batch


def _cut(
    views: Views, utterances: Items, starts: list[int], length: int
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    values = recycled((len(starts), length, *views.frame))
    spans = []
    arrays, leads = views.arrays(utterances), views.leads[utterances].tolist()
    for row, array, lead, start in zip(values, arrays, leads, starts, strict=True):
        part = array[start : start + length]
        row[: len(part)] = part
        row[len(part) :] = 0
        spans.append((min(max(lead - start, 0), len(part)), len(part)))
    return values, np.array(spans, np.int64)


def _names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _check(
    streams: list[str], duration: float | None, rate: int, window: str, hop: float | None
) -> None:
    for name in streams or [""]:
        if name not in _STREAMS:
            raise UnknownNameError("stream to batch called", name, _STREAMS)
    if window not in get_args(Window):
        raise UnknownNameError("kind of window", window, get_args(Window))
    if duration is None and window != "start":
        raise UsageError(f"A {window} window needs a duration.")
    if hop is not None and window != "sliding":
        raise UsageError('hop is for window="sliding".')
    for name, seconds in (("duration", duration), ("hop", hop)):
        if seconds is not None and not 0 < seconds <= _LONGEST_WINDOW_S:
            raise UsageError(
                f"{name} is in seconds, above 0 and up to {_LONGEST_WINDOW_S}: not {seconds}."
            )
    if not 100 <= rate <= 768_000 or rate != int(rate):
        raise UsageError(f"rate must be a whole number of Hz from 100 to 768,000, not {rate}.")
