"""Find a table's header among its first rows: under titles, and on one row or two."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from corpuskit.formats.cells import plain
from corpuskit.formats.rows import Row

IsKey = Callable[[str], bool]

TITLE_ROWS = 50


@dataclass(frozen=True)
class Header:
    headings: list[str]
    last: int
    """The place, among the rows, of the header's last one."""
    keyed: bool


def find_header(rows: list[Row], is_key: IsKey) -> Header:
    """The row that holds keys, else the first of full width, with the row that completes it."""
    top = [[" ".join(cell.split()) for cell in cells] for _, cells in rows[:TITLE_ROWS]]
    keys = [sum(map(is_key, filter(None, cells))) for cells in top]
    # The corner above a column of row names is often left empty.
    filled = [sum(map(bool, cells)) + (not cells[0] and all(cells[1:])) for cells in top]
    candidates = [i for i, count in enumerate(keys) if count] or range(len(top))
    # A title can hold a key too ("Speaker, DP"), but is narrower than the header.
    widest = max(filled[i] for i in candidates)
    at = max((i for i in candidates if filled[i] >= widest - (widest > 3)), key=keys.__getitem__)
    for lower in (at, at + 1, at - 1):
        if 0 < lower < len(top) and (both := _stacked(top[lower - 1], top[lower], is_key)):
            # Under two rows of headings, pandas names the first columns on a third.
            third = top[lower + 1] if lower + 1 < len(top) else []
            names = [cell for cell in third if cell]
            if names and names == third[: len(names)] and all(map(is_key, names)):
                return Header(names + both[len(names) :], lower + 1, True)
            if lower == at or (lower > at and top[lower][0] in ("", top[at][0])):
                return Header(both, lower, any(keys))
    return Header(top[at], at, any(keys))


def repeated(headings: list[str]) -> list[str]:
    """The plain names that more than one column has."""
    return [name for name, count in Counter(map(plain, headings)).items() if name and count > 1]


def _stacked(upper: list[str], lower: list[str], is_key: IsKey) -> list[str]:
    """One heading a column, if each upper one spans lower ones that repeat. Else none."""
    twice = set(repeated(lower))
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    spans: list[str] = []
    for above, _ in pairs:
        spans.append(above or "".join(spans[-1:]))
    if not twice or len({spans[i] for i, cell in enumerate(lower) if plain(cell) in twice}) < 2:
        return []
    headings = [
        above if below in ("", above) else f"{span} {below}".strip()
        for span, (above, below) in zip(spans, pairs, strict=True)
    ]
    for i, cell in enumerate(lower):
        if cell and plain(cell) not in twice and is_key(cell):
            headings[i] = cell
    spanning = repeated([span for span, cell in zip(spans, lower, strict=False) if cell])
    return headings if spanning and not repeated(headings) else []
