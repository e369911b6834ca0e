"""Ingest a tree of ESD's shape. Usage: many_files.py DATA WORK [FILES...]

The files are three-second pieces of RAVDESS, each with a few samples changed.
"""

import hashlib
import io
import os
import shutil
import sys
from pathlib import Path

import soundfile
from timing import cost, figure, ratio, settle

EMOTIONS = ("Neutral", "Angry", "Happy", "Sad", "Surprise")


def write_tree(data: Path, source: Path, files: int) -> None:
    paths = sorted((data / "ravdess").rglob("*.flac"))
    clips = [soundfile.read(path, 48_000, dtype="int16", always_2d=True)[0][:, 0] for path in paths]
    for i in range(files):
        speaker, number = f"{i // 1750 + 1:04}", i % 1750
        (folder := source / speaker / EMOTIONS[number // 350]).mkdir(parents=True, exist_ok=True)
        clip = clips[i % len(clips)]
        clip[:2] = divmod(i, 1000)
        soundfile.write(folder / f"{speaker}_{number + 1:06}.wav", clip, 16_000)
        with (source / speaker / f"{speaker}.txt").open("a") as texts:
            texts.write(f"{speaker}_{number + 1:06}\tSentence {number % 350}.\t{folder.name}\n")


def plain_loop(source: Path, out: Path) -> None:
    """Hash, decode and copy each file, and wait for the disk."""
    out.mkdir()
    for path in source.rglob("*.wav"):
        data = path.read_bytes()
        hashlib.sha256(data).hexdigest()
        soundfile.read(io.BytesIO(data), dtype="int16")
        with (out / path.name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def main(data: Path, work: Path, sizes: list[int]) -> None:
    for files in sizes:
        if not (source := work / f"esd-{files}").exists():
            write_tree(data, source, files)
        out = work / "out"
        contenders = {
            "plain loop": (sys.executable, __file__, "--loop", source, out),
            "corpuskit ingest": (sys.executable, "-m", "corpuskit", "ingest", source, "--out", out),
        }
        costs = []
        for command in contenders.values():
            shutil.rmtree(out, ignore_errors=True)
            settle(source)
            costs.append(cost(*command))
        shutil.rmtree(out)
        what, (theirs, ours) = f"corpuskit ingest, {files:,} files", costs
        ratio(what, "the plain loop", theirs.seconds, ours.seconds)
        figure(f"{what}: largest process", f"{ours.peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1] == "--loop":
        plain_loop(*map(Path, sys.argv[2:]))
    else:
        main(Path(sys.argv[1]), Path(sys.argv[2]), [*map(int, sys.argv[3:])] or [3500, 35_000])
