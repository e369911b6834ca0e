"""Run the jobs of ingests, measures and encoders on a Dask cluster.

Workers read, compute and write shards. This process alone commits, and fills the cache.
"""

from __future__ import annotations

import json
import logging
import os
import pickle
import socket
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from corpuskit.errors import CorpuskitError, MissingExtraError
from corpuskit.files import digest_of
from corpuskit.parallel import CLUSTER, Job, Needs, Result
from corpuskit.signals.blas import one_blas_thread

__all__ = ["ClusterError", "on_cluster"]

_CONNECT_S, _POLL_S = 5, 1
# Results wait on the workers until their turn, so this bounds the memory of all concerned.
_JOBS_A_THREAD = 3
_AGAIN = "What was finished is kept, and the same command goes on from there."
_SAME = "Start the workers from the Python environment that this runs in."
# Praat has global state, and a user's function may have. A worker's threads take turns at them.
_TURN = threading.Lock()


class ClusterError(CorpuskitError):
    """A cluster cannot be reached, or cannot do the work."""


@contextmanager
def on_cluster(scheduler: Any, *, wait_s: float = 60) -> Iterator[None]:
    """Inside this, ingests, checks, measures, features and encoders run on a Dask cluster.

    ``scheduler`` is an address, a scheduler file, or a Dask cluster or client, which is left
    running. None is this machine. Work ends in an error after ``wait_s`` without any worker.
    """
    with ExitStack() as stack:
        cluster = None if scheduler is None else _Dask(_client(scheduler, stack), wait_s)
        stack.callback(CLUSTER.reset, CLUSTER.set(cluster))
        yield


def _client(scheduler: Any, stack: ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingExtraError("A cluster", "cluster") from error
    if isinstance(scheduler, Client):
        return scheduler
    try:
        client = Client(_address(scheduler), timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at {scheduler}: {str(error).rstrip('.')}.\n"
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786, "
            "or its --scheduler-file."
        ) from error
    stack.callback(_close, client)
    return client


def _close(client: Any) -> None:
    from distributed.utils import silence_logging_cmgr

    with silence_logging_cmgr(logging.CRITICAL):  # It logs a traceback if the scheduler is gone.
        client.close()


def _address(scheduler: Any) -> Any:
    """Dask would wait for ever for a file, and start a cluster of its own for no address."""
    if isinstance(scheduler, str | os.PathLike):
        if (file := Path(scheduler).expanduser()).is_file():
            return str(json.loads(file.read_bytes())["address"])
        if ":" not in str(scheduler):
            raise ValueError("it is no file, and has no port")
    return scheduler


class _Dask:
    def __init__(self, client: Any, wait_s: float) -> None:
        self._client, self._wait_s = client, wait_s
        self._address = getattr(client.scheduler, "address", "its address")
        self._seen: tuple[float, list[int]] = (-_POLL_S, [])
        self._said: set[str] = set()

    def threads(self) -> int:
        return sum(self._workers())

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], needs: Needs[Job], threads: bool
    ) -> Iterator[Result]:
        import cloudpickle

        # Sent by value, with the job as bytes, so that the scheduler needs no corpuskit.
        def corpuskit_job(code: str, *arguments: Any) -> Any:
            from corpuskit import cluster

            cluster.check_code(code)
            return cluster.do_job(*arguments)

        jobs, pending = iter(jobs), deque[Any]()
        try:
            while True:
                room = _JOBS_A_THREAD * max(1, self.threads()) - len(pending)
                for job in islice(jobs, max(0, room)):
                    paths = [os.fspath(path) for path in needs(job)]
                    payload = cloudpickle.dumps((work, job, paths))
                    with self._connected():
                        pending.append(self._submit(corpuskit_job, _code(), payload, threads))
                if not pending:
                    return
                if not threads and max(self._workers(), default=1) > 1:
                    self._warn(
                        "These jobs use one thread of each worker. To use all cores, start "
                        "a process for each: dask worker --nworkers N --nthreads 1"
                    )
                if self._ended(pending[0]):
                    yield self._result(pending.popleft())
        finally:
            for future in pending:
                future.release()

    def _warn(self, text: str) -> None:
        """Once: Python forgets what it has shown whenever a library sets a filter."""
        if text not in self._said:
            self._said.add(text)
            warnings.warn(text, stacklevel=1)

    def _submit(self, *call: Any) -> Any:
        key = f"corpuskit-{os.urandom(16).hex()}"
        return self._client.submit(*call, key=key, fifo_timeout="0ms")

    def _workers(self) -> list[int]:
        """The threads of each. They come and go."""
        if time.monotonic() - self._seen[0] >= _POLL_S:
            with self._connected():
                self._seen = (time.monotonic(), list(self._client.nthreads().values()))
        return self._seen[1]

    def _ended(self, future: Any) -> bool:
        """False after a while, so that workers which have just joined are given jobs."""
        since = time.monotonic()
        while True:
            try:
                future.exception(timeout=_POLL_S)
            except TimeoutError:
                if self._workers():
                    return False
            else:
                return True
            if time.monotonic() - since >= self._wait_s:
                raise ClusterError(
                    f"The scheduler at {self._address} has had no worker for {self._wait_s:g} s. "
                    f"Start some: dask worker {self._address} --nthreads 1\n{_AGAIN}"
                )
            self._warn(
                f"The scheduler at {self._address} has no workers. "
                f"Waiting up to {self._wait_s:g} s for one."
            )

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        if future.status != "error":
            with self._connected():
                return future.result()
        try:
            return future.result()
        except KilledWorker as error:
            raise ClusterError(
                f"One job ended {error.allowed_failures + 1} workers in a row, most often for lack "
                f"of memory. Start them with a higher --memory-limit.\n{_AGAIN}"
            ) from error
        except ImportError as error:
            raise ClusterError(f"A worker lacks a package: {error}.\n{_SAME}") from error

    @contextmanager
    def _connected(self) -> Iterator[None]:
        lost = ClusterError(f"The scheduler at {self._address} is gone.\n{_AGAIN}")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (OSError, CancelledError) as error:
            raise lost from error


@cache
def _code() -> str:
    """A hash of corpuskit's source, since two installs from git share a version number."""
    files = sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix)
    return digest_of(path.read_bytes().replace(b"\r\n", b"\n") for path in files)


def check_code(code: str) -> None:
    """On a worker. Other code could give other numbers, which would be kept as this one's."""
    if code != _code():
        raise ClusterError(
            f"The worker on {socket.gethostname()} runs another version of corpuskit, from "
            f"{Path(__file__).parent}, or was started before an upgrade.\n{_SAME}"
        )


def do_job(payload: bytes, threads: bool) -> Any:
    """On a worker. A file that it cannot see must not be taken for a damaged one."""
    work, job, paths = pickle.loads(payload)
    if unseen := next((path for path in paths if not Path(path).exists()), None):
        raise ClusterError(
            f"The worker on {socket.gethostname()} cannot see {unseen}. Recordings and corpora "
            "must be on a file system that all workers share, under the same path."
        )
    with nullcontext() if threads else _TURN, one_blas_thread():
        return work(job)
