"""The manifest: the one file that says which tables and shards make up a corpus."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from corpuskit.errors import CorpusNotFoundError, StoreError
from corpuskit.files import digest

FILE = "manifest.json"
FORMAT_VERSION = 1

_HASH = re.compile(r"[0-9a-f]{32}")
_MOST_BYTES = 64 << 20
_MOST_UTTERANCES = 30_000_000


@dataclass(frozen=True)
class Manifest:
    """One committed state of a corpus. Tables and shards are named after their own hashes."""

    id: str
    """Stays the same as the corpus changes or moves, and names its cache."""
    utterances: int = 0
    synthetic: bool = False
    unfinished: list[str] = field(default_factory=list)
    """Source folders whose ingest was interrupted."""
    tables: dict[str, str] = field(default_factory=dict)
    shards: dict[str, int] = field(default_factory=dict)
    """Size in bytes, by hash."""

    def is_sound(self) -> bool:
        """A stranger's JSON can hold anything."""
        fields = (self.utterances, self.synthetic, self.unfinished, self.tables, self.shards)
        return (
            tuple(map(type, fields)) == (int, bool, list, dict, dict)
            and all(isinstance(root, str) for root in self.unfinished)
            and all(type(n) is int and 0 <= n < 1 << 50 for n in self.shards.values())
            and 0 <= self.utterances <= _MOST_UTTERANCES
        )

    def encode(self) -> bytes:
        body = {"format": "corpuskit", "version": FORMAT_VERSION, **asdict(self)}
        checksum = digest(json.dumps(body, sort_keys=True))
        return json.dumps({**body, "checksum": checksum}, indent=1, sort_keys=True).encode() + b"\n"


def table_path(folder: Path, hash: str) -> Path:
    return folder / "tables" / f"{_checked(folder, hash)}.parquet"


def shard_path(folder: Path, hash: str) -> Path:
    return folder / "shards" / f"{_checked(folder, hash)}.h5"


def is_hash(text: object) -> bool:
    return isinstance(text, str) and bool(_HASH.fullmatch(text))


def _checked(folder: Path, hash: str) -> str:
    """A corpus can come from a stranger, whose "hash" must not lead out of the folder."""
    if not is_hash(hash):
        raise StoreError(f"{folder} is damaged: {hash!r} is not a hash.")
    return hash


def has_manifest(folder: Path) -> bool:
    return (folder / FILE).is_file()


def read_manifest(folder: Path) -> Manifest:
    """Read the current manifest, and check it against its own checksum."""
    path = folder / FILE
    if not has_manifest(folder):
        raise CorpusNotFoundError(f"{path} is gone. The corpus has been moved or deleted.")
    try:
        with path.open("rb") as file:
            body = json.loads(file.read(_MOST_BYTES))
        if not isinstance(body, dict) or body.get("format") != "corpuskit":
            raise ValueError("it is not a corpuskit manifest")
        if body.pop("checksum") != digest(json.dumps(body, sort_keys=True)):
            raise ValueError("its checksum is wrong")
        del body["format"]
        if (version := body.pop("version")) > FORMAT_VERSION:
            raise StoreError(
                f"{folder} is in format version {version}, and this corpuskit reads up to "
                f"{FORMAT_VERSION}. Install a newer corpuskit."
            )
        manifest = Manifest(**body)
        if not manifest.is_sound():
            raise ValueError("a field has a value that it cannot have")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise StoreError(f"{path} is damaged: {error}. Restore it from a copy.") from error
    _checked(folder, manifest.id)
    return manifest
