"""Export a corpus."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import compress, islice
from os import PathLike
from pathlib import Path

import pandas as pd

from corpuskit.dataset.corpus import Corpus, load
from corpuskit.dataset.splits import PARTS, Fold
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.export import huggingface, lhotse, mview, tidy, wav
from corpuskit.export.clip import SOUNDS, Clip, Options, clips_of
from corpuskit.export.target import check_target, distinct_names, file_name, put
from corpuskit.formats.table import csv_bytes
from corpuskit.parallel import run_jobs
from corpuskit.progress import progress

__all__ = ["FORMATS", "Exported", "export_corpus"]

_STREAMS = (*SOUNDS, "ema")
_CLIPS_PER_JOB = 25


@dataclass(frozen=True)
class _Format:
    streams: tuple[str, ...]
    """Those that it holds unless others are asked for."""
    suffixes: tuple[str, ...] = ()
    """Of each utterance's files, which its module's ``write`` takes. An .npy is only for EMA."""
    folder: str = ""
    spell: Callable[[str], str] = file_name
    many: int = 3000
    """So many utterances pay for starting processes. HDF5 lets only one thread work."""


FORMATS = {
    "wav": _Format(("audio", "egg"), (".wav", ".TextGrid")),
    "csv": _Format(("ema",)),
    "parquet": _Format(_STREAMS),
    "mview": _Format(_STREAMS, (".mat",), spell=mview.variable_name, many=500),
    "netcdf": _Format(_STREAMS, (".nc",), many=100),
    "lhotse": _Format(_STREAMS, (".wav", ".npy"), "data/"),
    "huggingface": _Format(("audio",), (".wav",), "train/"),
}


@dataclass(frozen=True)
class Exported:
    folder: Path
    streams: tuple[str, ...]
    files: int
    utterances: int
    left_out: list[str]
    """Ids that have none of the streams, or only excluded ones."""


def export_corpus(
    corpus: Corpus | str | PathLike[str],
    out: str | PathLike[str],
    *,
    format: str,
    streams: Sequence[str] | None = None,
    tracks: Sequence[str] = (),
    rate: int | None = None,
    fold: Fold | None = None,
    excluded: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write a corpus or a selection to a folder, in one of ``FORMATS``.

    ``tracks`` are further channels of a WAV, such as "tongue_tip.z". ``fold`` sorts a Hugging
    Face folder into its parts. Streams that screening ``excluded`` are left out unless asked for.
    """
    corpus, out = corpus if isinstance(corpus, Corpus) else load(corpus), Path(out).expanduser()
    if format not in FORMATS:
        raise UnknownNameError("format", format, FORMATS)
    if fold and format != "huggingface":
        raise UsageError(
            "Only the huggingface format is sorted by a split; splits.csv has them all."
        )
    kind, options = FORMATS[format], _options(corpus, format, streams, tracks, rate, excluded)
    allowed = _allowed(corpus, excluded)[list(options.streams)]
    held = {
        id: list(compress(options.streams, row))
        for id, row in zip(allowed.index, allowed.to_numpy().tolist(), strict=True)
    }
    folders = dict.fromkeys(held, kind.folder)
    if fold:
        folders = {id: f"{part}/" for part in PARTS for id in getattr(fold, part).utterances.index}
    ids = [id for id, some in held.items() if id in folders and (some or not kind.suffixes)]
    if not ids:
        raise UsageError(f"No utterance has a usable stream that {format} holds. See --excluded.")
    names, chosen = distinct_names(ids, kind.spell), corpus[ids]
    paths = {
        id: [folders[id] + names[id] + s for s in kind.suffixes if s != ".npy" or "ema" in held[id]]
        for id in ids
    }

    whole = _whole_files(chosen, format, options, paths)
    tables = [
        name
        for name in options.streams
        if not kind.suffixes and any(name in held[id] for id in ids)
    ]
    manifests = lhotse.MANIFESTS if format == "lhotse" else ()
    every = [*whole, *(f"{name}.{format}" for name in tables), *manifests]
    every += (path for some in paths.values() for path in some)
    check_target(out, every, overwrite=overwrite)

    with progress("Exporting", len(ids) * max(1, len(tables) + 2 * bool(manifests))) as advance:

        def clips() -> Iterator[Clip]:
            for clip in clips_of(chosen, names, held, options):
                yield clip
                advance(1)

        if kind.suffixes:
            _write_clips(clips(), format, out, paths)
        if manifests:
            lhotse.write_manifests(clips(), out)
        for name in tables:
            write = tidy.write_csv if format == "csv" else tidy.write_parquet
            write(clips(), name, out / f"{name}.{format}")
    for name, data in whole.items():
        put(out / name, data)
    return Exported(out, options.streams, len(every), len(ids), sorted(held.keys() - ids))


def _write_clips(
    clips: Iterator[Clip], format: str, out: Path, paths: dict[str, list[str]]
) -> None:
    """Resampling and writing leave the interpreter free, so threads will do for a small export."""
    jobs = ((clip, [out.absolute() / path for path in paths[clip.id]]) for clip in clips)
    few = len(paths) < FORMATS[format].many
    batches = iter(lambda: list(islice(jobs, 1 if few else _CLIPS_PER_JOB)), [])
    deque(run_jobs(partial(_write_batch, format), batches, threads=few), 0)


def _write_batch(format: str, jobs: list[tuple[Clip, list[Path]]]) -> None:
    module = import_module(f"{__package__}.{format}")
    for clip, paths in jobs:
        module.write(clip, *paths)


def _allowed(corpus: Corpus, excluded: bool) -> pd.DataFrame:
    """By id and stream, whether it goes into the export."""
    return corpus.status != "absent" if excluded else corpus.status == "usable"


def _options(
    corpus: Corpus,
    format: str,
    streams: Sequence[str] | None,
    tracks: Sequence[str],
    rate: int | None,
    excluded: bool,
) -> Options:
    asked = [streams] if isinstance(streams, str) else list(streams or FORMATS[format].streams)
    sounds_only = format in ("wav", "huggingface")
    for name in asked:
        if name not in (choices := SOUNDS if sounds_only else _STREAMS):
            hint = " EMA goes into a WAV by --track." * (format == "wav")
            raise UsageError(f"{format} holds {', '.join(choices)}, and not {name!r}.{hint}")
    if tracks and format != "wav":
        raise UsageError("Tracks are channels of the wav format. The others hold all the sensors.")
    if rate is not None and (format in ("csv", "parquet", "netcdf") or not 4000 <= rate <= 768_000):
        raise UsageError("A rate is from 4,000 to 768,000 Hz, and not for csv, parquet or netcdf.")
    sensors = list(dict.fromkeys(name for known in corpus.sittings["sensors"] for name in known))
    pairs = []
    for track in [tracks] if isinstance(tracks, str) else tracks:
        sensor, axes = (
            (track[:-2], track[-1]) if track[-2:] in (".x", ".y", ".z") else (track, "xyz")
        )
        if sensor not in sensors:
            raise UnknownNameError("sensor", sensor, sensors)
        pairs += [(sensor, axis) for axis in axes]
    allowed = _allowed(corpus, excluded)
    there = [
        name
        for name in _STREAMS
        if (name in asked or (pairs and name == "ema")) and allowed[name].any()
    ]
    if format == "lhotse" and not {"audio", "egg"} & set(there):
        raise UsageError("lhotse's manifests need audio or EGG.")
    return Options(tuple(there), tuple(pairs), rate)


def _whole_files(
    corpus: Corpus, format: str, options: Options, paths: dict[str, list[str]]
) -> dict[str, bytes]:
    """The labels and all else that people have added, so that nothing stays locked in."""
    utterances = corpus.utterances
    if format == "huggingface":
        files = pd.Series({id: some[0] for id, some in paths.items()}).str.partition("/")
        return {
            f"{folder}/{huggingface.METADATA}": huggingface.metadata(
                utterances.loc[rows.index], rows[2].tolist()
            )
            for folder, rows in files.groupby(0)
        }
    if all(paths.values()):
        utterances = utterances.assign(exported_as=[paths[id][0] for id in utterances.index])
    splits = [one.table.assign(split=name) for name, one in corpus.splits.items()]
    tables = {
        "utterances": utterances.join(corpus.status.add_suffix("_status")).reset_index(),
        "findings": corpus.findings,
        "tiers": corpus.tiers,
        "ratings": corpus.ratings,
        "splits": pd.concat(splits) if splits else pd.DataFrame(),
        "channels": wav.channels(options) if format == "wav" else pd.DataFrame(),
    }
    tables = {name: table for name, table in tables.items() if len(table)}
    if format == "parquet":
        return {f"{name}.parquet": table.to_parquet(index=False) for name, table in tables.items()}
    return {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
