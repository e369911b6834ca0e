"""The cache of arrays."""

import os
from pathlib import Path

import numpy as np
import pytest

from corpuskit.errors import StoreError
from corpuskit.store.cache import cached_arrays, cached_jobs

FOLDER = Path("arrays")


def cached(numbers, compute=np.arange):
    keys = list(map(str, numbers))
    return cached_arrays(FOLDER, keys, lambda i: compute(numbers[i]), label="Counting")


def test_keys_are_found_among_packs_and_computed_once():
    calls = []
    for numbers in ([3, 0, 3], range(40), [39, 41, 0, 41], []):
        found = cached(numbers, lambda n: calls.append(n) or np.arange(n))
        assert [one.tolist() for one in found] == [list(range(n)) for n in numbers]
    assert sorted(calls) == [*range(40), 41]


@pytest.mark.parametrize("error", [KeyboardInterrupt, FileNotFoundError])
def test_a_run_that_is_stopped_keeps_what_it_finished(error):
    def job(i):
        calls.append(i)
        if i == stop:
            raise error
        return lambda: np.arange(i)

    keys, calls, stop = list(map(str, range(100))), [], 70
    with pytest.raises(error):
        cached_jobs(FOLDER, keys, job, label="Counting", workers=1)
    calls, stop = [], None
    assert len(cached_jobs(FOLDER, keys, job, label="Counting", workers=1)[99]) == 99
    assert calls == list(range(64, 100))


def test_packs_hold_no_file_open_and_show_when_they_were_used():
    psutil = pytest.importorskip("psutil")
    for number in range(1, 21):
        cached([number])
    for pack in FOLDER.glob("*.pack"):
        os.utime(pack, (0, 0))
    before = len(psutil.Process().open_files())
    held = cached(range(1, 11))
    assert (len(held), len(psutil.Process().open_files())) == (10, before)
    assert sum(pack.stat().st_mtime > 0 for pack in FOLDER.glob("*.pack")) == 10


def test_an_emptied_pack_is_made_again_and_a_blocked_folder_is_named():
    cached([5])
    (pack,) = FOLDER.glob("*.pack")
    pack.write_bytes(b"")
    assert cached([5])[0].tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(StoreError, match="Set CORPUSKIT_CACHE"):
        cached_arrays(pack / "under a file", ["key"], np.arange, label="Counting")
