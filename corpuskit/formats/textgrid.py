"""Praat's TextGrids, in the long and the short spelling.

Both are the same numbers and strings, with or without remarks between them. praatio drops minus
signs and leaves points' quotes doubled, and Praat itself refuses files whose counts are stale.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from corpuskit.errors import FileError
from corpuskit.formats.rows import read_text
from corpuskit.formats.source import COPY_AGAIN, opened, wrong_format

_TOKEN = re.compile(
    r'"((?:[^"]++|"")*+)"|\[[^\]\n]*\]|![^\n]*|(?<![\w.])([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)'
)
_TIMES = {"IntervalTier": 2, "TextTier": 1}
_MOST_BYTES = 256 << 20

Span = tuple[float, float, str]


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """Tier, start, stop and label. A point stops where it starts."""
    with opened(path) as (file, _):
        if file.read(12) == b"ooBinaryFile":
            raise FileError(path, 'it is binary. In Praat, use "Save as text file".')
    text = read_text(path, most_bytes=_MOST_BYTES).replace("\r\n", "\n")
    tokens: list[str | float] = [
        float(found[2]) if found[2] else found[1].replace('""', '"')
        for found in _TOKEN.finditer(text)
        if found.lastindex
    ]
    if "TextGrid" not in tokens[:2]:
        raise wrong_format(path, "a TextGrid")
    names: list[str] = []
    at = tokens.index("TextGrid") + 4
    promised = tokens[at - 1] if len(tokens) >= at else 0 if "<absent>" in text else 1
    while at < len(tokens):
        match tokens[at : at + 5]:
            case [str(kind), str(name), float(), float(), float(count)] if kind in _TIMES:
                at, width, read = at + 5, _TIMES[kind], 0
            case _:
                raise FileError(path, f"tier {len(names) + 1} is damaged or cut short.")
        names.append(name)
        name += f" ({names.count(name)})" * (names.count(name) > 1)
        while at < len(tokens) and isinstance(tokens[at], float):
            match tokens[at : at + width + 1]:
                case [float(start), float(stop), str(label)]:
                    yield name, start, stop, label
                case [float(time), str(label)] if width == 1:
                    yield name, time, time, label
                case _:
                    raise FileError(path, f"entry {read + 1} of {name!r} is damaged or cut short.")
            at, read = at + width + 1, read + 1
        if read < count and at >= len(tokens):
            raise FileError(path, f"{name!r} has {read} of its {count:g} entries. {COPY_AGAIN}")
    if isinstance(promised, str) or len(names) < promised:
        raise FileError(path, f"it has {len(names)} of its {promised} tiers. {COPY_AGAIN}")


def textgrid_text(tiers: Mapping[str, Sequence[Span]], duration: float) -> str:
    """Tiers from 0 to ``duration``. Spans that overlap go on further tiers of the same name."""
    layers = [(name, layer) for name, spans in tiers.items() for layer in _layers(spans)]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0"]
    lines += [f"xmax = {duration!r}", "tiers? <exists>", f"size = {len(layers)}", "item []:"]
    for number, (name, spans) in enumerate(layers, 1):
        points = bool(spans) and spans[0][0] == spans[0][1]
        kind, entry = ("TextTier", "points") if points else ("IntervalTier", "intervals")
        spans = spans if points else _without_gaps(spans, duration)
        lines += [f"    item [{number}]:", f'        class = "{kind}"']
        own = [f"name = {_quoted(name)}", "xmin = 0", f"xmax = {duration!r}"]
        own.append(f"{entry}: size = {len(spans)}")
        for i, (start, stop, label) in enumerate(spans, 1):
            times = [f"number = {start!r}"] if points else [f"xmin = {start!r}", f"xmax = {stop!r}"]
            text = f"{'mark' if points else 'text'} = {_quoted(label)}"
            own += [f"{entry} [{i}]:", *(f"    {line}" for line in (*times, text))]
        lines += (f"        {line}" for line in own)
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _layers(spans: Sequence[Span]) -> list[list[Span]]:
    layers: list[list[Span]] = []
    for start, stop, label in sorted(spans):
        free = (
            layer
            for layer in layers
            if (layer[0][0] == layer[0][1]) == (start == stop)
            and layer[-1][1] <= start
            and layer[-1][0] < start
        )
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.append((start, stop, label))
    return layers or [[]]


def _without_gaps(spans: list[Span], duration: float) -> list[Span]:
    filled, at = [], 0.0
    for span in spans:
        filled += [(at, span[0], "")] * (span[0] > at) + [span]
        at = span[1]
    return filled + [(at, duration, "")] * (at < duration)
