"""Time commands and calls."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

ROW = "=> "


def median_seconds(work: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def peak_bytes(*command: object) -> int:
    """Run a command, and return the largest resident size of any one of its processes."""
    peak = 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(one.memory_info().rss for one in family))
            time.sleep(0.02)
    return peak


def settle(folder: Path) -> None:
    """Start each contender alike: nothing waiting to be written, and its input in memory."""
    os.sync()
    time.sleep(2)
    for path in folder.rglob("*.*"):
        path.read_bytes()


def ratio(what: str, peer: str, theirs: float, ours: float) -> None:
    """Print two times for the same work, in seconds, as a row of everything.py's last table."""
    print(
        f"{ROW}{what} | {peer} | {shown(theirs)} | {shown(ours)} | {theirs / ours:,.2f}x",
        flush=True,
    )


def figure(what: str, value: str) -> None:
    """Print a result that has no peer, as a row of that table."""
    print(f"{ROW}{what} | | | {value} |", flush=True)


def shown(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"
