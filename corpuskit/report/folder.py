"""Write a report's folder, over nothing but an earlier one."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from corpuskit.errors import UsageError, listing
from corpuskit.files import replacing

__all__ = ["ReportFolder", "refuse_theirs"]


def refuse_theirs(folder: Path, names: Iterable[str], work: str) -> None:
    """Stop before some ``work`` would replace files of these names, or a file of the folder's."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"Cannot write to {folder}: it is a file, not a folder.")
    if theirs := [name for name in names if (folder / name).exists()]:
        raise UsageError(
            f"{folder} has files of yours that the {work} would replace ({listing(theirs)}). "
            "Choose another folder with --out."
        )


@dataclass(frozen=True)
class ReportFolder:
    """A folder in which one command may replace the files that it wrote before, and no others."""

    path: Path
    command: str
    record: str
    """The JSON file that has the settings, and lists the files that are ours to replace."""
    names: Collection[str]
    """Every other file that the command can write. A name may have a ``*``."""
    inputs: Collection[Path] = ()
    """Never replaced, even if an earlier run wrote them."""

    def check(self, names: Iterable[str] | None = None) -> set[str]:
        """The files of an earlier run. Anything else that would be replaced is an error.

        Call it without ``names`` before long work.
        """
        earlier = self._earlier()
        wanted = dict.fromkeys([*(self.names if names is None else names), self.record])
        refuse_theirs(self.path, (one for one in wanted if one not in earlier), "report")
        return earlier

    def write(self, files: Mapping[str, bytes], about: Mapping[str, Any]) -> None:
        """Write the files, and remove those of an earlier run that this one does not make."""
        names = {*files, self.record}
        earlier = self.check(files)

        def put(name: str, data: bytes) -> None:
            with replacing(self.path / name) as file:
                file.write(data)

        def put_record(listed: set[str]) -> None:
            record = {"written_by": self.command, **about, "files": sorted(listed)}
            put(self.record, json.dumps(record, indent=1, default=list).encode())

        try:
            self.path.mkdir(parents=True, exist_ok=True)
            # First, so that a run that is cut short leaves only files that the next may replace.
            put_record(names | earlier)
            for name, data in files.items():
                put(name, data)
            if stale := earlier - names:
                for name in stale:
                    (self.path / name).unlink(missing_ok=True)
                put_record(names)
        except OSError as error:
            cause = str(error.strerror).lower()
            raise UsageError(f"Cannot write to {self.path}: {cause}.") from error

    def _earlier(self) -> set[str]:
        try:
            record = json.loads((self.path / self.record).read_bytes())
            listed = {name for name in record["files"] if Path(name).name == name}
            if record["written_by"] != self.command:
                return set()
        except (OSError, ValueError, KeyError, TypeError):
            return set()
        inputs = {path.resolve() for path in self.inputs}
        return {
            name
            for name in listed
            if any(fnmatchcase(name, known) for known in (*self.names, self.record))
            and (self.path / name).resolve() not in inputs
        }
