"""Apply a run's saved model to sound files and corpora."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

import corpuskit
from corpuskit import Corpus
from corpuskit.errors import (
    CorpuskitError,
    CorpusNotFoundError,
    FileError,
    UsageError,
    counted,
    listing,
)
from corpuskit.ingest.loose import read_microphone, sound_files
from corpuskit.measures.tables import write_table
from corpuskit.progress import progress
from corpuskit_recipes.core.examples import RATE, Array, Examples
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.recipe import Recipe
from corpuskit_recipes.registry import recipe_type
from corpuskit_recipes.runs import applying, folder
from corpuskit_recipes.runs.configs import config_of
from corpuskit_recipes.runs.folder import Run, load_run
from corpuskit_recipes.runs.tables import check_target

Input = str | PathLike[str] | Corpus

_SHORTEST_S = 0.1
_FILES_AT_ONCE = 64


def predict(
    run: str | PathLike[str] | Run,
    inputs: Input | Sequence[Input],
    *,
    out: str | PathLike[str] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """By id, the likeliest ``emotion`` and ``p_<class>``, for files, folders of them and corpora.

    What is unreadable, silent or screened out gets an empty row and a warning.
    """
    run = load_run(run)
    if out is not None:
        check_target(Path(out), "id,emotion,p_")
    several = [inputs] if isinstance(inputs, str | PathLike | Corpus) else inputs
    sources = [(one.name if isinstance(one, Corpus) else str(one), _found(one)) for one in several]
    saved = folder.saved_model(run)
    config = config_of(run.record["recipe"], run.path / folder.CONFIG)
    hardware, faults = Hardware.of(device, config.precision), list[str]()
    recipe = recipe_type(run.record["recipe"])(config, run.record["classes"], hardware, saved)
    with _blaming(run):
        model = recipe.load(saved)
        tables = [
            _of_corpus(recipe, model, found, faults)
            if isinstance(found, Corpus)
            else _of_files(recipe, model, found, faults)
            for _, found in sources
        ]
    if not any(len(table.columns) for table in tables):
        raise UsageError("\n".join(faults[:20]) or "Name a file, a folder or a corpus.")
    for fault in faults:
        warnings.warn(fault, stacklevel=2)
    table = pd.concat(tables).set_axis(pd.Index(_ids(sources), name="id"))
    if out is not None:
        write_table(table.reset_index(), Path(out))
    return table


@contextmanager
def _blaming(run: Run) -> Iterator[None]:
    """A model that does not fit its config or its classes fails in whichever library meets it."""
    try:
        yield
    except CorpuskitError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, MemoryError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise FileError(run.path, f"it may be damaged, as its model fails: {cause}.") from error


def _found(given: Input) -> Corpus | dict[str, Path]:
    if isinstance(given, Corpus):
        return given
    if (path := Path(given)).exists() and not (path / "shards").is_dir():
        return sound_files(path)
    try:
        return corpuskit.load(given)
    except CorpusNotFoundError:
        raise UsageError(
            f"{given} is not a file, a folder or a corpus. "
            f"Stored corpora: {listing(corpuskit.corpora(), 12)}."
        ) from None


def _ids(sources: list[tuple[str, Corpus | dict[str, Path]]]) -> list[str]:
    """A file's is its bare name. Those that would be alike say where they are from."""
    pairs = []
    for name, found in sources:
        if isinstance(found, Corpus):
            pairs += [(id, f"{name}/{id}") for id in found.utterances.index]
        else:
            pairs += [(PurePosixPath(key).stem, path.as_posix()) for key, path in found.items()]
    counts = Counter(short for short, _ in pairs)
    return [short if counts[short] == 1 else long for short, long in pairs]


def _of_corpus(
    recipe: Recipe[Any, Any, Any], model: Any, corpus: Corpus, faults: list[str]
) -> pd.DataFrame:
    streams, ids = recipe.streams(recipe.config), corpus.utterances.index
    usable, table = corpus.usable(*streams), pd.DataFrame()
    if len(lacking := ids.difference(usable.utterances.index)):
        faults.append(
            f"{corpus.name}: no usable {' and '.join(streams)} in "
            f"{counted(len(lacking), 'utterance')} ({listing(lacking, 3)})."
        )
    if len(usable):
        examples, rows = Examples([usable]), np.arange(len(usable))
        outputs = applying.applied(recipe, model, examples, recipe.inputs(examples), rows)
        table = applying.as_table(outputs, recipe.classes, "emotion")
    return table.set_axis(usable.utterances.index).reindex(ids)


def _of_files(
    recipe: Recipe[Any, Any, Any], model: Any, files: dict[str, Path], faults: list[str]
) -> pd.DataFrame:
    if applying.only_sound(recipe) != "audio":
        raise UsageError(
            f"This model needs {' and '.join(recipe.streams(recipe.config))}. "
            "Ingest the recordings, and name the corpus."
        )
    tables = [pd.DataFrame()]
    with progress("Predicting", len(files)) as advance:
        for group in _groups(files, faults):
            first, *_ = sounds = list(group.values())
            if len(first) > applying.LONG_S * RATE:
                outputs = applying.windowed(recipe, model, first)
            else:
                outputs = applying.of_sounds(recipe, model, sounds)
            tables.append(applying.as_table(outputs, recipe.classes, "emotion").set_axis([*group]))
            advance(len(group))
    return pd.concat(tables).reindex(list(files))


def _groups(files: dict[str, Path], faults: list[str]) -> Iterator[dict[str, Array]]:
    """Short sounds some at a time, and each long one alone."""
    short: dict[str, Array] = {}
    for name, path in files.items():
        try:
            sound = read_microphone(path, RATE)
            if len(sound) < _SHORTEST_S * RATE:
                raise FileError(path, f"it is under {_SHORTEST_S} s long.")
            if not np.ptp(sound):
                raise FileError(path, "it is silent.")
        except FileError as error:
            faults.append(str(error))
            continue
        if len(sound) > applying.LONG_S * RATE:
            yield {name: sound}
            continue
        short[name] = sound
        if len(short) == _FILES_AT_ONCE:
            yield short
            short = {}
    if short:
        yield short
