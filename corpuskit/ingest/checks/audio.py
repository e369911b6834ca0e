"""Checks on the microphone's recording."""

from __future__ import annotations

from collections.abc import Iterator

from corpuskit.ingest.checks.finding import Finding, error_if
from corpuskit.ingest.checks.policy import Policy
from corpuskit.signals.levels import Levels
from corpuskit.signals.sound import Sound

_FEWEST_FRAMES = 25
_STEADY_RATIO = 4


def silent_audio(mic: Sound, level: Levels, policy: Policy) -> Iterator[Finding]:
    """Find audio that is next to silent, or never louder than its own background."""
    if level.peak_db < policy.silence_db:
        message = (
            "It is silent."
            if level.low == level.high
            else f"It peaks at only {level.peak_db:.0f} dB."
        )
        yield Finding("audio", "silent_audio", "error", message, level.peak_db, policy.silence_db)
    elif (
        len(mic.loudness) >= _FEWEST_FRAMES
        and mic.loudness.max() < _STEADY_RATIO * mic.loudness.min()
    ):
        # Loud and steady could be a held vowel, cut to its middle.
        limit = policy.silence_db + 20
        message = f"Its level stays at about {level.peak_db:.0f} dB: hum or noise, not speech."
        yield Finding(
            "audio", "silent_audio", error_if(level.peak_db < limit), message, level.peak_db, limit
        )


def clipped_audio(mic: Sound, level: Levels, policy: Policy) -> Iterator[Finding]:
    """Find audio with many samples on the rails."""
    limit = policy.audio_clipped
    if level.clipped > limit and level.peak_db >= policy.silence_db:
        message = f"{level.clipped:.0%} of its samples are clipped. Turn the gain down."
        yield Finding(
            "audio",
            "clipped_audio",
            error_if(level.clipped > 2 * limit),
            message,
            level.clipped,
            limit,
        )


CHECKS = (silent_audio, clipped_audio)
