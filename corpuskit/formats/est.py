"""The Edinburgh Speech Tools' EST_Track, as text or binary, such as MOCHA-TIMIT's EMA."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError, listing
from corpuskit.formats.number_rows import parsed
from corpuskit.formats.source import (
    COPY_AGAIN,
    MOST_CHANNELS,
    read_whole,
    refuse_many_channels,
    wrong_format,
)
from corpuskit.formats.sweep import CARSTENS, Sweep, tolerant
from corpuskit.formats.timed import regular

_CHANNEL = re.compile(rf"(.+)[_.]({'|'.join(CARSTENS)})", re.IGNORECASE | re.ASCII)
_NUMBER = rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf)"
_NO_NUMBER = re.compile(rb"(?i)(?<!\S)(?!%b(?!\S))\S+" % _NUMBER)
_MOST_BYTES = 1 << 30
_MOST_COLUMNS = 16 * MOST_CHANNELS
_ONE_A_LINE = bytes.maketrans(b" \t\r\f\v", b"\n" * 5)
# No articulator is this many millimetres from any origin.
_HUNDREDTHS_FROM = 500


@tolerant
def read_est(path: Path, rate: float | None) -> Sweep:
    """Channels are named like ``tt_x``. Those of a flat track are x and z, with y at 0."""
    data = read_whole(path, _MOST_BYTES)
    if b"EST_File" not in data[:64]:
        raise wrong_format(path, "an EST_Track file")
    if not (end := re.search(rb"EST_Header_End(?:[ \t\r]*\n|\r)", data[: 1 << 20])):
        raise FileError(path, f"it ends inside its header. {COPY_AGAIN}")
    pairs = (line.split(None, 1) for line in data[: end.start()].decode("latin-1").splitlines())
    header = {pair[0]: pair[1].strip() for pair in pairs if len(pair) == 2}
    times, present, table = _frames(path, header, memoryview(data)[end.end() :])
    sensors: dict[str, dict[str, int]] = {}
    names = [header.get(f"Channel_{i}", "") for i in range(table.shape[1])]
    for i, name in enumerate(names):
        if found := _CHANNEL.fullmatch(name):
            sensors.setdefault("_".join(found[1].split()), {})[found[2].lower()] = i
    sensors = {name: own for name, own in sensors.items() if {"x", "y"} <= own.keys()}
    if not sensors:
        raise FileError(path, f"no channels are named like tt_x and tt_y: it has {listing(names)}.")
    refuse_many_channels(path, len(sensors))
    if flat := not any("z" in own for own in sensors.values()):
        sensors = {name: {"x": own["x"], "z": own["y"]} for name, own in sensors.items()}
    columns = CARSTENS[:3] + tuple(c for c in CARSTENS[3:] if any(c in o for o in sensors.values()))
    places = np.array([[own.get(name, -1) for name in columns] for own in sensors.values()])
    values = table.take(places, axis=1)
    values[:, places < 0] = 0
    if flat:
        values = values.astype(np.float64)
        if np.abs(values[np.isfinite(values)]).mean() * 1.5 > _HUNDREDTHS_FROM:
            values /= 100
    values[~present] = np.nan
    plain = [name.lower() for name in sensors] == [f"ch{i + 1}" for i in range(len(sensors))]
    return regular(
        path, times, values, columns, {} if plain else {"channel_names": " ".join(sensors)}, rate
    )


def _frames(
    path: Path, header: dict[str, str], body: memoryview
) -> tuple[NDArray[Any], NDArray[np.bool_], NDArray[Any]]:
    frames, channels = (_count(path, header, key) for key in ("NumFrames", "NumChannels"))
    if channels > _MOST_COLUMNS:
        raise FileError(path, f"its {channels:,} channels are over the limit of {_MOST_COLUMNS:,}.")
    lead = 1 + (header.get("BreaksPresent", "true").lower() != "false")
    numbers: NDArray[Any]
    if header.get("DataType", "ascii").lower() == "ascii":
        try:
            numbers = parsed(bytes(body).translate(_ONE_A_LINE), " ", 1, [0]).ravel()
        except ValueError as error:
            word = _NO_NUMBER.search(body)
            found = repr(word[0].decode("latin-1")) if word else "nothing"
            raise FileError(
                path, f"where its frames' numbers should be, it has {found}."
            ) from error
    else:
        order = ">" if header.get("ByteOrder") == "10" else "<"
        numbers = np.frombuffer(body, f"{order}f4", len(body) // 4).astype("f4", copy=False)
    if len(numbers) != frames * (lead + channels):
        raise FileError(
            path,
            f"the header says {frames:,} frames of {channels:,} channels, but the data holds "
            f"{len(numbers) / (lead + channels):,.1f}. "
            + COPY_AGAIN
            * (len(numbers) < frames * (lead + channels)),
        )
    table = numbers.reshape(frames, -1)
    present = table[:, 1] != 0 if lead == 2 else np.ones(frames, bool)
    return table[:, 0], present, table[:, lead:]


def _count(path: Path, header: dict[str, str], key: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,11}", text := header.get(key, "")):
        raise FileError(path, f"the header gives {key} as {text[:20]!r}.")
    return int(text)
