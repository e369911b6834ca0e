"""Kill every kind of write at random moments, and see that nothing committed is lost.

    python benchmarks/kills.py WORK [KILLS] [SEED]

Each write runs once undisturbed, to learn its changes to the file system and the state after each
commit. Then a forked copy gets SIGKILL at a random time after a random one of those changes. It
waits at the next one, so that no kill comes too late, however busy the machine. The corpus is
synthetic.
"""

import gc
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from timing import figure

import corpuskit
from corpuskit.demo.writers import write_pos, write_wav
from corpuskit.ingest import plan, run
from corpuskit.store.manifest import has_manifest, read_manifest, table_path
from corpuskit.store.writer import Writer
from corpuskit.upkeep import reclaim

LAYOUT = '[files]\naudio = "{id}"\nema = "{id}"\ncuts = "{id}_cuts"\n[sheet]\nfile = "list.csv"\n'
CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
DATED = ("overrides", "preparations", "withdrawals")
CORPUS, CACHE = Path("now/corpus"), Path("now/cache")


def write_takes(folder: Path, seeds: dict[str, int]) -> None:
    for id, seed in seeds.items():
        rng = np.random.default_rng(seed)
        write_wav(folder / f"{id}.wav", rng.normal(0, 0.1, 8000), 16_000)
        write_pos(folder / f"{id}.pos", rng.normal(10, 0.1, (125, 1, 6)))
    (folder / "corpuskit.toml").write_text(LAYOUT)
    rows = "".join(f"{path.stem},{path.stem[0]}\n" for path in sorted(folder.glob("??.wav")))
    (folder / "list.csv").write_text(f"file,speaker\n{rows}")


def build() -> None:
    """A corpus with a retake, a shared recording and a cache, and files that wait to be added."""
    write_takes(Path("first"), {"A1": 0, "B1": 1, "talk": 2})
    Path("first/talk_cuts.csv").write_text("start,stop,speaker\n0,0.25,A\n0.25,0.5,B\n")
    corpuskit.ingest_folder("first", out=CORPUS)
    write_takes(Path("second"), {"A1": 3, "B2": 4})
    corpuskit.ingest_folder("second", out=CORPUS).corpus.signals("audio", rate=8000)
    write_takes(Path("third"), {"A2": 5, "B1": 6})
    Path("A1.csv").write_text("start,stop,label\n0.1,0.2,a\n")
    shutil.copytree("now", "before")


def load() -> corpuskit.Corpus:
    return corpuskit.load(CORPUS)


def ingest() -> None:
    corpuskit.ingest_folder("third", out=CORPUS, workers=1)


def rate() -> None:
    ratings = pd.DataFrame([{"utterance": "A1", "rater": "x", "dimension": "arousal", "value": 2}])
    load().add_ratings(ratings, labels={"arousal": pd.Series({"A1": 2.0})})


def override() -> None:
    """Overrides are a log, so a person looks before deciding again."""
    if (corpus := load()).overrides.empty:
        corpus.override("A1", "audio", "exclude", reason="a cough")


def derive() -> object:
    signals = [one.tobytes() for one in load().signals("audio").values()]
    return signals, corpuskit.intensity(load(), workers=1).to_csv()


WRITES: dict[str, Callable[[], object]] = {
    "first ingest": ingest,
    "ingest": ingest,
    "labels": lambda: load().add_labels(pd.DataFrame([{"id": "A1", "x": 1, "y": 2}])) and None,
    "ratings": rate,
    "tiers": lambda: load().add_tiers("A1.csv") and None,
    "split": lambda: load().add_split("mine", load().split("random")) and None,
    "override": override,
    "prepare": lambda: corpuskit.prepare_ema(load()[:1]) and None,
    "reclaim": lambda: corpuskit.reclaim(CORPUS, unused_days=0) and None,
    "removal": lambda: corpuskit.remove_speaker(CORPUS, "B") and None,
    "cache": derive,
}


def restore(name: str) -> None:
    shutil.rmtree("now")
    shutil.copytree("before", "now")
    if name == "first ingest":
        shutil.rmtree(CORPUS)


def state() -> object:
    """Files are named after their bytes, so with ``verify`` this stands for all of the corpus."""
    if not has_manifest(CORPUS):
        return None
    manifest = read_manifest(CORPUS)
    tables = {n: undated(hash) if n in DATED else hash for n, hash in manifest.tables.items()}
    return replace(manifest, id="", tables=tables)


@cache
def undated(hash: str) -> str:
    return pd.read_parquet(table_path(CORPUS, hash)).drop(columns="date").to_csv()


def litter(name: str) -> object:
    """What is on the disk beside that state. Only reclaiming and removing delete old tables."""
    folders = ["shards", ".incoming"] + ["tables"] * (name in ("reclaim", "removal"))
    listed = {*(manifest := read_manifest(CORPUS)).shards, *manifest.tables.values()}
    paths = [path for folder in folders for path in (CORPUS / folder).rglob("*.*")]
    return {path.name for path in [*paths, *CACHE.rglob("*.pack")] if path.stem not in listed}


class Watch:
    """Calls ``on_change`` before each change to the file system, ``on_commit`` after a commit."""

    on_change = on_commit = None

    def __init__(self) -> None:
        commit = Writer.commit

        def committed(*arguments: object, **changes: object) -> None:
            commit(*arguments, **changes)
            if self.on_commit:
                self.on_commit()

        def audit(event: str, arguments: tuple) -> None:
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if self.on_change and (writes or event in CHANGES):
                self.on_change()

        Writer.commit = committed
        sys.addaudithook(audit)


@dataclass(frozen=True)
class Undisturbed:
    gaps_s: list[float]
    """From each change to the next, or to the end."""
    states: list[object]
    """At the start, and after each commit."""
    end: object


def undisturbed(name: str, watch: Watch) -> Undisturbed:
    restore(name)
    WRITES[name]()  # Imports and other things that are done once.
    restore(name)
    times, states = [], [state()]
    watch.on_change = lambda: times.append(time.process_time())
    watch.on_commit = lambda: states.append(state())
    result = WRITES[name]()
    watch.on_change = watch.on_commit = None
    gaps = np.diff([*times, time.process_time()]).tolist()
    return Undisturbed(gaps, states, (result, state(), litter(name)))


def kill(name: str, watch: Watch, change: int, delay_s: float) -> int:
    """Returns how many commits the victim had finished."""
    hear, tell = os.pipe()
    if not (victim := os.fork()):
        counter = itertools.count()

        def on_change() -> None:
            if (count := next(counter)) == change:
                os.write(tell, b"!")
            elif count > change:
                time.sleep(60)

        watch.on_change, watch.on_commit = on_change, lambda: os.write(tell, b"c")
        try:
            WRITES[name]()
            os.write(tell, b"!")
            time.sleep(60)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(tell)
    with os.fdopen(hear, "rb", buffering=0) as pipe:
        heard = b"".join(
            itertools.takewhile(lambda one: one == b"c", iter(lambda: pipe.read(1), b""))
        )
        time.sleep(delay_s)
        os.kill(victim, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1]) == -signal.SIGKILL
        return (heard + pipe.read()).count(b"c")


def main(work: str, kills: str = "200", seed: str = "0") -> None:
    # Several shards and commits from a few files.
    plan._SHARD_TAKES, run._COMMIT_EVERY_S, reclaim._BYTES_PER_COMMIT = 2, 0, 1
    warnings.filterwarnings("ignore", ".*has not finished|.*use of fork")
    rng, watch, outcomes = random.Random(seed), Watch(), Counter()
    Path(work).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=Path(work).resolve()) as folder:
        os.chdir(folder)
        os.environ["CORPUSKIT_CACHE"] = str(CACHE.resolve())
        build()
        plan._SHARD_TAKES = 1
        right = {name: undisturbed(name, watch) for name in WRITES}
        gc.freeze()
        for number, name in zip(range(int(kills)), itertools.cycle(WRITES)):
            change = rng.randrange(len(right[name].gaps_s))
            restore(name)
            commits = kill(name, watch, change, rng.uniform(0, right[name].gaps_s[change]))
            where = f"kill {number}: {name}, after change {change}"
            left = state()
            assert left in right[name].states[commits : commits + 2], where
            assert left is None or corpuskit.verify(CORPUS).ok, where
            assert (WRITES[name](), state(), litter(name)) == right[name].end, where
            assert corpuskit.verify(CORPUS).ok, where
            outcomes[name, left != right[name].states[0]] += 1
    for name in WRITES:
        print(f"{name}: {outcomes[name, False]} before a commit, {outcomes[name, True]} after one")
    figure("Kills during writes that lost nothing", f"{outcomes.total()} of {kills}")


if __name__ == "__main__":
    main(*sys.argv[1:])
