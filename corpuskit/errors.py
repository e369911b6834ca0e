"""The errors that a user can cause, and mend. The command line prints them without a traceback."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Sized
from difflib import get_close_matches
from os import PathLike

__all__ = [
    "CorpusNotFoundError",
    "CorpuskitError",
    "FileError",
    "MissingExtraError",
    "MissingStreamError",
    "StoreError",
    "UnknownNameError",
    "UnrecognisedError",
    "UsageError",
    "counted",
    "listing",
]

_LONGEST_CAUSE = 1500
_NEIGHBOURS = 2000


class CorpuskitError(Exception):
    """Base of every error that corpuskit raises on purpose."""


class UsageError(CorpuskitError, ValueError):
    """An argument cannot be honoured."""


class UnrecognisedError(UsageError):
    """No layout fits a folder. ``draft`` is the text of one that may."""

    def __init__(self, message: str, draft: str | None) -> None:
        super().__init__(message, draft)
        self.draft = draft

    def __str__(self) -> str:
        return str(self.args[0])


class FileError(CorpuskitError, ValueError):
    """An input file cannot be read."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        if len(cause) > _LONGEST_CAUSE:  # It quotes the file, in which a cell can be a megabyte.
            cause = f"{cause[: _LONGEST_CAUSE // 4]} [...] {cause[-_LONGEST_CAUSE // 4 :]}"
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class UnknownNameError(CorpuskitError, KeyError):
    """An id, column, stream or sensor does not exist."""

    def __init__(self, kind: str, name: object, choices: Iterable[object]) -> None:
        super().__init__(kind, name, choices if isinstance(choices, Sized) else list(choices))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (*self.args[:2], list(map(str, self.args[2])))

    def __str__(self) -> str:
        kind, name, choices = self.args
        choices = list(map(str, choices.tolist() if hasattr(choices, "tolist") else choices))
        close = get_close_matches(str(name), _near(str(name), choices)) if len(choices) > 12 else []
        hint = f"Did you mean {listing(close)}?" if close else f"Choices: {listing(choices, 12)}."
        return f"There is no {kind} {name!r}. {hint}"


class MissingStreamError(CorpuskitError, LookupError):
    """An utterance does not have the stream that was asked for."""


class StoreError(CorpuskitError):
    """A corpus folder is damaged, busy, or cannot be written."""


class CorpusNotFoundError(StoreError, FileNotFoundError):
    """No corpus has that name or folder."""


class MissingExtraError(CorpuskitError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(purpose, extra)

    def __str__(self) -> str:
        purpose, extra = self.args
        return f'{purpose} needs an extra: in corpuskit\'s folder, run pip install ".[{extra}]"'


def _near(name: str, choices: list[str]) -> list[str]:
    """Of very many, those that sort beside a name, which share its start."""
    ordered = sorted(choices, key=str.casefold)
    at = bisect(ordered, name.casefold(), key=str.casefold)
    return ordered[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]


def counted(count: int, noun: str) -> str:
    """A number with its noun, for a message."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Iterable[object], most: int = 5) -> str:
    """Join items for a message, and count those that do not fit."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest if names else "none"
