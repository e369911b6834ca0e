"""Where corpora and their caches are kept."""

from __future__ import annotations

import os
import re
from os import PathLike
from pathlib import Path

import platformdirs

from corpuskit.errors import CorpusNotFoundError, UsageError, listing
from corpuskit.store.manifest import has_manifest

__all__ = [
    "cache_home",
    "corpus_name",
    "find_corpus",
    "home",
    "inside_corpus",
    "named_folder",
    "stored_corpora",
]

_NAME = re.compile(r"[^\W_][\w .+-]{0,99}")


def home() -> Path:
    """The folder of named corpora: ``CORPUSKIT_HOME``, or else the user's data folder."""
    folder = os.environ.get("CORPUSKIT_HOME") or platformdirs.user_data_dir("corpuskit", False)
    return Path(folder).expanduser().absolute()


def cache_home() -> Path:
    """The folder of derived data: ``CORPUSKIT_CACHE``, or else the user's cache folder."""
    folder = os.environ.get("CORPUSKIT_CACHE") or platformdirs.user_cache_dir("corpuskit", False)
    return Path(folder).expanduser().absolute()


def named_folder(name: str) -> Path:
    """Where the corpus of that name is, or will be."""
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot be a corpus's name: use letters, digits, spaces and . _ + -. "
            "To choose a folder, use --out."
        )
    return home() / name


def corpus_name(text: str) -> str:
    """A folder's name, made fit to be a corpus's."""
    return re.sub(r"[^\w .+-]+", "-", text).strip(" .+-_")[:100] or "corpus"


def inside_corpus(path: Path) -> bool:
    """Whether a path is a corpus's folder, or lies under one."""
    return any(map(has_manifest, (path.resolve(), *path.resolve().parents)))


def stored_corpora() -> list[Path]:
    """The folders of all named corpora."""
    return sorted(folder for folder in home().glob("*") if has_manifest(folder))


def find_corpus(corpus: str | PathLike[str]) -> Path:
    """A folder that has a manifest, else a name under the home folder."""
    given = os.fspath(corpus)
    places = [Path(given).expanduser().absolute()]
    if _NAME.fullmatch(given):
        places.append(named_folder(given))
    for place in places:
        if has_manifest(place):
            return place.resolve()
    if any((place / "shards").is_dir() for place in places):
        raise CorpusNotFoundError(f"The first ingest into {given} did not finish. Run it again.")
    source = given if places[0].is_dir() else "SOURCE"
    target = f"--name {given}" if len(places) > 1 else "--out DIR"
    raise CorpusNotFoundError(
        f"There is no corpus {given!r}. Looked in {' and '.join(map(str, places))}.\n"
        f"Stored corpora: {listing((folder.name for folder in stored_corpora()), 12)}.\n"
        f"To make it from a folder of recordings: corpuskit ingest {source} {target}"
    )
