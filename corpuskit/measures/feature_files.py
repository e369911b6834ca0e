"""Feature sets as files: a table with the utterances' metadata, or an archive of frames."""

from __future__ import annotations

import runpy
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from corpuskit.dataset.corpus import Corpus
from corpuskit.errors import FileError, UsageError
from corpuskit.files import replacing
from corpuskit.measures.feature_sets import SETS
from corpuskit.measures.features import Frames, features
from corpuskit.measures.tables import check_table_target, write_table


def write_features(
    corpus: Corpus, name: str, out: Path, *, overwrite: bool = False, **options: Any
) -> pd.DataFrame | Frames:
    """``name`` is a set's, or ``FILE.py:FUNCTION``. The options are those of ``features``."""
    archive = out.suffix.lower() == ".npz"
    if name in SETS:
        _check_kind(name, SETS[name].framed, out)
    if not archive:
        check_table_target(out, overwrite=overwrite)
    elif out.is_dir() or (out.exists() and not overwrite):
        raise UsageError(f"{out} exists. Choose another name, or add --overwrite.")
    result = features(corpus, _function(name) if ".py:" in name else name, **options)
    _check_kind(name, isinstance(result, Frames), out)
    if isinstance(result, Frames):
        _write_frames(result, out)
        return result
    stream = options.get("stream") or (SETS[name].streams[0] if name in SETS else "audio")
    table = result.assign(feature_set=name, stream=stream)
    about = corpus.utterances.rename(columns={one: f"utterance_{one}" for one in table})
    write_table(about.join(table).reset_index(), out)
    return result


def _check_kind(name: str, framed: bool, out: Path) -> None:
    if framed != (out.suffix.lower() == ".npz"):
        kind = "frames, for a .npz" if framed else "a table, for a .csv or .parquet"
        raise UsageError(f"{out}: {name} gives {kind} file.")


def _function(name: str) -> Callable[..., Any]:
    file, _, function = name.rpartition(":")
    if not Path(file).is_file():
        raise FileError(file, "there is no such file.")
    found: Callable[..., Any] | None = runpy.run_path(file).get(function)
    if not callable(found):
        raise FileError(file, f"it has no function {function!r}.")
    return found


def _write_frames(frames: Frames, out: Path) -> None:
    """What ``np.savez`` writes, which cannot take every id as a keyword."""
    out.parent.mkdir(parents=True, exist_ok=True)
    about = {"_columns": np.array(frames.columns), "_rate": np.array(frames.rate or np.nan)}
    with replacing(out, durable=False) as file, zipfile.ZipFile(file, "w") as archive:
        for name, values in {**about, **frames}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)
