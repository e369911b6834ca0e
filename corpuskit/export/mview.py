"""A MATLAB file for each utterance, as MVIEW takes it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from corpuskit.errors import UsageError
from corpuskit.export.clip import SOUNDS, Clip
from corpuskit.export.target import written
from corpuskit.formats.mview import TIERS
from corpuskit.formats.sweep import PREPARED

_FIELDS = ("NAME", "SRATE", "SIGNAL", "SOURCE", "SENTENCE", *TIERS, "PREPARED")
_MOST_BYTES = 2**31


def variable_name(id: str) -> str:
    """MVIEW loads the variable that has the file's name, so that must be a MATLAB name."""
    name = re.sub(r"[^A-Za-z0-9]", "_", id)
    return (name if name[0].isalpha() else f"u{name}")[:56]


def write(clip: Clip, path: Path) -> None:
    """MVIEW needs the audio first, so an utterance without any gets silence."""
    rates = {name: clip.rate(name) for name in SOUNDS if name == "audio" or name in clip.streams}
    if 4 * sum(map(clip.frames, rates.values())) >= _MOST_BYTES:
        raise UsageError(
            f"{clip.id} is over the 2 GB that a MATLAB variable may hold. Cut it, or lower --rate."
        )
    elements: list[dict[str, Any]] = []
    for name, rate in rates.items():
        signal = np.concatenate([np.zeros(0, np.float32), *clip.sound(name, rate)])[:, None]
        elements.append({"NAME": name.upper(), "SRATE": float(rate), "SIGNAL": signal})
    elements[0] |= {"SOURCE": clip.id, "SENTENCE": clip.labels.get("text", "")}
    if stream := clip.streams.get("ema"):
        positions = clip.positions()
        elements += (
            {"NAME": sensor, "SRATE": float(stream.clock.rate), "SIGNAL": positions[:, i]}
            for i, sensor in enumerate(clip.sensors)
        )
        # What the EMA has been through, so that whoever reads it does none of that again.
        raw, prepared = (stream.prepared(stream.span[:1], one) for one in (None, clip.preparation))
        done = raw.done | set(prepared.header.get(PREPARED, "").split())
        elements[0]["PREPARED"] = " ".join(sorted(done))
    tiers = {
        name.lower().removesuffix("s"): spans for name, spans in clip.tiers(clip.duration).items()
    }
    for field, tier in TIERS.items():
        spans = [
            {"LABEL": label, "OFFS": [start, stop]} for start, stop, label in tiers.get(tier, ())
        ]
        elements[0] |= {field: _struct(spans, ("LABEL", "OFFS"))} if spans else {}
    with written(path) as file:
        scipy.io.savemat(file, {clip.name: _struct(elements, _FIELDS)})


def _struct(elements: list[dict[str, Any]], fields: tuple[str, ...]) -> Any:
    array = np.empty((1, len(elements)), [(field, object) for field in fields])
    for i, element in enumerate(elements):
        for field in fields:
            array[field][0, i] = element.get(field, np.zeros((0, 0)))
    return array
