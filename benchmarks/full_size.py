"""A folder of the real corpus's size, made by repeating the STEM-E2VA sample."""

import itertools
from pathlib import Path

import numpy as np
import scipy.io
import soundfile

UTTERANCES = 2415
EMOTIONS = ("NE", "IJ", "MJ", "IA", "MA", "IS", "MS")


def build(sample: Path, folder: Path, count: int = UTTERANCES) -> list[str]:
    """Write the folder unless it is there, and return its ids.

    A few samples of each copy are changed by one step, so that no two files are duplicates.
    """
    speakers = ("".join(pair) + "F" for pair in itertools.product("ABCDEFGHIJKL", repeat=2))
    names = (f"{s}{e}{text:02}" for s in speakers for e in EMOTIONS for text in range(1, 17))
    ids = list(itertools.islice(names, count))
    if (folder / "matfiles" / f"{ids[-1]}.mat").exists():
        return ids
    originals = sorted(path.stem for path in (sample / "wavfiles").glob("*.wav"))
    rng = np.random.default_rng(0)
    for part in ("wavfiles", "glottalwave", "matfiles"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for id, original in zip(ids, itertools.cycle(originals)):
        for part in ("wavfiles", "glottalwave"):
            samples, rate = soundfile.read(sample / part / f"{original}.wav", dtype="int16")
            samples[rng.integers(len(samples), size=20)] ^= 1
            soundfile.write(folder / part / f"{id}.wav", samples, rate)
        matrix = scipy.io.loadmat(sample / "matfiles" / f"{original}.mat")[original]
        matrix[rng.integers(len(matrix), size=20), 3] += 0.01
        scipy.io.savemat(folder / "matfiles" / f"{id}.mat", {id: matrix}, do_compression=True)
    return ids
