"""scikit-learn's estimators on disk, through skops, which builds only the types that it trusts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

from corpuskit.errors import FileError
from corpuskit.files import replacing

_FILE = "model.skops"


def write_estimators(folder: Path, estimators: Any) -> None:
    import skops.io

    with replacing(folder / _FILE) as file:
        skops.io.dump(estimators, file, compression=ZIP_DEFLATED, compresslevel=1)


def read_estimators(folder: Path, trusted: Sequence[str] = ()) -> Any:
    import skops.io

    try:
        return skops.io.load(folder / _FILE, trusted=list(trusted))
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FileError(folder / _FILE, f"it is damaged, or not ours. {cause}") from error
