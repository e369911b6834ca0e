"""Numbers as the page and the terminal show them."""

from __future__ import annotations

import math
from collections.abc import Iterable

from corpuskit.errors import listing

__all__ = ["MISSING", "fixed", "joined", "p_is", "p_value", "percent", "spoken"]

MISSING = "\u2013"


def fixed(value: float, places: int = 2, sign: str = "") -> str:
    return MISSING if math.isnan(value) else f"{value:{sign}z,.{places}f}"


def percent(share: float) -> str:
    if math.isnan(share):
        return MISSING
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def p_value(p: float) -> str:
    return "< .001" if p < 0.001 else fixed(p, 3).removeprefix("0")


def p_is(p: float) -> str:
    return f"p {'= ' * (p >= 0.001)}{p_value(p)}"


def joined(words: Iterable[str], most: int = 5) -> str:
    """a, b and c."""
    words = list(words)
    if 1 < len(words) <= most:
        return f"{', '.join(words[:-1])} and {words[-1]}"
    return listing(words, most)


def spoken(name: str) -> str:
    return name.replace("_", " ")
