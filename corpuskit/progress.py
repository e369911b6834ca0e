"""A progress bar for long work, shown only on a terminal or in a notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

__all__ = ["progress"]

_EVERY_S = 1.0


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. The bar is gone when the work ends."""
    if total and "ipykernel" in sys.modules:
        yield from _in_notebook(label, total)
        return
    if not total or sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


def _in_notebook(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """One line, written over itself, as rich's bar would need widgets. Short work shows none."""
    done, line, due = 0.0, "", time.monotonic() + _EVERY_S

    def advance(amount: float) -> None:
        nonlocal done, line, due
        done += amount
        if time.monotonic() >= due:
            line, due = f"{label}: {done / total:.0%}", time.monotonic() + _EVERY_S
            print(line, end="\r", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)
