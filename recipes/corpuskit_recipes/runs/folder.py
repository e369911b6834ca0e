"""A run's folder: what it holds, and who may write to it."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import filelock

from corpuskit.errors import FileError, UsageError, counted
from corpuskit.files import replacing
from corpuskit.report.folder import refuse_theirs
from corpuskit_recipes.runs.records import Metrics, Record, checked, read_json

FORMAT_VERSION = 1

RECORD, CONFIG, METRICS, MODEL, WORK = "run.json", "config.toml", "metrics.json", "model", "work"
SPLIT, PREDICTIONS, HISTORY, REPORT = "split.csv", "predictions.csv", "history.csv", "report.html"

# metrics.json marks a run as finished, so it is written last and deleted first.
_OURS = (METRICS, WORK, MODEL, REPORT, PREDICTIONS, HISTORY, SPLIT, CONFIG)
_LOCK = ".lock"


@dataclass(frozen=True, repr=False)
class Run:
    """A finished run. Get one from ``train`` or ``load_run``."""

    path: Path

    @cached_property
    def record(self) -> dict[str, Any]:
        """run.json: the recipe, the classes, the corpora with their hashes, and the split."""
        record = read_json(self.path / RECORD)
        if record.get("format") != "corpuskit-run":
            raise FileError(self.path / RECORD, "it is not a corpuskit run's.")
        if record.get("version") != FORMAT_VERSION:
            raise FileError(self.path, "it is in a newer format. Install a newer corpuskit.")
        return checked(record, Record, self.path / RECORD)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """metrics.json. ``ua`` and ``wa``, from 0 to 1, are over all test predictions."""
        return checked(read_json(self.path / METRICS), Metrics, self.path / METRICS)

    @property
    def report(self) -> Path:
        return self.path / REPORT

    @property
    def summary(self) -> str:
        """The scores in words, with what would make them mislead."""
        metrics = self.metrics
        ends = metrics["interval"] and metrics["interval"]["ua"]
        interval = " (95% interval {:.1%} to {:.1%})".format(*ends) if ends else ""
        tested = counted(metrics["n"], "test utterance")
        lines = [f"UA {metrics['ua']:.1%}{interval}, WA {metrics['wa']:.1%}, on {tested}."]
        if metrics["shares_speakers"] is not False:
            verb = "are" if metrics["shares_speakers"] else "may be"
            lines += [f"Speakers {verb} SHARED between training and test, which flatters scores."]
        if any(one["synthetic"] for one in self.record["corpora"]):
            lines += ["The data is SYNTHETIC, so this says nothing about real speech."]
        return "\n".join(lines)

    def __repr__(self) -> str:
        try:
            return f"Run of {self.record['recipe']} in {self.path}\n{self.summary}"
        except (FileError, OSError):
            return f"Run in {self.path}, unfinished or damaged"


def load_run(path: str | PathLike[str] | Run) -> Run:
    """Open the folder of a finished run."""
    run = path if isinstance(path, Run) else Run(Path(path))
    if not (run.path / RECORD).is_file():
        raise UsageError(f"{run.path} is not a run: name a folder that `corpuskit train` wrote.")
    if run.record and not (run.path / METRICS).is_file():
        raise UsageError(
            f"{run.path} has not finished. Its train command goes on where it stopped."
        )
    return run


def saved_model(run: Run) -> Path:
    """Its model's folder. A pipe or a device in place of a file would be read for ever."""
    for path in (run.path / CONFIG, *(run.path / MODEL).glob("*"), *(run.path / MODEL).glob("*/*")):
        if not (path.is_file() or path.is_dir()):
            raise FileError(path, "it is missing, or not an ordinary file.")
    return (run.path / MODEL).resolve()


def refuse_links(out: Path, paths: Iterable[Path]) -> None:
    """What is written under ``out`` must land there, whoever made the folder."""
    for path in paths:
        moved = path.is_symlink() or path.resolve() != out.resolve() / path.relative_to(out)
        if moved or (path.exists() and not (path.is_file() or path.is_dir())):
            raise FileError(path, "it is a link or a special file, so nothing is written there.")


def holds(out: Path, identity: str, *, overwrite: bool) -> bool:
    """Whether it has this very run, finished or not. Anything else in the way is an error."""
    refuse_links(out, [out / _LOCK])
    if not (out / RECORD).is_file():
        refuse_theirs(out, _OURS, "run")
        return False
    if Run(out).record["identity"] != identity and not overwrite:
        raise UsageError(
            f"{out} holds a run with another config, corpus or split. "
            "Choose another folder with --out, or add --overwrite."
        )
    if not overwrite:
        refuse_links(out, [out / WORK, *(out / WORK).glob("*"), *(out / WORK).glob("*/*")])
    return not overwrite


@contextmanager
def claimed(out: Path, record: Mapping[str, Any], *, overwrite: bool) -> Iterator[None]:
    """Keep other trainings out of the folder, and clear it unless it holds the same run."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UsageError(f"Another process is training into {out}.") from None
    with lock:
        if not holds(out, record["identity"], overwrite=overwrite):
            for name in _OURS:
                remove(out / name)
        write_json(out / RECORD, {"format": "corpuskit-run", "version": FORMAT_VERSION, **record})
        yield


def remove(path: Path) -> None:
    """A link is removed, and not what it leads to."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    write_bytes(path, json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n")
