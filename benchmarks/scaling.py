"""Batches and measures as their input grows. Usage: scaling.py DATA WORK [tenfold|few|epochs]...

The corpora are those of growth.py, whose utterances last a quarter of a second.
"""

import os
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from growth import write_files
from timing import cost, figure, median_seconds, shown

import corpuskit
from corpuskit.dataset.views import forget
from corpuskit.files import digest
from corpuskit.measures.results import keep
from corpuskit.store.cache import cached_arrays

USUAL, HUGE, EPOCHS = 2415, 250_000, 20
BATCHES = "import sys, corpuskit; all(corpuskit.load(sys.argv[1]).batches('audio', shuffle=True))"


def corpus_of(data: Path, work: Path, size: int) -> corpuskit.Corpus:
    source, folder = work / f"growth-{size}", work / f"scaling-{size}"
    if not source.exists():
        write_files(data, source, range(size))
    if not folder.exists():
        corpuskit.ingest_folder(source, out=folder)
    return corpuskit.load(folder)


def tenfold(data: Path, work: Path) -> None:
    """Whole commands, with nothing cached but what the one before has left."""
    corpora = [corpus_of(data, work, size).path for size in (USUAL, 10 * USUAL)]
    commands = {
        "batches": ["-c", BATCHES],
        "measure formants": ["measure", "formants", "--out", "out/frames.csv"],
        "features ef-ken": ["features", "ef-ken", "--out", "out/features.csv"],
        "features log-mel": ["features", "log-mel", "--out", "out/frames.npz"],
        "formants --no-voice": ["formants", "--no-voice", "--out", "out/report"],
    }
    for name, words in commands.items():
        start = [sys.executable] + ["-m", "corpuskit"] * (name != "batches")
        costs = []
        for corpus in corpora:
            out = [one.replace("out/", f"{work}/scaling/{corpus.name}/") for one in words]
            costs.append(cost(*start, *out, corpus))
        each = (f"{shown(one.seconds)}, {one.peak_bytes / 1e6:,.0f} MB" for one in costs)
        figure(f"{name}, {USUAL:,} utterances and ten times as many", "; ".join(each))


def few(data: Path, work: Path) -> None:
    """Five utterances, once the tables are read. Empty entries stand for the others' caches."""
    corpus = corpus_of(data, work, HUGE)
    calls = {
        "batches": lambda some: all(some.batches("audio")),
        "pitch": corpuskit.pitch,
        "features log-mel": partial(corpuskit.features, name="log-mel"),
    }
    for call in calls.values():
        call(corpus[:5])
    keys = [digest(str(number)) for number in range(HUGE)]
    for folder in {path.parent for path in corpus.cache.rglob("*.pack")}:
        cached_arrays(folder, keys, lambda _: np.zeros(0), label="Filling")
    for folder in {path.parent for path in corpus.cache.rglob("*.arrow")}:
        for start in range(0, HUGE, 250):
            keep(folder, pa.record_batch({}), keys[start : start + 250], [0] * 250)
    for name, call in calls.items():
        seconds = median_seconds(lambda call=call: (forget(), call(corpus[:5])))
        figure(f"{name}, 5 cached utterances of {HUGE:,}", shown(seconds))


def epochs(data: Path, work: Path) -> None:
    """Memory of all the processes, without the cache's files. A shared page counts once."""
    corpus = corpus_of(data, work, 10 * USUAL)
    dataset = corpus.torch_dataset("audio", duration=0.2, window="random", labels=["text"])
    ways = {
        "threads": {},
        "fork": {"multiprocessing_context": "fork"},
        "fork, persistent": {"multiprocessing_context": "fork", "persistent_workers": True},
        "spawn, persistent": {"multiprocessing_context": "spawn", "persistent_workers": True},
    }
    for name, options in ways.items():
        loader, sizes = dataset.loader(256, shuffle=True, num_workers=2, **options), []
        start = time.perf_counter()
        for _ in range(EPOCHS):
            for step, _ in enumerate(loader):
                if step == len(loader) - 6:  # While the workers are still there.
                    sizes.append(own_megabytes())
        seconds = shown((time.perf_counter() - start) / EPOCHS)
        after = ", ".join(f"{sizes[epoch - 1]:.0f}" for epoch in (1, 2, 10, EPOCHS))
        figure(f"Two workers ({name}), epochs 1, 2, 10 and {EPOCHS}", f"{after} MB; {seconds} each")
        del loader


def own_megabytes() -> float:
    """As Linux counts it."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    texts = (Path(f"/proc/{one.pid}/smaps_rollup").read_text() for one in family)
    return sum(int(text.partition("Pss_Anon:")[2].split()[0]) for text in texts) / 1000


if __name__ == "__main__":
    data, work = Path(sys.argv[1]), Path(sys.argv[2])
    os.environ["CORPUSKIT_CACHE"] = str(work / "scaling/cache")
    parts = {"tenfold": tenfold, "few": few, "epochs": epochs}
    for part in sys.argv[3:] or parts:
        shutil.rmtree(work / "scaling", ignore_errors=True)
        parts[part](data, work)
    shutil.rmtree(work / "scaling")
