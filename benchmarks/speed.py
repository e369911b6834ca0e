"""Time corpuskit beside its peers, at the sample's size and at the real corpus's.

Usage: python benchmarks/speed.py DATA WORK [PART ...]
DATA holds the sample in stem-e2va/. WORK needs 15 GB. Parts: ingest, batches, calls, exports,
and sample or full for one size alone.
"""

import os
import shutil
import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Any

import full_size
from timing import Cost, cost, figure, median_seconds, ratio, run, settle, shown

import corpuskit

STREAMS = ["audio", "egg", "ema"]
COMMAND = (sys.executable, "-m", "corpuskit")


def ingest(source: Path, work: Path) -> None:
    corpus, single = work / "corpus", work / "usual.h5"
    script = Path(__file__).with_name("usual_script.py")
    call = f"import corpuskit; corpuskit.ingest_folder({str(source)!r}, out={str(corpus)!r})"
    contenders = {
        "usual script": (sys.executable, script, source, single),
        "corpuskit ingest": (*COMMAND, "ingest", source, "--out", corpus),
        "ingest_folder()": (sys.executable, "-c", call),
    }
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for _ in range(runs_of(work)):
        for name, command in contenders.items():
            shutil.rmtree(corpus, ignore_errors=True)
            settle(source)
            costs[name].append(cost(*command))
            single.unlink(missing_ok=True)
    times = {name: statistics.median(one.seconds for one in some) for name, some in costs.items()}
    for name in list(contenders)[1:]:
        ratio(f"{name}, {work.name}", "the usual script", times["usual script"], times[name])
    peak = max(one.peak_bytes for one in costs["corpuskit ingest"])
    figure(f"corpuskit ingest, {work.name}: largest process", f"{peak / 1e6:.0f} MB")


def runs_of(work: Path) -> int:
    return 3 if work.name == "sample" else 1


def batches(source: Path, work: Path) -> None:
    import lhotse_batches as peer

    corpus = corpuskit.ingest_folder(source, out=work / "corpus").corpus.usable(*STREAMS)
    ids = corpus.utterances.index.tolist()

    def epoch() -> None:
        for _ in corpus.batches(STREAMS, duration=3.4, shuffle=True, seed=0):
            pass

    shutil.rmtree(os.environ["CORPUSKIT_CACHE"], ignore_errors=True)
    figure(f"The first epoch, {work.name}", shown(median_seconds(epoch, runs=1)))
    ours = median_seconds(epoch)
    figure(f"batches(), {work.name}", f"{len(ids) / ours:,.0f} windows/s")
    dataset = corpus.torch_dataset(STREAMS, duration=3.4)
    two = {"num_workers": 2, "persistent_workers": True}
    ways = {"no workers": {}, "two threads": two, "two processes": two | {"collate_fn": dict}}
    for workers, options in ways.items():
        loader = dataset.loader(shuffle=True, **options)
        speed = len(ids) / median_seconds(lambda loader=loader: sum(1 for _ in loader))
        figure(f"loader() with {workers}, {work.name}", f"{speed:,.0f} windows/s")
    peer.convert(source, work / "16k", ids)
    for name, resample in (("16 kHz WAVs", False), ("resampling", True)):
        windows = peer.Windows(source, work / "16k", ids, resample=resample)
        speed = max(peer.windows_per_second(windows, workers) for workers in (0, 2))
        theirs = f"lhotse, {name} ({speed:,.0f} windows/s)"
        ratio(f"An epoch of batches(), {work.name}", theirs, len(ids) / speed, ours)


def calls(source: Path, work: Path) -> None:
    folder = corpuskit.ingest_folder(source, out=work / "corpus").corpus.path
    clock = "import time, corpuskit{}; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
    opening = f"corpuskit.load({str(folder)!r})"
    for name, imports, code in (
        ("load, after import corpuskit", "", f"len({opening})"),
        ("load and .utterances", "", f"{opening}.utterances"),
        ("the same, pandas imported before", ", pandas", f"{opening}.utterances"),
    ):
        times = [float(run(sys.executable, "-c", clock.format(imports, code))) for _ in range(5)]
        figure(f"{name}, {work.name}", shown(statistics.median(times)))
    corpus = corpuskit.load(folder)
    last = corpus.utterances.iloc[-1]
    for name, call in {
        "select": lambda: corpus.select(speaker=last["speaker"]),
        "usable": lambda: corpus.usable(*STREAMS),
        "one utterance's three streams": lambda: [getattr(corpus[last.name], s) for s in STREAMS],
    }.items():
        figure(f"{name}, {work.name}", shown(median_seconds(call, runs=21)))
    settle(source)
    for name, *arguments in (
        ("--help",),
        ("check", source),
        ("ingest", source, "--out", folder),
        ("info", folder),
        ("verify", folder),
        ("report", folder, "--out", work / "report.html"),
    ):
        runs = runs_of(work) if name == "check" else 3
        seconds = median_seconds(partial(run, *COMMAND, name, *arguments), runs)
        figure(
            f"corpuskit {name}{' (nothing new)' * (name == 'ingest')}, {work.name}", shown(seconds)
        )


def exports(source: Path, work: Path) -> None:
    """At the full size, formats other than WAV get three speakers, to spare the disk."""
    corpus, out = corpuskit.ingest_folder(source, out=work / "corpus").corpus, work / "export"
    script, speakers = Path(__file__).with_name("usual_export.py"), corpus.speakers.index

    def seconds(*command: object) -> float:
        times = []
        for _ in range(runs_of(work)):
            os.sync()
            times.append(median_seconds(partial(run, *command), runs=1))
            shutil.rmtree(out)
        return statistics.median(times)

    shutil.rmtree(out, ignore_errors=True)
    settle(source, corpus.path)
    for name in ("wav", "csv", "parquet", "netcdf", "mview", "lhotse", "huggingface"):
        some = speakers if name == "wav" else speakers[:3]
        count, only = len(corpus.select(speaker=some)), [f"--only=speaker={one}" for one in some]
        ours = seconds(
            *COMMAND, "export", corpus.path, "--format", name, "--out", out, "--excluded", *only
        )
        what = f"corpuskit export --format {name}, {count:,} utterances"
        if name in ("wav", "csv", "parquet", "netcdf"):
            ratio(
                what,
                "the usual script",
                seconds(sys.executable, script, name, source, out, count),
                ours,
            )
        else:
            figure(what, shown(ours))


def main(data: str, work: str, *asked: str) -> None:
    sample, folder = Path(data, "stem-e2va").resolve(), Path(work).resolve()
    os.environ["CORPUSKIT_CACHE"] = str(folder / "cache")
    sizes = chosen({"sample": sample, "full": folder / "source"}, asked)
    if "full" in sizes:
        full_size.build(sample, sizes["full"])
    for part in chosen(
        {one.__name__: one for one in (ingest, batches, calls, exports)}, asked
    ).values():
        for size, source in sizes.items():
            (folder / size).mkdir(parents=True, exist_ok=True)
            part(source, folder / size)


def chosen(choices: dict[str, Any], asked: tuple[str, ...]) -> dict[str, Any]:
    return {name: one for name, one in choices.items() if name in asked} or choices


if __name__ == "__main__":
    main(*sys.argv[1:])
