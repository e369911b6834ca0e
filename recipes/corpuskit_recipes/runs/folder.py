"""A run's folder: what it holds, and who may write to it."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import filelock

from corpuskit.errors import FileError, UsageError, listing
from corpuskit.files import replacing

FORMAT_VERSION = 1

RECORD, CONFIG, METRICS, MODEL, WORK = "run.json", "config.toml", "metrics.json", "model", "work"
SPLIT, PREDICTIONS, HISTORY, REPORT = "split.csv", "predictions.csv", "history.csv", "report.html"

# metrics.json marks a run as finished, so it is written last and deleted first.
_OURS = (METRICS, WORK, MODEL, REPORT, PREDICTIONS, HISTORY, SPLIT, CONFIG)
_LOCK = ".lock"
_RECORD_TYPES = {"recipe": str, "classes": list, "corpora": list, "identity": str}


@dataclass(frozen=True)
class Run:
    """A finished run. Get one from ``train`` or ``load_run``."""

    path: Path

    @cached_property
    def record(self) -> dict[str, Any]:
        """run.json: the recipe, the classes, the corpora with their hashes, and the split."""
        record = _json(self.path / RECORD)
        if record.get("format") != "corpuskit-run":
            raise FileError(self.path / RECORD, "it is not a corpuskit run's.")
        if record.get("version") != FORMAT_VERSION:
            raise FileError(self.path, "it is in a newer format. Install a newer corpuskit.")
        for key, kind in _RECORD_TYPES.items():
            if not isinstance(record.get(key), kind):
                raise FileError(self.path / RECORD, f"it is damaged: it lacks {key}.")
        return record

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """metrics.json. ``ua`` and ``wa``, from 0 to 1, are over all test predictions."""
        return _json(self.path / METRICS)

    @property
    def report(self) -> Path:
        return self.path / REPORT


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


def holds(out: Path, identity: str, *, overwrite: bool) -> bool:
    """Whether it has this very run, finished or not. Anything else in the way is an error."""
    if not (out / RECORD).is_file():
        if out.is_file():
            raise UsageError(f"{out} is a file. Name a folder with --out.")
        if theirs := [name for name in _OURS if (out / name).exists()]:
            raise UsageError(
                f"{out} has files of yours that the run would replace ({listing(theirs)}). "
                "Choose another folder with --out."
            )
        return False
    if Run(out).record["identity"] != identity and not overwrite:
        raise UsageError(
            f"{out} holds a run with another config, corpus or split. "
            "Choose another folder with --out, or add --overwrite."
        )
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
            write_json(
                out / RECORD, {"format": "corpuskit-run", "version": FORMAT_VERSION, **record}
            )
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


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise FileError(path, f"it is damaged: {error}.") from error
