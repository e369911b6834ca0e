"""The demo's synthetic sweeps, written in the layouts that tests need."""

import copy
import subprocess
import sys
from functools import cache

import scipy.io

from corpuskit.demo.recording import make_sweep
from corpuskit.demo.writers import write_pos, write_wav

OFFSET = 0.125

_made = cache(make_sweep)


def sweep(seed=0, offset=OFFSET, **options):
    return copy.deepcopy(_made(seed, offset, **options))


def write_stem(folder, id, signals=None, seed=0):
    signals = signals or sweep(seed)
    write_wav(folder / f"wavfiles/{id}.wav", signals.mic, 48_000)
    write_wav(folder / f"glottalwave/{id}.wav", signals.device, 44_100)
    (folder / "matfiles").mkdir(exist_ok=True)
    matrix = signals.ema.reshape(len(signals.ema), -1)
    scipy.io.savemat(folder / f"matfiles/{id}.mat", {id: matrix}, do_compression=True)
    return signals


def write_ag501(folder, number, signals=None, egg=None):
    signals = signals or sweep(number)
    write_wav(folder / f"wav/{number:04}.wav", signals.mic, 48_000)
    write_pos(folder / f"pos/{number:04}.pos", signals.ema)
    if egg:
        write_wav(folder / egg, signals.device, 44_100)
    return signals


def found(result):
    """The findings of a corpus or a check, as a set that a test can spell out."""
    rows = result.findings[["utterance", "stream", "check", "severity"]]
    return set(rows.itertuples(index=False, name=None))


def command(*arguments, **options):
    words = [sys.executable, "-m", "corpuskit", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, encoding="utf-8", timeout=120, **options)
