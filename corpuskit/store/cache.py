"""A disposable cache of arrays that are derived from a corpus."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import filelock
import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import StoreError
from corpuskit.files import digest, replacing
from corpuskit.parallel import in_threads, run_jobs, worker_count
from corpuskit.progress import progress

__all__ = ["cached_arrays", "cached_jobs"]

Array = NDArray[np.float32]
Job = Callable[[], Array]

_PACK_BYTES = 512 << 20
_ARRAYS_PER_TASK = 16
_INDEX = np.dtype([("key", "S32"), ("start", "<i8"), ("stop", "<i8")])


def cached_arrays(
    folder: Path, keys: Sequence[str], compute: Callable[[int], Array], *, label: str
) -> list[Array]:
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
) -> list[Array]:
    """``cached_arrays``, in which ``job(i)`` gives a function that a worker process can be sent."""
    hashes = [digest(key).encode() for key in keys]
    known = _open_packs(folder, set(hashes))
    if len(known) < len(set(hashes)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(folder / ".lock"):
                for draft in folder.glob(".*.part"):
                    draft.unlink()
                known = _open_packs(folder, set(hashes))
                missing = {hash: i for i, hash in enumerate(hashes) if hash not in known}
                jobs = [(hash, job(i)) for hash, i in missing.items()]
                processes = worth_processes(list(missing.values()))
                _write_packs(folder, _computed(jobs, label, worker_count(workers), processes))
        except OSError as error:
            raise StoreError(
                f"Cannot write the cache in {folder}: {str(error.strerror).lower()}. "
                "Set CORPUSKIT_CACHE to a folder with room."
            ) from error
        known = _open_packs(folder, set(hashes))
    return [known[hash] for hash in hashes]


def _open_packs(folder: Path, wanted: set[bytes]) -> dict[bytes, Array]:
    known: dict[bytes, Array] = {}
    for path in folder.glob("*.pack"):
        try:
            stat = path.stat()
            values, index = _pack(path, stat.st_size, stat.st_mtime_ns)
        except (OSError, ValueError):
            continue  # Damaged or just deleted: its arrays are computed again.
        known |= {key: values[start:stop] for key, start, stop in index if key in wanted}
    return known


@lru_cache(128)
def _pack(path: Path, *version: int) -> tuple[Array, list[tuple[bytes, int, int]]]:
    """A pack is its arrays end to end, then their index, then their count.

    It stays mapped between epochs, since mapping its pages again costs as much as copying them.
    """
    data = np.asarray(np.memmap(path, mode="r"))
    count = int(data[-8:].view("<i8")[0])
    index = data[-8 - count * _INDEX.itemsize : -8]
    if digest(index.data) != path.stem:
        raise ValueError(path)
    return data[: -8 - len(index)].view("<f4"), index.view(_INDEX).tolist()


def _computed(
    jobs: list[tuple[bytes, Job]], label: str, workers: int, processes: bool
) -> Iterator[tuple[bytes, Array]]:
    size = max(1, min(_ARRAYS_PER_TASK, len(jobs) // workers))
    parts = [jobs[start : start + size] for start in range(0, len(jobs), size)]
    if processes:
        results: Iterator[list[tuple[bytes, Array]]] = run_jobs(_task, parts, workers=workers)
    else:
        results = in_threads(_task, parts, threads=workers, ahead=2 * workers)
    with progress(label, len(jobs)) as advance:
        for arrays in results:
            yield from arrays
            advance(len(arrays))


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
