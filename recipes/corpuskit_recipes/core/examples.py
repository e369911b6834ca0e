"""The utterances that a model is trained on or applied to, from corpora or as bare sounds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import corpuskit
from corpuskit import Corpus
from corpuskit.errors import UsageError
from corpuskit.files import digest
from corpuskit.parallel import run_jobs
from corpuskit.store.cache import cached_jobs

Array = NDArray[np.float32]
Rows = NDArray[np.intp]

RATE = 16_000


class Examples:
    """Numbered from 0 in the order of ``table``, which is that of every list that they give."""

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self.corpora = list(corpora)
        parts = [one.utterances.reset_index().assign(corpus=one.name) for one in self.corpora]
        self.table = pd.concat(parts, ignore_index=True)
        """The corpora's columns, with ``corpus`` and ``id``."""

    def __len__(self) -> int:
        return len(self.table)

    def signals(self, stream: str, *, sensors: Sequence[str] | None = None) -> list[Array]:
        """Sound at ``RATE``, or EMA as (frame, sensor, axis). In EGG, up is more contact."""
        parts = (_signals(one, stream, sensors) for one in self.corpora)
        return [-signal if inverted else signal for part in parts for signal, inverted in part]

    def features(
        self, name: str, stream: str, *, sensors: Sequence[str] | None = None
    ) -> list[Array]:
        """A set of ``corpuskit.features``: for each example a vector, or (frame, feature)."""
        arrays: list[Array] = []
        for corpus in self.corpora:
            found = corpuskit.features(corpus, name, stream=stream, sensors=sensors)
            arrays += list(found.to_numpy() if isinstance(found, pd.DataFrame) else found.values())
        return arrays

    def derived(
        self, name: str, settings: str, stream: str, compute: Callable[[Array], NDArray[Any]]
    ) -> list[Array]:
        """``compute`` of each sound, flattened, on all cores, and mapped from the cache.

        ``settings`` must tell apart everything that it depends on, besides the samples. On a
        cluster, ``compute`` is sent with each few sounds, so it should refer to nothing large.
        """
        arrays: list[Array] = []
        for corpus in self.corpora:
            sounds = _signals(corpus, stream)

            def job(i: int, sounds: list[tuple[Array, bool]] = sounds) -> Callable[[], Array]:
                return partial(_upright, compute, *sounds[i])

            keys = [f"{settings} {'-' * inverted}{digest(one.data)}" for one, inverted in sounds]
            label = f"Encoding {corpus.name}"
            arrays += cached_jobs(corpus.cache / name, keys, job, label=label, needs=())
        return arrays


class Sounds(Examples):
    """Samples at ``RATE`` of one stream. Nothing of them goes into the cache."""

    def __init__(self, sounds: Sequence[Array]) -> None:
        self.corpora = []
        self.table = pd.DataFrame({"duration": [len(sound) / RATE for sound in sounds]})
        self._sounds = list(sounds)

    def signals(self, stream: str, *, sensors: Sequence[str] | None = None) -> list[Array]:
        if stream == "ema":
            raise UsageError("Sound files hold no EMA.")
        return self._sounds

    def features(
        self, name: str, stream: str, *, sensors: Sequence[str] | None = None
    ) -> list[Array]:
        return self._each(
            lambda sound: np.asarray(corpuskit.features(sound, name, stream=stream, rate=RATE))
        )

    def derived(
        self, name: str, settings: str, stream: str, compute: Callable[[Array], NDArray[Any]]
    ) -> list[Array]:
        return self._each(lambda sound: np.asarray(compute(sound), np.float32).ravel())

    def _each(self, work: Callable[[Array], Any]) -> list[Any]:
        return list(run_jobs(work, self._sounds, threads=True, needs=lambda _: ()))


def _upright(compute: Callable[[Array], NDArray[Any]], sound: Array, inverted: bool) -> Array:
    return compute(-sound if inverted else sound)


def _signals(
    corpus: Corpus, stream: str, sensors: Sequence[str] | None = None
) -> list[tuple[Array, bool]]:
    """Each with whether it is upside down, which would otherwise tell the sittings apart."""
    sittings = corpus.utterances["sitting"]
    inverted = (
        sittings.map(corpus.sittings["egg_inverted"]).fillna(False) if stream == "egg" else {}
    )
    signals = corpus.signals(stream, rate=RATE, sensors=sensors)
    return [(signal, bool(inverted.get(id))) for id, signal in signals.items()]


def shared_sensors(corpora: Sequence[Corpus]) -> list[str]:
    """Those that every sitting with usable EMA has."""
    maps = [known for one in corpora for known in one.usable("ema").sittings["sensors"]]
    shared = [name for first in maps[:1] for name in first if all(name in one for one in maps)]
    if maps and not shared:
        raise UsageError("The sittings have no EMA sensor in common.")
    return shared
