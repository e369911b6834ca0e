"""Time commands and calls."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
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
    """A command's output. If it fails, so does the benchmark, with its message."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(done.stderr[-2000:])
    return done.stdout


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The largest resident size of any one of its processes."""
    output: str

    def __str__(self) -> str:
        return f"{shown(self.seconds)}, {self.peak_bytes / 1e6:,.0f} MB"


def cost(*command: object) -> Cost:
    """Run a command, and watch its memory."""
    before, start, peak = os.times(), time.perf_counter(), 0
    others = set(psutil.Process().children(recursive=True))
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(lambda: (run(*command), time.perf_counter()))
        while wait([ended], 0.01).not_done:
            # Listing the processes costs far more than asking one for its size.
            family = set(psutil.Process().children(recursive=True)) - others
            for _ in range(10):
                for one in family:
                    with suppress(psutil.Error):
                        peak = max(peak, one.memory_info().rss)
                wait([ended], 0.02)
    (output, end), after = ended.result(), os.times()
    return Cost(end - start, sum(after[2:4]) - sum(before[2:4]), peak, output)


def peak_bytes(*command: object) -> int:
    return cost(*command).peak_bytes


def settle(*folders: Path) -> None:
    """Start each contender alike: nothing waiting to be written, and its input in memory."""
    os.sync()
    time.sleep(1)
    for folder in folders:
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
