"""Screen one utterance's EMA, as its sitting's preparation will show it."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from corpuskit.dataset.preparation import Preparation
from corpuskit.formats.sweep import Sweep, numbered, tolerant
from corpuskit.ingest.checks import ema
from corpuskit.ingest.checks.finding import Finding
from corpuskit.ingest.checks.policy import Policy
from corpuskit.store.shard import Recording

_FRAMES_AT_ONCE = 30_000


@dataclass(frozen=True)
class ScreenedEma:
    findings: list[Finding]
    live_channels: list[int]
    erms_mm: float


def sweep_of(recording: Recording, span: range) -> Sweep:
    values, columns = recording.samples[span.start : span.stop], tuple(recording.columns.split())
    return Sweep(values, recording.rate, columns, json.loads(recording.header))


@tolerant
def screen_ema(
    recording: Recording,
    span: range,
    sensors: Mapping[str, int],
    reference: Collection[str],
    policy: Policy,
    preparation: Preparation | None,
) -> ScreenedEma:
    """A long span is screened in parts, and each sensor's worst finding of a kind is kept."""
    findings: dict[tuple[str, str | None, int], Finding] = {}
    live: set[int] = set()
    erms = []
    for part in _parts(span):
        sweep = sweep_of(recording, part)
        live.update(sweep.live_channels())
        named = sensors or numbered(sorted(live))
        if preparation:
            sweep = preparation.unsmoothed().part(
                lambda wider: sweep_of(recording, wider), part, len(recording.samples), sweep.rate
            )
            on_head = (name for name, channel in named.items() if channel in preparation.reference)
            reference = {*reference, *on_head}
        tracks = ema.Tracks(sweep, named, reference)
        erms += [tracks.worst_erms_mm] * (not math.isnan(tracks.worst_erms_mm))
        checked = [check(tracks, policy) for check in ema.CHECKS]
        if preparation and preparation.reference:
            checked.append(ema.slipped_references(sweep, preparation.reference, preparation.places))
        for kind, some in enumerate(checked):
            for one in some:
                key = one.check, one.sensor, kind
                if key not in findings or one.value > findings[key].value:
                    findings[key] = _from(one, (part.start - span.start) / sweep.rate)
    return ScreenedEma(list(findings.values()), sorted(live), max(erms, default=math.nan))


def _parts(span: range) -> Iterator[range]:
    """They overlap by a frame, so that no step goes unseen."""
    count = max(1, round(len(span) / _FRAMES_AT_ONCE))
    for i in range(count):
        yield span[len(span) * i // count : len(span) * (i + 1) // count + 1]


def _from(finding: Finding, seconds: float) -> Finding:
    if not seconds:
        return finding
    message = f"Counting from {seconds:.0f} s: {finding.message}"
    return replace(finding, message=message, time=finding.time + seconds)
