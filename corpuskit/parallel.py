"""Run jobs on all cores, or on a cluster."""

from __future__ import annotations

import gc
import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import chain, islice
from typing import Protocol, TypeVar

__all__ = ["cluster_threads", "in_threads", "run_jobs", "worker_count"]

RARE_COLLECTION = 50_000

Job = TypeVar("Job")
Result = TypeVar("Result")
Needs = Callable[[Job], Iterable[str | os.PathLike[str]]]


class Cluster(Protocol):
    def threads(self) -> int: ...

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], needs: Needs[Job], threads: bool
    ) -> Iterator[Result]: ...


CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
"""Set by ``on_cluster``."""


def cluster_threads() -> int:
    """How many jobs to plan for at a time inside ``on_cluster``. Outside it, 0."""
    return max(1, cluster.threads()) if (cluster := CLUSTER.get()) else 0


def worker_count(asked: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if asked is not None:
        return max(1, asked)
    import joblib

    return int(joblib.cpu_count())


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
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    threads: bool = False,
    needs: Needs[Job] | None = None,
) -> Generator[Result, None, None]:
    """Yield each job's result, in order. One job, or one worker, starts no process.

    ``threads`` says that the work is safe in threads, and that they will do. ``needs`` gives the
    absolute paths that a job uses. With it, jobs go to the cluster of ``on_cluster``, however few
    they are; so they must be harmless if run twice, and depend on no environment variable.
    """
    if needs and (cluster := CLUSTER.get()):
        yield from cluster.run(work, jobs, needs, threads)
        return
    _keep_heap()
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if len(first) == 2:
        first += islice(jobs, max(0, (workers := worker_count(workers)) - 2))
    count, jobs = min(len(first), workers or 1), chain(first, jobs)
    if count <= 1:
        yield from map(work, jobs)
    elif threads:
        yield from in_threads(work, jobs, threads=count, ahead=2 * count)
    else:
        yield from _in_processes(work, jobs, count)


def _in_processes(
    work: Callable[[Job], Result], jobs: Iterable[Job], count: int
) -> Iterator[Result]:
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


def _keep_heap() -> None:
    """Once a large block is freed, glibc keeps its heap, which saves a fifth of formants' time."""
    bytes(31 << 20)


def _start_worker(parent: int) -> None:
    _keep_heap()
    gc.set_threshold(RARE_COLLECTION)

    # A killed parent cannot stop its workers, so each one watches for that itself.
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if os.name == "posix":  # Elsewhere an orphan keeps its parent's id.
        threading.Thread(target=watch, daemon=True).start()
