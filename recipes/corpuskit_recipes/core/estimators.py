"""scikit-learn's estimators on disk, through skops.

skops builds any of scikit-learn's estimators, with whatever attributes a file gives them, and
compiled code trusts those attributes. So a file may name only the types that its recipe saves.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from corpuskit.errors import FileError
from corpuskit.files import replacing

_FILE = "model.skops"
_MOST_BYTES = 8 << 30
_MOST_SCHEMA_BYTES = 256 << 20
_PLAIN = ("builtins", "numpy")
"""Packages whose types are left to skops' own list."""
_LOADERS = (
    *("JsonNode", "TypeNode", "ListNode", "TupleNode", "DictNode"),
    *("NdArrayNode", "DTypeNode", "RandomStateNode", "ObjectNode", "TreeNode"),
)


def write_estimators(folder: Path, estimators: Any) -> None:
    import skops.io

    with replacing(folder / _FILE) as file:
        skops.io.dump(estimators, file, compression=ZIP_DEFLATED, compresslevel=1)


def read_estimators(folder: Path, types: Collection[str]) -> Any:
    """``types`` are the names of scikit-learn's classes that it may hold."""
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    try:
        trusted = _vetted(folder / _FILE, types)
        try:
            with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
                return skops.io.load(folder / _FILE, trusted=trusted)
        except InconsistentVersionWarning as other:
            warnings.warn(
                f"{folder / _FILE} is from scikit-learn {other.original_sklearn_version}, and this "
                f"is {other.current_sklearn_version}. If it fails, install that version, or train "
                "it again.",
                stacklevel=2,
            )
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return skops.io.load(folder / _FILE, trusted=trusted)
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FileError(folder / _FILE, f"it is damaged, or not ours. {cause}") from error


def _vetted(path: Path, types: Collection[str]) -> list[str]:
    """The full names of the types in a file, from its schema alone."""
    trusted = {"numpy.dtype"}

    def vet(node: dict[str, Any]) -> None:
        if "__loader__" in node:
            name = f"{node['__module__']}.{node['__class__']}"
            package = name.partition(".")[0]
            expected = package == "sklearn" and node["__class__"] in types
            if node["__loader__"] not in _LOADERS or not (expected or package in _PLAIN):
                raise ValueError(f"It names {name}.")
            trusted.update([name] * expected)

    with ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > _MOST_BYTES or archive.getinfo("schema.json").file_size > _MOST_SCHEMA_BYTES:
            raise ValueError(f"It would unpack to {unpacked / 2**30:.1f} GiB.")
        json.loads(archive.read("schema.json"), object_hook=vet)
    return sorted(trusted)
