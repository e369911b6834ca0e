"""List the files under a source folder."""

from __future__ import annotations

import os
import unicodedata
from pathlib import Path

from corpuskit.errors import UsageError
from corpuskit.ingest.take import Leftover, SourceFile

MOST_FILES = 2_000_000

_LITTER = ("__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information")


def walk(root: Path) -> tuple[dict[str, SourceFile], list[Leftover]]:
    """Every file by its relative name, and what could not be listed.

    Links are followed, each folder once. Hidden files, system litter and corpora are passed over.
    """
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder." if root.exists() else f"{root} does not exist.")
    files: dict[str, SourceFile] = {}
    problems = []
    folders, seen = [(root, "")], set()
    for folder, prefix in folders:
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            problems.append(Leftover(prefix or ".", f"{str(error.strerror).lower()}.", True))
            continue
        if {"shards", "tables"} <= {entry.name for entry in entries}:
            continue
        for entry in entries:
            if (own := entry.name).startswith((".", "~$")) or own.lower() in _LITTER:
                continue
            name = prefix + storable(own)
            if entry.is_dir():
                folders.append((folder / own, name + "/"))
            elif not entry.is_file():
                problems.append(Leftover(name, "it is a broken link, or not a plain file.", True))
            elif name in files:
                problems.append(Leftover(name, "two files' names differ only in encoding.", True))
            else:
                stat = entry.stat()
                stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
                files[name] = SourceFile(name, entry.path, stat.st_size, stamp)
        if len(files) > MOST_FILES:
            raise UsageError(f"{root} holds over {MOST_FILES:,} files. Ingest its parts in turn.")
    return files, problems


def storable(name: str) -> str:
    """A file name as valid Unicode, composed as on Windows and Linux rather than as on macOS."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
