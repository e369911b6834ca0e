"""Checks on an EGG device's recording."""

from __future__ import annotations

from collections.abc import Iterator

from corpuskit.ingest.channels import EggDevice
from corpuskit.ingest.checks.finding import Finding, error_if
from corpuskit.ingest.checks.policy import Policy


def failed_alignment(device: EggDevice, policy: Policy) -> Iterator[Finding]:
    """Find a file that could not be placed on the microphone's clock, or only roughly."""
    if not device.match.ok:
        message = "It could not be aligned: the microphone's sound is lacking, or does not match."
        yield Finding("egg", "alignment", "error", message, device.match.confidence, 0.5)
    elif device.by_egg:
        message = (
            "With no audio channel it was aligned by the EGG itself, which is good to about 1 ms."
        )
        yield Finding("egg", "alignment", "warning", message, device.match.confidence, 0.5)


def absent_egg(device: EggDevice, policy: Policy) -> Iterator[Finding]:
    """Find a file in which no channel carries the vocal folds' contact."""
    if device.absence:
        message = f"There is no EGG, only {device.absence}. Check the electrodes and the input."
        yield Finding("egg", "egg_absent", "error", message)


def unstable_egg(device: EggDevice, policy: Policy) -> Iterator[Finding]:
    """Find an EGG that follows the voice only part of the time."""
    share, limit = device.voicing, policy.egg_voicing
    if not device.absence and share < limit:
        message = f"The EGG shows the voice's period in only {share:.0%} of the voiced frames."
        yield Finding("egg", "egg_unstable", error_if(share < limit * 2 / 3), message, share, limit)
    seconds, time = device.dropout
    if not device.absence and seconds > policy.egg_dropout_s:
        limit = policy.egg_dropout_s
        message = f"The EGG stands still for {seconds:.1f} s of speech, from {time:.2f} s."
        severity = error_if(seconds > 2 * limit)
        yield Finding("egg", "egg_unstable", severity, message, seconds, limit, time=time)


def clipped_egg(device: EggDevice, policy: Policy) -> Iterator[Finding]:
    """Find an EGG with many samples on the rails. Its closures usually survive that."""
    share, limit = device.levels.clipped, policy.egg_clipped
    if not device.absence and share > limit:
        message = f"{share:.0%} of the EGG's samples are clipped, which distorts contact quotients."
        yield Finding(
            "egg", "egg_clipped", error_if(share > max(0.5, limit)), message, share, limit
        )


CHECKS = (failed_alignment, absent_egg, unstable_egg, clipped_egg)
