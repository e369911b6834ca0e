"""Time corpuskit beside its peers, at the sample's size and at the real corpus's.

Usage: python benchmarks/speed.py DATA WORK [PART ...]
DATA holds the sample in stem-e2va/. WORK needs 15 GB. Parts: ingest, batches, calls.
"""

import os
import shutil
import statistics
import sys
from functools import partial
from pathlib import Path

import full_size
from timing import median_seconds, peak_bytes, run, settle

import corpuskit

STREAMS = ["audio", "egg", "ema"]
COMMAND = Path(sys.executable).with_name("corpuskit")


def ingest(source: Path, work: Path) -> None:
    corpus, single = work / "corpus", work / "usual.h5"
    script = Path(__file__).with_name("usual_script.py")
    call = f"import corpuskit; corpuskit.ingest_folder({str(source)!r}, out={str(corpus)!r})"
    contenders = {
        "usual script": (sys.executable, script, source, single),
        "corpuskit ingest": (COMMAND, "ingest", source, "--out", corpus),
        "ingest_folder()": (sys.executable, "-c", call),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(3):
        for name, command in contenders.items():
            shutil.rmtree(corpus, ignore_errors=True)
            single.unlink(missing_ok=True)
            settle(source)
            times[name].append(median_seconds(partial(run, *command), runs=1))
    for name, seconds in times.items():
        middle = statistics.median(seconds)
        ratio = statistics.median(times["usual script"]) / middle
        print(f"  {name:34}{middle:8.2f} s  {ratio:5.2f}x  ({min(seconds):.2f}-{max(seconds):.2f})")
    shutil.rmtree(corpus)
    peak = peak_bytes(*contenders["corpuskit ingest"])
    print(f"  {'largest process':34}{peak / 1e6:8.0f} MB")


def batches(source: Path, work: Path) -> None:
    import lhotse_batches as peer

    corpus = corpuskit.ingest_folder(source, out=work / "corpus").corpus.usable(*STREAMS)
    ids = corpus.utterances.index.tolist()

    def epoch() -> None:
        for _ in corpus.batches(STREAMS, duration=3.4, shuffle=True, seed=0):
            pass

    shutil.rmtree(os.environ["CORPUSKIT_CACHE"], ignore_errors=True)
    print(f"  {'first epoch, filling the cache':34}{median_seconds(epoch, runs=1):8.2f} s")
    ours = len(ids) / median_seconds(epoch)
    print(f"  {'batches()':34}{ours:8,.0f} windows/s")
    dataset = corpus.torch_dataset(STREAMS, duration=3.4)
    for workers in (0, 2):
        loader = dataset.loader(shuffle=True, num_workers=workers, persistent_workers=workers > 0)
        speed = len(ids) / median_seconds(lambda loader=loader: sum(1 for _ in loader))
        print(f"  {f'torch loader, {workers} workers':34}{speed:8,.0f} windows/s")
    peer.convert(source, work / "16k", ids)
    for name, resample in (("16 kHz WAVs", False), ("resampling", True)):
        windows = peer.Windows(source, work / "16k", ids, resample=resample)
        for workers in (0, 2):
            speed = peer.windows_per_second(windows, workers)
            label = f"lhotse, {name}, {workers} workers"
            print(f"  {label:34}{speed:8,.0f} windows/s  batches() is {ours / speed:.1f}x")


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
        print(f"  {name:34}{statistics.median(times) * 1e3:8.1f} ms")
    corpus = corpuskit.load(folder)
    last = corpus.utterances.iloc[-1]
    for name, call in {
        "select": lambda: corpus.select(speaker=last["speaker"]),
        "usable": lambda: corpus.usable(*STREAMS),
        "one utterance's three streams": lambda: [getattr(corpus[last.name], s) for s in STREAMS],
    }.items():
        print(f"  {name:34}{median_seconds(call, runs=21) * 1e3:8.1f} ms")
    settle(source)
    for name, *arguments in (
        ("--help",),
        ("check", source),
        ("ingest", source, "--out", folder),
        ("info", folder),
        ("verify", folder),
        ("report", folder, "--out", work / "report.html"),
    ):
        seconds = median_seconds(partial(run, COMMAND, name, *arguments), runs=3)
        print(f"  {f'corpuskit {name}' + ' (no change)' * (name == 'ingest'):34}{seconds:8.2f} s")


def exports(source: Path, work: Path) -> None:
    folder, out = corpuskit.ingest_folder(source, out=work / "corpus").corpus.path, work / "export"
    contenders = {
        "usual script, wav": (
            sys.executable,
            Path(__file__).with_name("usual_export.py"),
            source,
            out,
        )
    }
    others = ("csv", "parquet", "mview", "netcdf", "lhotse", "huggingface")
    for name in ("wav", *(others if work.name == "sample" else ())):
        contenders[name] = (COMMAND, "export", folder, "--format", name, "--out", out)
    for name, command in contenders.items():
        shutil.rmtree(out, ignore_errors=True)
        os.sync()
        print(f"  {name:34}{median_seconds(partial(run, *command), runs=1):8.2f} s")
    shutil.rmtree(out)


def main(data: str, work: str, *parts: str) -> None:
    sample, folder = Path(data, "stem-e2va").resolve(), Path(work).resolve()
    os.environ["CORPUSKIT_CACHE"] = str(folder / "cache")
    full_size.build(sample, folder / "source")
    for part in (ingest, batches, calls, exports):
        for size, source in (("sample", sample), ("full", folder / "source")):
            if part.__name__ in parts or not parts:
                print(f"{part.__name__}, {size}:", flush=True)
                (folder / size).mkdir(exist_ok=True)
                part(source, folder / size)


if __name__ == "__main__":
    main(*sys.argv[1:])
