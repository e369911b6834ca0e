"""A very large corpus beside a small one. Usage: growth.py DATA WORK [UTTERANCES...]

An utterance is a quarter of a second of RAVDESS, with a few samples changed. Each speaker has a
folder of a thousand, and one sheet describes them all.
"""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from timing import cost, figure, median_seconds, run, shown

import corpuskit

EMOTIONS = ("neutral", "angry", "happy", "sad", "fearful")
FRAMES = 4000
ADDED = 100
INGEST = (sys.executable, "-m", "corpuskit", "ingest")


@cache
def pieces(data: Path) -> list[NDArray[np.int16]]:
    paths = sorted((data / "ravdess").rglob("*.flac"))[::5]
    clips = [soundfile.read(path, dtype="int16", always_2d=True)[0][:, 0] for path in paths]
    starts = [max(0, int(np.abs(clip).argmax()) - FRAMES // 2) for clip in clips]
    return [clip[at : at + FRAMES].copy() for clip, at in zip(clips, starts, strict=True)]


def write_files(data: Path, source: Path, numbers: range) -> None:
    """Add utterances to a folder, and their rows to its sheet."""
    source.mkdir(parents=True, exist_ok=True)
    with (source / "metadata.csv").open("a") as sheet:
        if not sheet.tell():
            sheet.write("file,speaker,sex,emotion,text\n")
        for i in numbers:
            speaker, clip = f"S{i // 1000:03}", pieces(data)[i % len(pieces(data))]
            clip[:2] = divmod(i, 1000)
            (source / speaker).mkdir(exist_ok=True)
            soundfile.write(source / speaker / f"u{i:06}.wav", clip, 16_000)
            sex = "fm"[i // 1000 % 2]
            sheet.write(f"u{i:06}.wav,{speaker},{sex},{EMOTIONS[i % 5]},Sentence {i % 200}.\n")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def first_and_later(folder: Path, work: Callable[[corpuskit.Corpus], object]) -> str:
    """The first call on a corpus reads its tables."""
    first = median_seconds(lambda: work(corpuskit.load(folder)))
    work(corpus := corpuskit.load(folder))
    return f"{shown(first)} with load, then {shown(median_seconds(lambda: work(corpus)))}"


def adding(corpus: Path, add: Callable[[Path], object], runs: int) -> float:
    """Each run adds to a copy of its own, and must leave the earlier shards as they were."""
    times, copy = [], corpus.with_name("growth-copy")
    for _ in range(runs):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(corpus, copy, copy_function=os.link)
        times.append(seconds(lambda: add(copy)))
        assert len(corpuskit.load(copy)) == len(corpuskit.load(corpus)) + ADDED
        assert all(one.samefile(copy / "shards" / one.name) for one in corpus.glob("shards/*"))
    shutil.rmtree(copy)
    return statistics.median(times)


def measure(data: Path, work: Path, size: int) -> None:
    source, more, corpus = (work / f"growth-{name}" for name in (size, "more", "corpus"))
    new = range(900_000, 900_000 + ADDED)
    for folder, numbers in ((source, range(size)), (more, new)):
        if not folder.exists():
            write_files(data, folder, numbers)

    def say(what: str, value: str) -> None:
        figure(f"{size:,} utterances: {what}", value)

    shutil.rmtree(corpus, ignore_errors=True)
    made = cost(*INGEST, source, "--out", corpus)
    say("the first ingest", f"{shown(made.seconds)}, {made.peak_bytes / 1e6:,.0f} MB")
    say("load", shown(median_seconds(lambda: corpuskit.load(corpus))))
    whole = f"import corpuskit; corpuskit.load({str(corpus)!r}).utterances"
    say(
        "a new Python's load and utterances",
        shown(median_seconds(lambda: run(sys.executable, "-c", whole))),
    )
    say("select", first_and_later(corpus, lambda c: c.select(speaker="S000", emotion=["sad"])))
    say("lookup by id", first_and_later(corpus, lambda c: c["u000777"]))
    say("an utterance's audio", first_and_later(corpus, lambda c: c["u000777"].audio))
    in_python = adding(corpus, lambda out: corpuskit.ingest_folder(more, out=out), 5)
    say("adding a folder of 100, in Python", shown(in_python))
    say(
        "the same, as a command",
        shown(adding(corpus, lambda out: run(*INGEST, more, "--out", out), 5)),
    )

    sheet = (source / "metadata.csv").read_bytes()
    try:
        write_files(data, source, new)
        again = adding(corpus, lambda out: run(*INGEST, source, "--out", out), 1)
    finally:
        (source / "metadata.csv").write_bytes(sheet)
        shutil.rmtree(source / "S900")
    say("100 more files in the first folder", shown(again))
    shutil.rmtree(corpus)


if __name__ == "__main__":
    for count in [*map(int, sys.argv[3:])] or [2500, 25_000, 250_000]:
        measure(Path(sys.argv[1]), Path(sys.argv[2]), count)
