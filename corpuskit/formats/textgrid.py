"""Praat's TextGrids, in the long and the short spelling.

Both are the same numbers and strings, with or without remarks between them. praatio drops minus
signs and leaves points' quotes doubled, and Praat itself refuses files whose counts are stale.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path

from corpuskit.errors import FileError
from corpuskit.formats.rows import read_text
from corpuskit.formats.source import COPY_AGAIN, opened, wrong_format

_REMARKS = r'(?:[^"\[!0-9.+-]++|\[[^\[\]\n]*+\]|![^\n]*+)*+'
_NUMBER = r"(?<![\w.])[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_TOKEN = re.compile(rf'{_REMARKS}(?:("(?:[^"]++|"")*+"|{_NUMBER})|.|\Z)', re.DOTALL)
# A tier's entries, with n for a number and s for a string.
_ENTRIES = {"IntervalTier": re.compile("(?:nns)*+"), "TextTier": re.compile("(?:ns)*+")}
_MOST_BYTES = 256 << 20

Span = tuple[float, float, str]


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """Tier, start, stop and label. A point stops where it starts."""
    with opened(path) as (file, _):
        if file.read(12) == b"ooBinaryFile":
            raise FileError(path, 'it is binary. In Praat, use "Save as text file".')
    text = read_text(path, most_bytes=_MOST_BYTES).replace("\r\n", "\n")
    tokens = list(filter(None, _TOKEN.findall(text)))
    kinds = "".join(["s" if token[0] == '"' else "n" for token in tokens])
    if '"TextGrid"' not in tokens[:2]:
        raise wrong_format(path, "a TextGrid")
    names: Counter[str] = Counter()
    at, tiers = tokens.index('"TextGrid"') + 4, 0
    promised = float(tokens[at - 1]) if kinds[at - 1 : at] == "n" else "<absent>" not in text
    while at < len(tokens):
        if kinds[at : at + 5] != "ssnnn" or (kind := _unquoted(tokens[at])) not in _ENTRIES:
            raise FileError(path, f"tier {tiers + 1} is damaged or cut short.")
        name, count, tiers = _unquoted(tokens[at + 1]), float(tokens[at + 4]), tiers + 1
        names[name] += 1
        name += f" ({names[name]})" * (names[name] > 1)
        entries, width = _ENTRIES[kind].match(kinds, at + 5), 2 + (kind == "IntervalTier")
        own = tokens[at + 5 : entries.end() if entries else 0]
        at, read = at + 5 + len(own), len(own) // width
        if kinds[at : at + 1] == "n":
            raise FileError(path, f"entry {read + 1} of {name!r} is damaged or cut short.")
        if read < count and at >= len(tokens):
            raise FileError(path, f"{name!r} has {read} of its {count:g} entries. {COPY_AGAIN}")
        starts, stops = (map(float, own[first::width]) for first in (0, width - 2))
        yield from zip(repeat(name), starts, stops, map(_unquoted, own[width - 1 :: width]))
    if tiers < promised:
        raise FileError(path, f"it has {tiers} of its {promised:g} tiers. {COPY_AGAIN}")


def _unquoted(token: str) -> str:
    return token[1:-1].replace('""', '"')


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
