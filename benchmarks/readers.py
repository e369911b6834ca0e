"""``read_ema``, ``read_tiers``, ``align`` and ``split``, small and large, beside the fastest peer.

Usage: python benchmarks/readers.py WORK [--only ema tiers align split] [--corpora FOLDER...]

The inputs are synthetic, and are made in WORK. Each peer gives what corpuskit gives (a labelled
Dataset, a DataFrame, the tables of each part), but checks nothing. growth.py makes a large corpus.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.signal
import soxr
import xarray as xr
from timing import ratio

import corpuskit
from corpuskit.demo.speech import Signal
from corpuskit.demo.writers import write_pos
from corpuskit.formats.textgrid import textgrid_text

Work = Callable[[], object]

SENSORS, CHANNELS, RATE = 7, 16, 250
clock = time.perf_counter


def compare(what: str, ours: Work, **peers: Work) -> None:
    """Medians of turns taken in a round: at least three, and more within a second."""
    contenders = {"": ours, **peers}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    begun = clock()
    while len(times[""]) < 3 or clock() - begun < 1:
        for name, work in contenders.items():
            start = clock()
            work()
            times[name].append(clock() - start)
    medians = {name: float(np.median(some)) for name, some in times.items()}
    best = min(peers, key=medians.__getitem__)
    ratio(what, best.replace("_", " "), medians[best], medians[""])


def dataset(values: np.ndarray) -> xr.Dataset:
    """What a script does with (frames, channels, columns) to get labelled, live sensors."""
    live = np.flatnonzero(np.nan_to_num(values[:, :, 0]).any(axis=0))
    values = values[:, live]
    variables = {
        "position": (("time", "sensor", "axis"), values[..., :3]),
        "angles": (("time", "sensor", "angle"), values[..., 3:5]),
        "residual": (("time", "sensor"), values[..., 5]),
    }
    coords = {"time": np.arange(len(values)) / RATE, "sensor": [f"ch{i + 1}" for i in live]}
    return xr.Dataset(variables, coords | {"axis": list("xyz"), "angle": ["phi", "theta"]})


def write_sweeps(folder: Path, frames: int) -> None:
    rng = np.random.default_rng(0)
    values = (rng.normal(0, 0.05, (frames, SENSORS, 6)).cumsum(axis=0) + 20).astype("f4")
    times = np.arange(frames) / RATE
    write_pos(folder / "ag501.pos", values)
    whole = np.zeros((frames, CHANNELS, 7), "<f4")
    whole[:, :SENSORS, :6] = values
    whole[:, :12].tofile(folder / "ag500.pos")
    np.savetxt(folder / "export.txt", whole.reshape(frames, -1), "%.2f", "\t")
    flat = values.reshape(frames, -1)
    scipy.io.savemat(folder / "stem.mat", {"a": flat.astype("f8")}, do_compression=True)
    sound = rng.normal(0, 0.1, (frames * 16_000 // RATE, 1)).astype("f4")
    elements = [("AUDIO", 16_000.0, sound), *((f"S{i}", 250.0, values[:, i]) for i in range(7))]
    struct = np.array(elements, [(name, object) for name in ("NAME", "SRATE", "SIGNAL")])
    scipy.io.savemat(folder / "mview.mat", {"a": struct}, do_compression=True)
    names = [f"s{i}_{name}" for i in range(7) for name in ("x", "y", "z", "phi", "theta", "rms")]
    header = f"NumFrames {frames}\nNumChannels 42\n"
    header += "".join(f"Channel_{i} {name}\n" for i, name in enumerate(names)) + "EST_Header_End"
    track = np.c_[times, np.ones(frames), flat]
    start = f"EST_File Track\nDataType binary\n{header}\n"
    (folder / "binary.ema").write_bytes(start.encode() + track.astype("<f4").tobytes())
    start = f"EST_File Track\nDataType ascii\n{header}"
    np.savetxt(folder / "ascii.ema", track, "%.4f", header=start, comments="")
    wave = np.full((frames, SENSORS, 9), 0.5)
    wave[..., 2:5] = values[..., :3]
    columns = "".join(f"\tSensor {i} Id\tStatus\tX\tY\tZ\tQ0\tQx\tQy\tQz" for i in range(1, 8))
    table = np.c_[times, np.ones((frames, 2)), wave.reshape(frames, -1)]
    np.savetxt(folder / "ndi.tsv", table, "%.6f", "\t", header=f"Time\tA\tB{columns}", comments="")


def ema(work: Path) -> None:
    for size, frames in (("4 s", 1000), ("5 min", 75_000)):
        folder = work / f"sweeps-{frames}"
        if not (folder / "ndi.tsv").exists():
            write_sweeps(folder, frames)
        for name, peers in ema_peers(frames).items():
            path = folder / name
            compare(
                f"read_ema, {name}, {size}",
                partial(corpuskit.read_ema, path),
                **{peer: lambda r=read, p=path: dataset(r(p)) for peer, read in peers.items()},
            )


def ema_peers(frames: int) -> dict[str, dict[str, Callable[[Path], np.ndarray]]]:
    def text(first: int, columns: slice, width: int, separator: str) -> dict[str, Callable]:
        def shaped(table: np.ndarray) -> np.ndarray:
            return table[:, columns].reshape(frames, -1, width)

        options = {"sep": separator, "header": None, "skiprows": first}
        return {
            "loadtxt": lambda path: shaped(np.loadtxt(path, skiprows=first)),
            "read_csv": lambda path: shaped(pd.read_csv(path, **options).to_numpy()),
        }

    def binary(path: Path, numbers: int) -> np.ndarray:
        start = path.stat().st_size - 4 * frames * numbers
        return np.fromfile(path, "<f4", offset=start).reshape(frames, -1)

    def mview(path: Path) -> np.ndarray:
        return np.stack([one["SIGNAL"] for one in scipy.io.loadmat(path)["a"][0, 1:]], 1)

    return {
        "ag501.pos": {"fromfile": lambda path: binary(path, 112).reshape(frames, -1, 7)},
        "ag500.pos": {"fromfile": lambda path: binary(path, 84).reshape(frames, -1, 7)},
        "export.txt": text(0, slice(None), 7, "\t"),
        "stem.mat": {"loadmat": lambda path: scipy.io.loadmat(path)["a"].reshape(frames, -1, 6)},
        "mview.mat": {"loadmat": mview},
        "binary.ema": {"fromfile": lambda path: binary(path, 44)[:, 2:].reshape(frames, -1, 6)},
        "ascii.ema": text(47, slice(2, None), 6, " "),
        "ndi.tsv": text(1, slice(3, None), 9, "\t"),
    }


def tiers(work: Path) -> None:
    import parselmouth
    import pympi
    from praatio import textgrid

    def table(rows: list[tuple]) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=["tier", "start", "stop", "label"])

    def by_praatio(path: Path) -> pd.DataFrame:
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False)
        return table([(tier.name, *entry) for tier in grid.tiers for entry in tier.entries])

    def by_praat(path: Path) -> pd.DataFrame:
        listed = parselmouth.praat.call(parselmouth.read(str(path)), "List", False, 6, True, False)
        cells = (line.split("\t") for line in listed.splitlines()[1:])
        return table([(tier, float(start), float(end), text) for start, tier, text, end in cells])

    def by_pympi(path: Path) -> pd.DataFrame:
        eaf = pympi.Eaf(str(path))
        spans = ((n, *one) for n in eaf.tiers for one in eaf.get_annotation_data_for_tier(n))
        return table([(name, start / 1000, stop / 1000, text) for name, start, stop, text in spans])

    for count in (50, 50_000):
        grid, elan, csv = (work / f"tiers-{count}.{end}" for end in ("TextGrid", "eaf", "csv"))
        if not csv.exists():
            spans = [(i * 0.07, (i + 1) * 0.07, "aeiouʃtkmnə"[i * 7 % 11]) for i in range(count)]
            grid.write_text(textgrid_text({"phone": spans}, count * 0.07), encoding="utf-8")
            document = pympi.Eaf()
            document.add_tier("phone")
            for i, (_, _, label) in enumerate(spans):
                document.add_annotation("phone", i * 70, i * 70 + 70, label)
            document.to_file(str(elan))
            table([("phone", *span) for span in spans]).to_csv(csv, index=False)
        for path, peers in (
            (grid, {"praatio": by_praatio, "Praat": by_praat}),
            (elan, {"pympi": by_pympi}),
            (csv, {"read_csv": pd.read_csv}),
        ):
            compare(
                f"read_tiers, {path.suffix[1:]}, {count:,} labels",
                partial(corpuskit.read_tiers, path),
                **{name: partial(read, path) for name, read in peers.items()},
            )


def align() -> None:
    def plain(mic: Signal, other: Signal) -> float:
        mic, other = soxr.resample(mic, 48_000, 16_000), soxr.resample(other, 44_100, 16_000)
        return (scipy.signal.correlate(other, mic, method="fft").argmax() - len(mic) + 1) / 16_000

    rng = np.random.default_rng(0)
    for mic_s, other_s in ((1, 2), (4, 5), (20, 21), (4, 600), (600, 601)):
        loudness = np.repeat(rng.random(5 * other_s, "f4") ** 3, 9600)
        room = rng.standard_normal(len(loudness), "f4") * loudness
        start = (other_s - mic_s) * 24_000
        mic, other = room[start : start + mic_s * 48_000], soxr.resample(room, 48_000, 44_100)
        assert abs(corpuskit.align(mic, 48_000, other, 44_100).offset - start / 48_000) < 1e-4
        compare(
            f"align, {mic_s} s in {other_s} s",
            partial(corpuskit.align, mic, 48_000, other, 44_100),
            soxr_and_correlate=partial(plain, mic, other),
        )


def split(corpora: list[Path]) -> None:
    from sklearn.model_selection import GroupKFold, StratifiedKFold

    def ours(corpus: corpuskit.Corpus, by: str) -> list[object]:
        folds = corpus.split(by, folds=5)
        return [part.utterances for f in folds for part in (f.train, f.validation, f.test)]

    def theirs(table: pd.DataFrame, by: str) -> list[object]:
        """A ninth part of what is left is the validation set."""
        maker = partial(StratifiedKFold if by == "random" else GroupKFold, shuffle=True)
        labels = pd.factorize(table["emotion" if by == "random" else by])[0]
        parts = []
        for rest, test in maker(5).split(labels, labels, None if by == "random" else labels):
            own = labels[rest]
            inner = maker(9 if by == "random" else min(9, np.count_nonzero(np.bincount(own))))
            train, validation = next(inner.split(own, own, None if by == "random" else own))
            parts += [table.iloc[rest[train]], table.iloc[rest[validation]], table.iloc[test]]
        return parts

    for corpus in map(corpuskit.load, corpora):
        for by in ("speaker", "text", "random"):
            compare(
                f"split by {by}, {len(corpus):,} utterances",
                partial(ours, corpus, by),
                scikit_learn=partial(theirs, corpus.utterances, by),
            )


def main() -> None:
    global clock
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", nargs="+", default=["ema", "tiers", "align", "split"])
    parser.add_argument("--corpora", nargs="+", type=Path, default=[], help="those to split")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    given = parser.parse_args()
    clock = time.process_time if given.cpu else clock
    (work := given.work / "readers").mkdir(parents=True, exist_ok=True)
    sections = {"ema": partial(ema, work), "tiers": partial(tiers, work), "align": align}
    sections["split"] = partial(split, given.corpora)
    for name in given.only:
        sections[name]()


if __name__ == "__main__":
    main()
