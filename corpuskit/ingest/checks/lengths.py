"""Check that an utterance's streams cover the same time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from corpuskit.ingest.checks.finding import Finding, error_if
from corpuskit.ingest.checks.policy import Policy


def unequal_lengths(spans: Mapping[str, tuple[float, float]], policy: Policy) -> Iterator[Finding]:
    """Compare each stream's start and stop, on the microphone's clock, with the audio's."""
    if "audio" not in spans:
        return
    duration = spans["audio"][1]
    for stream, (start, stop) in spans.items():
        if stream == "ema":
            # One trigger starts and stops both, so either being longer is a fault.
            gap, limit = abs(stop - duration), policy.length_s
            which = "longer" if duration > stop else "shorter"
            message = f"The audio is {gap * 1e3:,.0f} ms {which} than the EMA."
            grave = gap > max(10 * limit, duration / 10)
        else:
            # Started and stopped by hand: running longer is fine, and a little shorter is common.
            gap, limit = max(start, 0) + max(duration - stop, 0), 5 * policy.length_s
            message = f"It misses {gap:.2f} s of the audio's {duration:.2f} s."
            grave = gap > duration / 2
        if gap > limit:
            yield Finding(stream, "length", error_if(grave), message, gap, limit)
