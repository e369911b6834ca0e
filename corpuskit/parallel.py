"""Run jobs on all cores."""

from __future__ import annotations

import gc
import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from typing import TypeVar

__all__ = ["in_threads", "run_jobs", "worker_count"]

RARE_COLLECTION = 50_000

Job = TypeVar("Job")
Result = TypeVar("Result")


def worker_count(asked: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    import joblib

    return max(1, asked) if asked is not None else int(joblib.cpu_count())


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], *, threads: int, ahead: int
) -> Iterator[Result]:
    """Yield each job's result, in order. Only a few run ``ahead``, so that memory stays flat."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], *, workers: int | None = None
) -> Generator[Result, None, None]:
    """Yield each job's result, in order. One job, or one worker, starts no process."""
    if len(jobs) <= 1 or (count := min(len(jobs), worker_count(workers))) == 1:
        yield from map(work, jobs)
        return
    import joblib

    pool = joblib.Parallel(
        count,
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )
    results = pool(joblib.delayed(work)(job) for job in jobs)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it before the filter is on)
            yield result
    except BrokenExecutor as error:
        raise ChildProcessError(
            "A worker process was killed, most often for lack of memory. "
            "Run the command again, with fewer --workers if it recurs."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns that jobs were cancelled
            results.close()


def _start_worker(parent: int) -> None:
    gc.set_threshold(RARE_COLLECTION)

    # A killed parent cannot stop its workers, so each one watches for that itself.
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if os.name == "posix":  # Elsewhere an orphan keeps its parent's id.
        threading.Thread(target=watch, daemon=True).start()
