"""The accuracy and speed of `egg_cycles`, beside a usual script. Usage: egg.py DATA WORK"""

import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import scipy.signal
import soundfile
from timing import median_seconds, ratio, run

import corpuskit

Detector = Callable[[np.ndarray, float], np.ndarray]


def usual(egg: np.ndarray, rate: float) -> np.ndarray:
    """Band-pass, differentiate, and pick the peaks over a tenth of the highest. Closures only."""
    band = scipy.signal.butter(2, (40, 1000), "bandpass", fs=rate, output="sos")
    slope = np.gradient(scipy.signal.sosfiltfilt(band, egg))
    slope *= np.sign((slope**2) @ slope)
    return scipy.signal.find_peaks(slope, slope.max() / 10, distance=rate / 600)[0] / rate


def ours(egg: np.ndarray, rate: float) -> np.ndarray:
    return corpuskit.egg_cycles(egg, rate)["closure"].to_numpy()


def aplawd(folder: Path, detect: Detector) -> None:
    egg, rate = soundfile.read(folder / "as05c1.egg")
    marks = np.loadtxt(folder / "as05c1.gci").astype(int)
    weakest = min(np.diff(egg[at - 6 : at + 7]).max() for at in marks)
    for times in (0, 1, 2, 3):
        scores = []
        for seed in range(20):
            noise = np.random.default_rng(seed).normal(0, times * weakest / 2**0.5, len(egg))
            found = detect((egg + noise) * (-1) ** seed, rate)
            hits = (np.abs(found[:, None] - marks / rate).min(axis=0) <= 0.25e-3).sum()
            scores.append(np.array([hits, len(found) - hits]) / len(marks))
        (hit, extra), least, most = np.mean(scores, 0), np.min(scores, 0)[0], np.max(scores, 0)[1]
        print(
            f"  {detect.__name__}, noise x{times}: {hit:.1%} found (at least {least:.1%}), "
            f"{extra:.1%} extra (at most {most:.1%})"
        )


def against_praat(utterance: corpuskit.Utterance) -> dict[str, int]:
    audio, cycles = utterance.audio, corpuskit.egg_cycles(utterance)
    pitch = parselmouth.Sound(audio.values, audio.rate).to_pitch(0.01, 75, 600)
    times, praat = pitch.xs(), pitch.selected_array["frequency"]
    at = cycles["closure"].searchsorted(times) - 1
    f0 = cycles["f0"].mask(cycles["irregular"]).reindex(at).to_numpy()
    both = (f0 > 0) & (praat > 0)
    unvoiced = np.convolve(praat > 0, np.ones(7), "same") == 0
    return {
        "voiced": (praat > 0).sum(),
        "regular": both.sum(),
        "close": (np.abs(f0[both] / praat[both] - 1) <= 0.05).sum(),
        "closures": len(cycles),
        "unvoiced": unvoiced[times[:-1].searchsorted(cycles["closure"])].sum(),
    }


def stem_e2va(corpus: corpuskit.Corpus) -> None:
    counts = pd.DataFrame(map(against_praat, corpus))
    groups = {
        **dict(list(counts.groupby(corpus.utterances["speaker"].to_numpy()))),
        "all": counts,
        "every other file, which set no limit": counts[1::2],
    }
    for name, rows in groups.items():
        total = rows.sum()
        print(
            f"  {name} ({len(rows)} files): {total.close / total.regular:.1%} within 5%, covering "
            f"{total.regular / total.voiced:.1%}; {total.unvoiced / total.closures:.1%} unvoiced"
        )


def speed(corpus: corpuskit.Corpus, short: Path, work: Path) -> None:
    files = [(utterance.egg.values, 44_100) for utterance in corpus]
    inputs = {
        "APLAWD's 2 s": [soundfile.read(short)] * 20,
        "the sample's files": files,
        "ten minutes": [
            (np.resize(np.concatenate([egg for egg, _ in files]), 600 * 44_100), 44_100)
        ],
    }
    for name, signals in inputs.items():
        seconds = sum(len(egg) / rate for egg, rate in signals)
        times = [
            median_seconds(lambda f=detect, all=signals: [f(*one) for one in all])
            for detect in (usual, corpuskit.egg_cycles)
        ]
        print(f"  {name}, times real time:", *(f"{seconds / time:,.0f}" for time in times))
        ratio(f"egg_cycles, {name}", "the usual script (closures only)", *times)
    command = (sys.executable, "-m", "corpuskit", "measure", "egg-cycles", corpus.path)
    for name, job in {
        "egg_cycles of the sample": partial(corpuskit.egg_cycles, corpus),
        "kinematics of the sample": partial(corpuskit.kinematics, corpus),
        "corpuskit measure egg-cycles": partial(
            run, *command, "--out", work / "cycles.parquet", "--overwrite"
        ),
    }.items():
        first = median_seconds(lambda f=job: (shutil.rmtree(corpus.cache, True), f()), 3)
        ratio(f"{name}, from the cache", "its first run", first, median_seconds(job, 3))


def main(data: Path, work: Path) -> None:
    os.environ["CORPUSKIT_CACHE"] = str(work / "cache")
    corpus = corpuskit.ingest_folder(data / "stem-e2va", out=work / "stem-e2va").corpus.usable(
        "egg"
    )
    print("Closures of APLAWD within 0.25 ms, in both polarities")
    for detect in (ours, usual):
        aplawd(data / "egg/aplawd", detect)
    print("f0 of STEM-E2VA against Praat's of the audio")
    stem_e2va(corpus)
    print("Speed")
    speed(corpus, data / "egg/aplawd/as05c1.egg", work)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
