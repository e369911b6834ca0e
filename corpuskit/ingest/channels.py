"""Which channel is the microphone, which the EGG, and how the EGG device's clock runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from corpuskit.signals.align import Match, match
from corpuskit.signals.egg import Resemblance, dropout, low_share, resemblances
from corpuskit.signals.levels import Levels, levels
from corpuskit.signals.samples import to_float
from corpuskit.signals.sound import Sound
from corpuskit.signals.track import Source

# Room sound follows the microphone's formants at 0.67 or more, and real EGG at 0.26 or less.
_SOUND = 0.42
_NO_VOICE = 0.15
_EGG_LIKE = 0.8
_FLAT_DB = -80

Placed = tuple[Match, int | None]
"""A file's match with the microphone, and the channel by which it was found."""
SAME_CLOCK: Placed = Match(0.0, 0.0, math.nan, 0.0, 1.0), None


@dataclass(frozen=True)
class EggDevice:
    """An EGG file, sorted out. Channels are counted from 0."""

    sound: Sound
    channel: int
    levels: Levels
    match: Match
    by_egg: bool = False
    """Aligned by the EGG itself, for want of an audio channel."""
    voicing: float = math.nan
    absence: str | None = None
    """What the channel holds in place of an EGG."""
    dropout: tuple[float, float] = (0.0, 0.0)
    """The longest stretch of speech for which the EGG stands still: its seconds, and its start."""


def split_channels(samples: NDArray[Any], rate: float) -> list[Sound]:
    return [Sound(to_float(column), rate) for column in samples.T]


def audio_channel(channels: list[Sound], stated: int | None, *, with_egg: bool) -> int:
    """The stated one, else the first that is neither an EGG nor 30 dB under the loudest."""
    if stated or len(channels) == 1:
        return (stated or 1) - 1
    slowness = [low_share(channel) for channel in channels]
    quickest = min(range(len(channels)), key=slowness.__getitem__)
    if with_egg:
        return quickest
    peaks = [levels(channel.samples).peak_db for channel in channels]
    first = next(i for i, peak in enumerate(peaks) if peak > max(peaks) - 30)
    if slowness[first] > max(_EGG_LIKE, slowness[quickest] + 0.1):
        # An EGG shares the period of the sound beside it. Hiss or a sync signal does not.
        (like,) = resemblances(channels[quickest], [channels[first]], 0, 0)
        if like.voicing > 0.5 and like.formants < _SOUND:
            return quickest
    return first


def likeliest_audio_first(channels: list[Sound], stated: int | None) -> list[int]:
    """The last is the likeliest EGG."""
    if stated and stated <= len(channels):
        return sorted(range(len(channels)), key=lambda i: i == stated - 1)
    return sorted(range(len(channels)), key=lambda i: low_share(channels[i]))


def examine(
    mic: Sound | None, channels: list[Sound], stated: int | None, placed: Placed | None = None
) -> EggDevice:
    """Find a file's EGG, and align it unless it is ``placed``.

    A stated channel (from 1) holds unless it carries sound.
    """
    indices = range(len(channels))
    expected = stated - 1 if stated and stated <= len(channels) else None
    order = likeliest_audio_first(channels, stated)
    found, by = placed or align_channels(mic, channels, order)
    if mic is None or not found.ok:
        level = levels(channels[order[-1]].samples)
        absence = "a flat line" if level.peak_db < _FLAT_DB else None
        return EggDevice(channels[order[-1]], order[-1], level, found, absence=absence)

    likeness = resemblances(mic, channels, found.offset, found.drift)
    clearest = max(indices, key=lambda i: likeness[i].formants)
    limit = max(_SOUND, 0.5 * likeness[clearest].formants)
    others = [i for i in order if likeness[i].formants < limit]
    doubtful = not placed and by in others and clearest not in others
    if doubtful and (better := match(mic, channels[clearest])).ok:
        found, by = better, clearest
    if (
        expected is None
        and by in others
        and len(others) > 1
        and low_share(channels[by]) < _EGG_LIKE
    ):
        others.remove(by)  # Audio, too noisy to show its formants.
    voiced = [i for i in others if not likeness[i].voicing < _NO_VOICE]
    egg = expected if expected in others else (voiced or others or order)[-1]
    level = levels(channels[egg].samples)
    absence = _absence(level, likeness[egg], is_sound=egg not in others)
    if absence and expected is not None:
        egg = expected  # With no EGG to find, nothing speaks against the layout.
    by_egg = not absence and by in others and (by == egg or low_share(channels[by]) > _EGG_LIKE)
    still = dropout(mic, channels[egg], found.offset, found.drift)
    return EggDevice(
        channels[egg], egg, level, found, by_egg, likeness[egg].voicing, absence, still
    )


def align_channels(mic: Source | None, channels: Sequence[Source], order: list[int]) -> Placed:
    best, by = Match(), None
    if mic is None:
        return best, by
    for index in order:
        found = match(mic, channels[index])
        if found.confidence > best.confidence:
            best, by = found, index
        if found.ok:
            break
    # A lone EGG with the microphone's very rate and length came from the same converter, and
    # leads it only by the sound's time of flight.
    twin = (channels[0].rate, channels[0].duration) == (mic.rate, mic.duration)
    if len(channels) == 1 and twin and not abs(best.offset) > 0.003:
        return SAME_CLOCK
    return best, by


def _absence(level: Levels, likeness: Resemblance, *, is_sound: bool) -> str | None:
    if level.peak_db < _FLAT_DB:
        return "a flat line"
    if is_sound:
        return "room sound"
    return "hum or noise" if likeness.voicing < _NO_VOICE else None
