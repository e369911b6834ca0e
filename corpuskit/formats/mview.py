"""MVIEW's MATLAB files: a struct array of NAME, SRATE and SIGNAL, with the audio first."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError, listing
from corpuskit.formats.matlab import read_variables
from corpuskit.formats.sweep import PREPARED, Sweep

Element = dict[str, Any]

TIERS = {"WORDS": "word", "PHONES": "phone"}

_LEAST_SOUND_HZ = 4000


def elements_of(variables: dict[str, Any]) -> list[Element]:
    """Those of the first MVIEW struct among a file's variables, if there is one."""
    for value in variables.values():
        fields = getattr(getattr(value, "dtype", None), "names", None) or ()
        if {"NAME", "SRATE", "SIGNAL"} <= set(fields):
            elements = [{name: one[name] for name in fields} for one in value.ravel()]
            return [
                one | {"NAME": _text(one["NAME"]), "SRATE": float(one["SRATE"].item())}
                for one in elements
                if _is_numbers(one["SRATE"]) and one["SRATE"].size == 1
                if 1 <= one["SRATE"].item() <= 1e6 and _is_numbers(one["SIGNAL"])
            ]
    return []


def _is_numbers(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "fiu"
        and value.ndim == 2
        and value.size > 0
    )


def _text(value: Any) -> str:
    return "".join(map(str, np.ravel(value))).strip()


def sweep_of(path: Path, elements: list[Element]) -> Sweep:
    """Columns past the third are kept, but labs differ in what they hold, so none is named."""
    moving = [
        e for e in elements if e["SRATE"] < _LEAST_SOUND_HZ and 2 <= e["SIGNAL"].shape[1] <= 16
    ]
    if not moving:
        raise FileError(path, f"it holds no sensor, only {listing(e['NAME'] for e in elements)}.")
    if len(rates := Counter(one["SRATE"] for one in moving)) > 1:
        raise FileError(path, f"its sensors have unlike rates ({listing(rates)} Hz).")
    names = [re.sub(r"\s+", "_", one["NAME"]) for one in moving]
    if len(set(names) - {""}) < len(names):
        raise FileError(path, f"its sensors need different names, not {listing(names, 12)}.")
    signals = [one["SIGNAL"] for one in moving]
    width = max(3, *(signal.shape[1] for signal in signals))
    shape = (max(map(len, signals)), len(signals), width)
    values = np.full(shape, np.nan, np.result_type(np.float32, *signals))
    for channel, signal in enumerate(signals):
        if signal.shape[1] == 2:  # Midsagittal: forward and up.
            signal = np.insert(signal, 1, 0, axis=1)
        values[: len(signal), channel, : signal.shape[1]] = signal
    header = {"channel_names": " ".join(names)}
    for field, key in (("SENTENCE", "sentence"), ("PREPARED", PREPARED)):
        if text := _text(elements[0].get(field, "")):
            header[key] = text
    columns = ("x", "y", "z", *(f"column{i + 1}" for i in range(3, width)))
    return Sweep(values, next(iter(rates)), columns, header)


def read_sound(path: Path, stream: str) -> tuple[NDArray[Any], int]:
    """The "audio" or the "egg", as (frames, 1), and its rate."""
    elements = [one for one in elements_of(read_variables(path)) if one["SRATE"] >= _LEAST_SOUND_HZ]
    wanted = [e for e in elements if (e["NAME"].upper() in ("EGG", "LX")) == (stream == "egg")]
    if not wanted:
        raise FileError(path, f"it is not an MVIEW file with {stream} in it.")
    signal = wanted[0]["SIGNAL"]
    signal = signal.T if signal.shape[0] < signal.shape[1] else signal
    if not np.isfinite(signal).all():
        raise FileError(path, "some samples are NaN or infinite.")
    dtype = signal.dtype if signal.dtype.name in ("int16", "int32", "float32") else np.float64
    return np.ascontiguousarray(signal, dtype), round(wanted[0]["SRATE"])


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    for element in elements_of(read_variables(path))[:1]:
        for field, tier in TIERS.items():
            spans = element.get(field, np.zeros(0))
            for span in spans.ravel() if {"LABEL", "OFFS"} <= set(spans.dtype.names or ()) else ():
                if not _is_numbers(span["OFFS"]) or span["OFFS"].size != 2:
                    raise FileError(path, f"one of its {field} has no start and end.")
                start, stop = span["OFFS"].ravel().tolist()
                yield tier, start, stop, _text(span["LABEL"])
