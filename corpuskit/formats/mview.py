"""MVIEW's MATLAB files: a struct array of NAME, SRATE and SIGNAL, with the audio first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError, listing
from corpuskit.formats.audio import RATES_HZ, check_form, check_samples
from corpuskit.formats.matlab import Array, read_variables
from corpuskit.formats.source import refuse_many_channels, refuse_sparse
from corpuskit.formats.sweep import PREPARED, Sweep, tolerant

TIERS = {"WORDS": "word", "PHONES": "phone"}


@dataclass(frozen=True)
class Element:
    name: str
    rate: float
    signal: NDArray[Any]
    fields: dict[str, Array]


def elements_of(variables: list[Array]) -> list[Element]:
    """Those of the first MVIEW struct among a file's variables, if there is one."""
    structs = (variable.records("NAME", "SRATE", "SIGNAL") for variable in variables)
    elements = []
    for fields in next(filter(None, structs), []):
        rate, signal = fields["SRATE"].matrix(), fields["SIGNAL"].matrix()
        if signal is not None and rate is not None and rate.size == 1 and 1 <= rate.item() <= 1e6:
            elements.append(Element(fields["NAME"].text(), float(rate.item()), signal, fields))
    return elements


@tolerant
def sweep_of(path: Path, elements: list[Element]) -> Sweep:
    """Columns past the third are kept, but labs differ in what they hold, so none is named."""
    moving = [one for one in elements if one.rate < RATES_HZ[0] and 2 <= one.signal.shape[1] <= 16]
    if not moving:
        raise FileError(path, f"it holds no sensor, only {listing(one.name for one in elements)}.")
    refuse_many_channels(path, len(moving))
    if len(rates := sorted({one.rate for one in moving})) > 1:
        raise FileError(path, f"its sensors have unlike rates ({listing(rates)} Hz).")
    names = ["_".join(one.name.split()) for one in moving]
    if len(set(names) - {""}) < len(names):
        raise FileError(path, f"its sensors need different names, not {listing(names, 12)}.")
    signals = [one.signal for one in moving]
    frames, width = max(map(len, signals)), max(3, *(signal.shape[1] for signal in signals))
    held = sum(signal.size for signal in signals)
    refuse_sparse(path, held, frames * len(signals) * width, "its sensors' lengths differ widely")
    dtype = np.result_type(np.float32, *{signal.dtype for signal in signals})
    values = np.full((frames, len(signals), width), np.nan, dtype)
    for channel, signal in enumerate(signals):
        if signal.shape[1] == 2:  # Midsagittal: forward and up.
            signal = np.insert(signal, 1, 0, axis=1)
        values[: len(signal), channel, : signal.shape[1]] = signal
    header, first = {"channel_names": " ".join(names)}, elements[0].fields
    for field, key in (("SENTENCE", "sentence"), ("PREPARED", PREPARED)):
        if field in first and (text := first[field].text()):
            header[key] = text
    columns = ("x", "y", "z", *(f"column{i + 1}" for i in range(3, width)))
    return Sweep(values, rates[0], columns, header)


def read_sound(path: Path, stream: str) -> tuple[NDArray[Any], int]:
    """The "audio" or the "egg", as (frames, channels), and its rate."""
    sounds = [one for one in elements_of(read_variables(path)) if one.rate >= RATES_HZ[0]]
    wanted = [one for one in sounds if (one.name.upper() in ("EGG", "LX")) == (stream == "egg")]
    if not wanted:
        raise FileError(path, f"it is not an MVIEW file with {stream} in it.")
    signal, rate = wanted[0].signal, round(wanted[0].rate)
    signal = signal.T if signal.shape[0] < signal.shape[1] else signal
    check_form(path, rate, signal.shape[1])
    check_samples(path, signal)
    dtype = signal.dtype if signal.dtype.name in ("int16", "int32", "float32") else np.float64
    return np.array(signal, dtype, order="C"), rate


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """The words and phones that the first element carries."""
    for fields in (element.fields for element in elements_of(read_variables(path))[:1]):
        for field in filter(fields.__contains__, TIERS):
            for span in fields[field].records("LABEL", "OFFS"):
                if (times := span["OFFS"].matrix()) is None or times.size != 2:
                    raise FileError(path, f"one of its {field} has no start and end.")
                start, stop = times.ravel().tolist()
                yield TIERS[field], start, stop, span["LABEL"].text()
