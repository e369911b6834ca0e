"""A disposable cache of arrays that are derived from a corpus."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpuskit.errors import StoreError
from corpuskit.files import digest, replacing
from corpuskit.parallel import cluster_threads, run_jobs, worker_count
from corpuskit.progress import progress

__all__ = ["cached_arrays", "cached_jobs"]

Array = NDArray[np.float32]
Job = Callable[[], Array]

_PACK_BYTES = 512 << 20
_ARRAYS_PER_TASK = 16
_INDEX = np.dtype([("key", "S32"), ("start", "<i8"), ("stop", "<i8")])


class Cached(Sequence[Array]):
    """Flat, read-only arrays, mapped from packs.

    No object is kept for each: a forked worker would copy every one whose references it counts.
    """

    def __init__(self, folder: Path, hashes: NDArray[np.bytes_]) -> None:
        wanted, self._first, self._which = np.unique(hashes, return_index=True, return_inverse=True)
        self._packs: list[Array] = []
        self._places = np.full((len(wanted), 3), -1)
        for path in folder.glob("*.pack") if len(wanted) else ():
            try:
                values, index = _pack(path)
            except (OSError, ValueError):
                continue  # Damaged or just deleted: its arrays are computed again.
            at = wanted.searchsorted(index["key"]).clip(max=len(wanted) - 1)
            if (held := wanted[at] == index["key"]).any():
                pack = np.full(held.sum(), len(self._packs))
                self._places[at[held]] = np.c_[pack, index["start"][held], index["stop"][held]]
                self._packs.append(values)
                mark_used(path)

    def missing(self) -> list[int]:
        """The first place of each key that the cache lacks."""
        return sorted(self._first[self._places[:, 0] < 0].tolist())

    def __len__(self) -> int:
        return len(self._which)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return self.at(place)
        return self.at([place])[0]

    def at(self, places: Any) -> list[Array]:
        """Several at once, by anything that indexes an array."""
        rows = self._places[self._which[places]].tolist()
        return [self._packs[pack][start:stop] for pack, start, stop in rows]


def cached_arrays(
    folder: Path, keys: Sequence[str], compute: Callable[[int], Array], *, label: str
) -> Cached:
    """A flat, read-only, memory-mapped array for each key.

    ``compute(i)`` makes the array of ``keys[i]`` if the cache lacks it; it is called from threads.
    A key must name everything that its array depends on.
    """
    return cached_jobs(folder, keys, lambda i: partial(compute, i), label=label)


def cached_jobs(
    folder: Path,
    keys: Sequence[str],
    job: Callable[[int], Job],
    *,
    label: str,
    workers: int | None = None,
    worth_processes: Callable[[list[int]], bool] = lambda missing: False,
    needs: Sequence[Path] | None = None,
) -> Cached:
    """``cached_arrays``, in which ``job(i)`` gives a function that a worker process can be sent.

    With ``needs``, the paths that the jobs read, they may go to a cluster.
    """
    hashes = np.fromiter(map(digest, keys), _INDEX["key"], len(keys))
    if not (cached := Cached(folder, hashes)).missing():
        return cached
    stopped: list[BaseException] = []

    def computed(missing: list[int]) -> Iterator[tuple[bytes, Array]]:
        count = (needs is not None and cluster_threads()) or worker_count(workers)
        size = max(1, min(_ARRAYS_PER_TASK, len(missing) // count))
        parts = (missing[start : start + size] for start in range(0, len(missing), size))
        results = run_jobs(
            _task,
            ([(hashes[i], job(i)) for i in part] for part in parts),
            workers=workers,
            threads=not worth_processes(missing),
            needs=None if needs is None else lambda _: needs,
        )
        try:
            with progress(label, len(missing)) as advance, closing(results):
                for arrays in results:
                    yield from arrays
                    advance(len(arrays))
        except (Exception, KeyboardInterrupt) as error:
            stopped.append(error)  # Raised once the pack is whole, so that a rerun goes on.

    with writing_cache(folder), filelock.FileLock(folder / ".lock"):
        for draft in folder.glob(".*.part"):
            draft.unlink()
        _write_packs(folder, computed(Cached(folder, hashes).missing()))
        cached = Cached(folder, hashes)
    if stopped:
        raise stopped[0]
    if cached.missing():
        raise StoreError(f"The cache in {folder} was cleared while in use. Run this again.")
    return cached


@contextmanager
def writing_cache(folder: Path) -> Iterator[None]:
    """Make one of the cache's folders, and say what to do if it cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write the cache in {folder}: {str(error.strerror).lower()}. "
            "Set CORPUSKIT_CACHE to a folder with room."
        ) from error


def mark_used(path: Path) -> None:
    """A file's time is that of its last use, by which old ones are reclaimed."""
    with suppress(OSError):
        os.utime(path)


def _pack(path: Path) -> tuple[Array, NDArray[Any]]:
    """A pack is its arrays end to end, then their index, then their count."""
    # Unlike numpy's, this map keeps no file open, and there may be more packs than the system lets.
    with pa.memory_map(str(path)) as file:
        data = np.frombuffer(file.read_buffer(), np.uint8)
    count = int.from_bytes(data[-8:].tobytes(), "little")
    index = data[max(0, len(data) - 8 - count * _INDEX.itemsize) : -8]
    if digest(index.data) != path.stem:
        raise ValueError(path)
    return data[: -8 - len(index)].view("<f4"), index.view(_INDEX)


def _task(part: list[tuple[bytes, Job]]) -> list[tuple[bytes, Array]]:
    return [(key, np.ascontiguousarray(job(), "<f4")) for key, job in part]


def _write_packs(folder: Path, arrays: Iterator[tuple[bytes, Array]]) -> None:
    item = next(arrays, None)
    draft = folder / ".pack.part"
    while item:
        rows, at = [], 0
        with replacing(draft) as file:
            while item and 4 * at < _PACK_BYTES:
                key, array = item
                file.write(array.data)
                rows.append((key, at, at + array.size))
                at += array.size
                item = next(arrays, None)
            index = np.array(rows, _INDEX).tobytes()
            file.write(index + len(rows).to_bytes(8, "little"))
        draft.replace(folder / f"{digest(index)}.pack")
