"""Formants against a loop of Parselmouth calls, and against what is known of vowels.

python benchmarks/formants.py speed CORPUS      (through Python; "commands" for the command line)
python benchmarks/formants.py synthetic
python benchmarks/formants.py corners CORPUS
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from timing import median_seconds, ratio, run
from usual_formants import COLUMNS, loop

import corpuskit

CEILINGS = {"male": 5000, "female": 5500}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def speed(corpus: corpuskit.Corpus, folder: Path, *, commands: bool) -> None:
    """The loop reads WAV, its quickest format. Our first run includes starting the workers."""
    corpus = corpus.usable("audio")
    files = corpus.utterances.reset_index()
    files["path"] = [str(folder / f"{place}.wav") for place in range(len(files))]
    files["ceiling"] = files["sex"].map(CEILINGS)
    for utt, path in zip(corpus, files["path"], strict=True):
        soundfile.write(path, utt.audio.values, utt.audio.rate, "PCM_24")
    print(f"{corpus.name}: {len(files):,} utterances, {files['duration'].sum():,.0f} s")
    os.environ["CORPUSKIT_CACHE"] = str(folder / "cache")
    if commands:
        files.to_csv(folder / "files.csv")
        script = Path(__file__).with_name("usual_formants.py")
        theirs = partial(run, sys.executable, script, folder / "files.csv", folder / "theirs.csv")
        words = ["measure", "formants", corpus.path, "--out", folder / "ours.csv", "--overwrite"]
        ours = partial(run, sys.executable, "-m", "corpuskit", *words)
    else:
        theirs, ours = partial(loop, files), partial(corpuskit.formants, corpus)
    (usual, expected), (first, found) = timed(theirs), timed(ours)
    again = median_seconds(ours, 3)
    what = f"{'corpuskit measure formants' if commands else 'formants()'}, {corpus.name}"
    ratio(what, "a loop of Parselmouth calls", usual, first)
    ratio(f"{what}, cached", "its first run", first, again)
    if not commands:
        values = [table.dropna(subset="f0")[COLUMNS[1:]].to_numpy() for table in (expected, found)]
        assert (np.isnan(values[0]) == np.isnan(values[1])).all()
        apart = np.nanmax(abs(values[0] - values[1]))
        print(f"  {len(expected):,} frames, apart by {apart:.1g} Hz at most")


def synthetic() -> None:
    """The tests' five vowels, at the default settings."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from voices import RATE, VOWELS, vowel

    rows = {}
    for f0 in [*range(80, 131, 5), *range(140, 200, 10), *range(200, 301, 25), 350, 400]:
        for name, planted in VOWELS.items():
            ceiling = None if f0 <= 130 else 5000
            found = corpuskit.formants(vowel(planted, f0), RATE, per="utterance", ceiling=ceiling)
            rows[f0, name] = 100 * abs(found.loc[0, "f1":"f4"] / np.array([*planted, 3500]) - 1)
    errors = pd.DataFrame(rows).T.astype(float)
    bands = pd.cut(errors.index.get_level_values(0), [0, 130, 199, 300, 400])
    print("Error in %, by f0\n", errors.groupby(bands).agg(["mean", "max"]).round(1))
    low = errors.loc[:130]
    print(f"Over 5% up to 130 Hz, of {len(low)} vowels:\n", low[(low > 5).any(axis=1)].round(1))


def corners(corpus: corpuskit.Corpus) -> None:
    """In place: /a/ has the highest F1, and F2 falls from /i/ through /a/ to /u/."""
    for ceiling in ("sex", "speaker"):
        table = corpuskit.formants(corpus, per="vowel", vowels=["i", "a", "u"], ceiling=ceiling)
        medians = table.pivot_table(["f1", "f2"], "speaker", "vowel", "median")
        f1, f2 = medians["f1"], medians["f2"]
        placed = (f1["a"] > f1[["i", "u"]].max(axis=1)) & (f2["i"] > f2["a"]) & (f2["a"] > f2["u"])
        print(f"Ceiling by {ceiling}: in place for {placed.sum()} of {len(placed)} speakers")
        print(medians.round(), table.groupby("speaker")["ceiling"].max().to_dict(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=["speed", "commands", "synthetic", "corners"])
    parser.add_argument("corpus", nargs="?")
    asked = parser.parse_args()
    if asked.part == "synthetic":
        synthetic()
    elif asked.part == "corners":
        corners(corpuskit.load(asked.corpus))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(corpuskit.load(asked.corpus), Path(scratch), commands=asked.part == "commands")
