"""Hours-long recordings, put together from RAVDESS. Usage: long_takes.py DATA WORK [PART...]

The device's copy of the sound has an echo, noise and a clock of its own. Its second channel stands
in for an EGG: the speech below 300 Hz.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy
import soundfile
import soxr
from timing import Cost, cost, figure

import corpuskit
from corpuskit.demo.writers import write_pos

RATE, OFFSET, DRIFT = 16_000, 12.345, 50e-6
INGEST = (sys.executable, "-m", "corpuskit", "ingest")


def clips(data: Path, seconds: float) -> Iterator[tuple[float, np.ndarray]]:
    """Each clip with its start. They all say one of two sentences. Past 89 minutes they repeat,
    reversed."""
    at, paths = 0, sorted((data / "ravdess").rglob("*.flac"))
    for i, path in enumerate(paths * 2):
        clip = soundfile.read(path, dtype="float32", always_2d=True)[0][
            :: -1 if i >= len(paths) else 1, 0
        ]
        if at >= seconds * RATE:
            return
        yield at / RATE, 0.5 * clip / np.abs(clip).max()
        at += len(clip)


def write_both(data: Path, seconds: float, mic: Path | None, device: Path) -> None:
    rng, low = np.random.default_rng(0), scipy.signal.butter(4, 300, fs=RATE)
    clock = soxr.ResampleStream(RATE, 44_100 * (1 + DRIFT), 2)
    plain = soxr.ResampleStream(RATE, 48_000, 1)
    with (
        soundfile.SoundFile(device, "w", 44_100, 2) as other,
        soundfile.SoundFile(mic or device.with_name(".unused.wav"), "w", 48_000, 1) as own,
    ):
        other.write(clock.resample_chunk(np.zeros((round(OFFSET * RATE), 2), np.float32)))
        for _, clip in clips(data, seconds):
            room = clip + 0.4 * np.roll(clip, 110) + rng.normal(0, 0.003, len(clip))
            both = np.c_[room, scipy.signal.filtfilt(*low, clip)].astype(np.float32)
            other.write(clock.resample_chunk(both))
            if mic:
                own.write(plain.resample_chunk(clip))


def timed(source: Path) -> tuple[corpuskit.Corpus, Cost]:
    shutil.rmtree(out := source.with_suffix(".corpus"), ignore_errors=True)
    spent = cost(*INGEST, source, "--out", out)
    return corpuskit.load(out), spent


def error_ms(utt: corpuskit.Utterance, start: float) -> float:
    """The larger of those at its two ends."""
    ends, found = np.array([0, utt.duration]), utt.alignment
    return (
        1e3
        * np.abs(
            ends * (1 + found.drift) + found.offset - (start + ends + OFFSET) * (1 + DRIFT)
        ).max()
    )


def sweeps(data: Path, work: Path) -> None:
    """100 clips of an hour in a random order, and 20 that are not in it."""
    (source := work / "sweeps/wav").mkdir(parents=True, exist_ok=True)
    write_both(data, 3600, None, source.with_name("device.wav"))
    everything, rng = list(clips(data, 4000)), np.random.default_rng(0)
    inside = [one for one in everything if one[0] < 3590]
    chosen = [inside[i] for i in rng.permutation(len(inside))[:100]] + everything[-20:]
    for number, (_, clip) in enumerate(chosen, 1):
        soundfile.write(source / f"{number:04}.wav", soxr.resample(clip, RATE, 48_000), 48_000)
    corpus, spent = timed(source.parent)
    found = [
        error_ms(u, start)
        for u, (start, _) in zip(corpus[:100], chosen, strict=False)
        if u.alignment.ok
    ]
    wrong = sum(utt.alignment.ok for utt in corpus[100:])
    figure(
        "Sweeps in an hour's device file",
        f"{len(found)} of 100 found, worst {max(found):.3f} ms; {wrong} of 20 absent ones; {spent}",
    )


def takes(data: Path, work: Path) -> None:
    for hours in (0.25, 1, 2):
        (source := work / "take").mkdir(exist_ok=True)
        write_both(data, 3600 * hours, source / "take_mic.wav", source / "take_egg.wav")
        frames = np.arange(
            round(soundfile.info(source / "take_mic.wav").duration * 250), dtype="f4"
        )
        write_pos(
            source / "take.pos", 1 + np.sin(frames / 20)[:, None, None] * np.ones((7, 6), "f4")
        )
        layout = (
            '[files]\naudio = "{id}_mic"\negg = "{id}_egg"\nema = "{id}.pos"\ncuts = "{id}_cuts"\n'
        )
        (source / "corpuskit.toml").write_text(layout)
        (source / "take_cuts.csv").unlink(missing_ok=True)
        corpus, spent = timed(source)
        figure(f"{hours} h, whole", f"off by {error_ms(corpus[0], 0):.4f} ms; {spent}")
        starts = np.array([start for start, _ in clips(data, 3600 * hours)])
        pd.DataFrame({"start": starts[:-1], "end": starts[1:]}).to_csv(
            source / "take_cuts.csv", index=False
        )
        corpus, spent = timed(source)
        begins = corpus.catalog.streams.query("stream == 'audio'").set_index("utterance")["offset"]
        worst = max(error_ms(utt, begins[utt.id]) for utt in corpus)
        figure(f"{hours} h, cut into {len(corpus):,}", f"off by {worst:.4f} ms; {spent}")


if __name__ == "__main__":
    for part in (sweeps, takes):
        if part.__name__ in sys.argv[3:] or not sys.argv[3:]:
            with TemporaryDirectory(dir=sys.argv[2]) as scratch:
                part(Path(sys.argv[1]), Path(scratch))
