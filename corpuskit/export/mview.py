"""A MATLAB file for each utterance, as MVIEW takes it."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from corpuskit.export.clip import Clip
from corpuskit.formats.mview import TIERS

_FIELDS = ("NAME", "SRATE", "SIGNAL", "SOURCE", "SENTENCE", *TIERS, "PREPARED")


def variable_name(id: str) -> str:
    """MVIEW loads the variable that has the file's name, so that must be a MATLAB name."""
    name = re.sub(r"[^A-Za-z0-9]", "_", id)
    return (name if name[0].isalpha() else f"u{name}")[:56]


def files(clip: Clip) -> Iterator[bytes]:
    """MVIEW needs the audio first, so an utterance without any gets silence."""
    elements: list[dict[str, Any]] = []
    for name in ("audio", "egg"):
        if name == "audio" or name in clip.streams:
            rate = clip.rate(name)
            signal = clip.sound(name, rate)[:, None]
            elements.append({"NAME": name.upper(), "SRATE": float(rate), "SIGNAL": signal})
    elements[0] |= {"SOURCE": clip.id, "SENTENCE": clip.labels.get("text", "")}
    if "ema" in clip.streams:
        positions, rate = clip.positions(), clip.ema.attrs["rate"]
        elements += (
            {"NAME": sensor, "SRATE": float(rate), "SIGNAL": positions[:, i]}
            for i, sensor in enumerate(clip.ema["sensor"].values.tolist())
        )
        elements[0]["PREPARED"] = " ".join(sorted(clip.done))
    tiers = {
        name.lower().removesuffix("s"): spans
        for name, spans in clip.tiers(clip.utt.duration).items()
    }
    for field, tier in TIERS.items():
        spans = [
            {"LABEL": label, "OFFS": [start, stop]} for start, stop, label in tiers.get(tier, ())
        ]
        elements[0] |= {field: _struct(spans, ("LABEL", "OFFS"))} if spans else {}
    buffer = io.BytesIO()
    scipy.io.savemat(buffer, {clip.name: _struct(elements, _FIELDS)})
    yield buffer.getvalue()


def _struct(elements: list[dict[str, Any]], fields: tuple[str, ...]) -> Any:
    array = np.empty((1, len(elements)), [(field, object) for field in fields])
    for i, element in enumerate(elements):
        for field in fields:
            array[field][0, i] = element.get(field, np.zeros((0, 0)))
    return array
