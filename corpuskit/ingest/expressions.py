"""Regular expressions that a layout brings, which may not run away.

``re`` cannot be stopped once it has started, so they run in ``regex``, which has a time limit.
"""

from __future__ import annotations

import math
import re
import warnings

import regex

from corpuskit.errors import UsageError

_MOST_S = 0.5
_MOST_REPEATS = 10_000
# A repeat with a least count, and whether it is of a group.
_COUNT = re.compile(r"(\)\s*+)?\{\s*+([0-9]+)")


class Expression:
    """``written`` is what the layout calls it."""

    def __init__(self, source: str, written: str, *, any_case: bool = False) -> None:
        flags = regex.DOTALL | regex.IGNORECASE if any_case else 0
        self._compiled, self._written = regex.compile(source, flags), written

    def fit(self, text: str) -> regex.Match[str] | None:
        """A match of the whole text."""
        try:
            # By place, since keywords would double the time.
            return self._compiled.fullmatch(text, None, None, False, False, _MOST_S)
        except TimeoutError:
            raise UsageError(
                f"The layout's pattern {self._written!r} takes over {_MOST_S} s on {text!r}. Put "
                "fixed text between its fields, and no repeat inside a repeat in their expressions."
            ) from None


def check_expression(form: str) -> None:
    """Raise a ValueError unless it can stand as a field of a pattern."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Of what later Pythons may change.
            re.compile(form)
            if re.compile(f"(?:{form})").groupindex or re.search(r"(?<!\\)\\[1-9]|\(\?\(", form):
                raise ValueError("it has named groups, or refers to a group")
        # regex writes each repeat out.
        counts = [(group, max(1, int(count))) for group, count in _COUNT.findall(form)]
        nested = math.prod(count for group, count in counts if group)
        if nested * sum(count for group, count in [("", 1), *counts] if not group) > _MOST_REPEATS:
            raise ValueError(f"its repeats are over the limit of {_MOST_REPEATS:,}")
        regex.compile(form)
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from error
