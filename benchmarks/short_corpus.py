"""A SYNTHETIC three-stream recording of any size, in STEM-E2VA's layout, with faults and tiers.

Utterances last about a second, at 16 kHz, so that ten times the real corpus fits in 3.5 GB.
"""

import itertools
import string
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import scipy.io
import soundfile
import soxr
from full_size import EMOTIONS

from corpuskit.demo.recording import FAULTS, Sweep, make_sweep
from corpuskit.demo.speech import DEVICE_RATE, EMA_RATE, MIC_RATE
from corpuskit.formats.textgrid import textgrid_text
from corpuskit.ingest.layout import built_in

RATE = 16_000
_FAULTS = ("egg_absent", "egg_clipped", "clipped_audio", "erms", "residual", "alignment")
_KINDS = 61


def ids(count: int) -> list[str]:
    """Each speaker says five texts in seven emotions in a small corpus, and sixteen otherwise."""
    letters = itertools.product(string.ascii_uppercase, repeat=2)
    speakers = ("".join(pair) + "FM"[i % 2] for i, pair in enumerate(letters))
    texts = range(1, 17 if count > 400 else 6)
    names = (f"{s}{e}{text:02}" for s in speakers for text in texts for e in EMOTIONS)
    return list(itertools.islice(names, count))


@cache
def _sweep(kind: int) -> Sweep:
    """One kind in ten has a fault."""
    sweep = make_sweep(kind + 1, 0.002 * kind, pitch_hz=110 + 2 * kind, syllables=3)
    if kind % 10 == 9:
        FAULTS[_FAULTS[kind // 10]](sweep)
    mic, device = (
        (32767 * soxr.resample(sound, rate, RATE).clip(-1, 1)).astype(np.int16)[2400:-2400]
        for sound, rate in ((sweep.mic, MIC_RATE), (sweep.device, DEVICE_RATE))
    )
    return Sweep(mic, device, sweep.ema[38:-37].astype(np.float32))


def _sweeps(names: list[str]) -> Iterator[tuple[str, Sweep]]:
    """A few values of each are changed, so that no two files are duplicates."""
    for number, id in enumerate(names):
        sweep = _sweep(number % _KINDS)
        sweep.mic[:3] = sweep.device[:3, 0] = np.unravel_index(number, (64, 64, 64))
        sweep.ema[0, 0, 3] = 90 + number / 1000
        yield id, sweep


def build(folder: Path, count: int) -> Path:
    """Write the folder unless it is there."""
    return _written(folder, _sweeps(ids(count)))


def build_take(folder: Path, seconds: int) -> Path:
    """The same with one long utterance, on whose audio the device is a quarter of a second late."""

    def take() -> Iterator[tuple[str, Sweep]]:
        kinds = np.random.default_rng(0).integers(_KINDS, size=2 * seconds)
        parts = [_sweep(kind) for kind in kinds if kind % 10 != 9]
        mic = np.concatenate([one.mic for one in parts])[: seconds * RATE]
        egg = np.concatenate([one.device[-len(one.mic) - 800 : -800, 1] for one in parts])
        ema = np.concatenate([one.ema for one in parts])[: seconds * EMA_RATE]
        yield ids(1)[0], Sweep(mic, np.c_[mic // 2, egg[: len(mic)]][RATE // 4 :], ema)

    return _written(folder, take())


def _written(folder: Path, sweeps: Iterator[tuple[str, Sweep]]) -> Path:
    if (layout := folder / "corpuskit.toml").exists():
        return folder
    for part in ("wavfiles", "glottalwave", "matfiles", "tiers"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for id, sweep in sweeps:
        soundfile.write(folder / f"wavfiles/{id}.wav", sweep.mic, RATE)
        soundfile.write(folder / f"glottalwave/{id}.wav", sweep.device, RATE)
        scipy.io.savemat(folder / f"matfiles/{id}.mat", {id: sweep.ema.reshape(-1, 42)})
        seconds = len(sweep.mic) / RATE
        starts = np.arange(0.2, seconds - 0.15, 0.22).tolist()
        phones = [(at, at + 0.15, "aiu"[i % 3]) for i, at in enumerate(starts)]
        (folder / f"tiers/{id}.TextGrid").write_text(textgrid_text({"phone": phones}, seconds))
    layout.write_text("synthetic = true\n" + built_in()["stem-e2va"].read_text(encoding="utf-8"))
    return folder
