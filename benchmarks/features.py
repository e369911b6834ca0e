"""The speed of the feature sets, and their agreement with librosa. Usage: features.py DATA WORK"""

import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import librosa_features
import numpy as np
from timing import figure, median_seconds, peak_bytes, ratio, run

import corpuskit

COMMAND = (sys.executable, "-m", "corpuskit", "features")
LONG = "import corpuskit, numpy; s = numpy.random.default_rng(0).random(48000 * 600, 'f') - 0.5\n"


def afresh(cache: Path, work: Callable[[], object]) -> None:
    shutil.rmtree(cache, ignore_errors=True)
    work()


def ef_ken(corpus: corpuskit.Corpus, folder: Path, work: Path) -> None:
    sounds = [utterance.audio.values for utterance in corpus]
    seconds, ours = sum(map(len, sounds)) / 16_000, partial(corpuskit.features, corpus, "ef-ken")
    found, expected = ours().to_numpy(), np.array([librosa_features.ef_ken(y) for y in sounds])
    error = np.abs(found - expected) / np.maximum(np.abs(expected), 1)
    print(f"\n{len(corpus)} utterances, {seconds:.0f} s. Furthest from librosa: {error.max():.1e}")
    command = partial(run, *COMMAND, "ef-ken", corpus.path, "--out", work / "f.csv", "--overwrite")
    command = partial(command, *(f"--only=speaker={one}" for one in corpus.speakers.index))
    files = [next(folder.glob(f"{id}.*")) for id in corpus.utterances.index]
    script = partial(run, sys.executable, librosa_features.__file__, work / "l.csv", *files)
    contenders = {
        "librosa's calls, sound in memory": lambda: [librosa_features.ef_ken(y) for y in sounds],
        "librosa on one STFT": lambda: [librosa_features.ef_ken(y, shared=True) for y in sounds],
        "features(), one core": partial(afresh, corpus.cache, partial(ours, workers=1)),
        "features()": partial(afresh, corpus.cache, ours),
        "features(), cached": ours,
        "features(), cached, with load()": lambda: corpuskit.features(
            corpuskit.load(corpus.path).select(id=corpus.utterances.index), "ef-ken"
        ),
        "librosa's script": script,
        "corpuskit features": partial(afresh, corpus.cache, command),
        "corpuskit features, cached": command,
    }
    times = {n: median_seconds(one, 3 if "features()" in n else 1) for n, one in contenders.items()}
    for name, peer in (
        ("features()", "librosa's calls, sound in memory"),
        ("features()", "librosa on one STFT"),
        ("features(), one core", "librosa's calls, sound in memory"),
        ("features(), cached", "features()"),
        ("features(), cached, with load()", "features()"),
        ("corpuskit features", "librosa's script"),
        ("corpuskit features, cached", "corpuskit features"),
    ):
        ratio(f"{name}, {seconds:,.0f} s", peer, times[peer], times[name])


def other_sets(corpus: corpuskit.Corpus) -> None:
    print(f"\n{corpus.name}, {corpus.utterances['duration'].sum():.0f} s")
    for name in ("ef-ken", "is09", "log-mel", "lld", "glottal", "kinematic", "kinematic-frames"):
        ours = partial(corpuskit.features, corpus, name)
        first, again = median_seconds(partial(afresh, corpus.cache, ours), 3), median_seconds(ours)
        ratio(f"{name} of the sample, cached", "its first run", first, again)


def main(data: Path, work: Path) -> None:
    os.environ["CORPUSKIT_CACHE"] = str(work / "cache")
    emodb, sample = (
        corpuskit.ingest_folder(data / name, out=work / name).corpus
        for name in ("emodb", "stem-e2va")
    )
    ef_ken(emodb.select(speaker="10"), data / "emodb/wav", work)
    ef_ken(emodb, data / "emodb/wav", work)
    other_sets(sample)
    for name in ("ef-ken", "lld"):
        peak = peak_bytes(
            sys.executable, "-c", f"{LONG}corpuskit.features(s, {name!r}, rate=48000)"
        )
        figure(f"{name} of ten minutes at 48 kHz (115 MB)", f"{peak / 1e6:.0f} MB at most")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
