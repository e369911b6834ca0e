"""Ingest a folder, or only check it."""

from __future__ import annotations

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from os import PathLike
from pathlib import Path

import pandas as pd

from corpuskit.dataset.corpus import FINDING_COLUMNS, Corpus
from corpuskit.dataset.preparation import preparations_of
from corpuskit.errors import UsageError
from corpuskit.ingest import sources
from corpuskit.ingest.find import Found, find
from corpuskit.ingest.merge import TABLES, Tables, Waiting, merge
from corpuskit.ingest.plan import divide, pending_takes
from corpuskit.ingest.renames import carried_over, find_renames, renumbered
from corpuskit.ingest.repair import damaged_shards, recordings_in, retire
from corpuskit.ingest.results import Checked, Ingested
from corpuskit.ingest.screen import Job, Target, screen
from corpuskit.ingest.take import Leftover, Screened, Take
from corpuskit.ingest.withdrawn import withhold
from corpuskit.keys import within
from corpuskit.parallel import in_threads, run_jobs
from corpuskit.progress import progress
from corpuskit.store.location import named_folder
from corpuskit.store.tables import frame
from corpuskit.store.writer import Writer, writing

__all__ = ["check_folder", "ingest_folder"]

_COMMIT_EVERY_S = 5.0
_JOBS_WORTH_PROCESSES = 6


def check_folder(
    source: str | PathLike[str],
    *,
    layout: str | PathLike[str] | None = None,
    workers: int | None = None,
) -> Checked:
    """Pair, align and screen a folder's recordings as ``ingest_folder`` does, and store nothing."""
    found = find(Path(source).expanduser().resolve(), layout)
    empty = {name: frame(name) for name in TABLES}
    takes, problems = pending_takes(found, empty)
    waiting = Waiting()
    for part in _screen(found, takes, workers):
        waiting.add(part)
        problems += part.unreadable
    tables = merge(empty, waiting.taken())
    return Checked(
        found.layout.name,
        tables["utterances"].drop(columns="signature").set_index("id"),
        tables["findings"][FINDING_COLUMNS],
        _leftovers(found, problems).drop(columns="root"),
    )


def ingest_folder(
    source: str | PathLike[str],
    *,
    layout: str | PathLike[str] | None = None,
    name: str | None = None,
    out: str | PathLike[str] | None = None,
    replace: bool = False,
    repair: bool = False,
    workers: int | None = None,
) -> Ingested:
    """Add what is new or changed in a folder to a corpus, which is made if need be.

    ``layout`` is a built-in name or a TOML file; without it, the corpus's earlier layout is used,
    or the folder is recognised. The corpus is the folder ``out``, or is called ``name``, or else
    after the layout. ``replace`` goes ahead where recordings or labels of another folder, or of a
    lost sheet, would be replaced. ``repair`` also stores again what damaged shards held.
    """
    found, folder = _find(Path(source).expanduser().resolve(), layout, name, out)
    with writing(folder.resolve()) as writer:
        if writer.manifest.utterances and writer.manifest.synthetic != found.layout.synthetic:
            raise UsageError(
                f"{folder} cannot hold both synthetic and real recordings. Choose another name."
            )
        found, withheld = withhold(writer, found)
        before = dict(
            zip(TABLES, in_threads(writer.table, TABLES, threads=3, ahead=8), strict=True)
        )
        shards = damaged_shards(writer) if repair else set()
        damaged = frozenset(recordings_in(before, shards))
        takes, problems = pending_takes(found, before, damaged)
        if not replace:
            sources.refuse_namesakes(before, found, takes)
            sources.refuse_lost_sheet(writer.table("sources"), found)
        long = before["recordings"].query("frames > 60 * rate")["recording"]
        prepared = preparations_of(writer.table("preparations"))
        target = Target(writer.folder, writer.scratch, damaged, frozenset(long), prepared, withheld)
        parts = _screen(found, takes, workers, target)
        after = _store(writer, found, before, parts, problems)
        if renames := find_renames(after["streams"], found):
            after = merge(after, Waiting().taken(), renames)
        if shards:
            after["recordings"] = retire(writer, after, shards)
        earlier, leftovers = writer.table("leftovers"), _leftovers(found, problems)
        elsewhere = earlier[earlier["root"] != found.root_name]
        after["leftovers"] = pd.concat([elsewhere, withheld.unnamed(leftovers)])
        touched = [*(take.id for take in takes), *renames]
        moves = renames | renumbered(before["streams"], after["streams"], touched)
        _commit(writer, found, after | carried_over(writer, after, moves), finished=True)
        corpus = Corpus(writer.folder, writer.manifest)
    ids = [take.id for take in takes if take.earlier]
    old, new = _contents(before, ids), _contents(after, ids)
    added = len(after["utterances"]) - len(before["utterances"])
    changed = sum(new[id] != old[id] for id in ids)
    unchanged = len(found.takes) - len(takes) + len(ids) - changed
    counts = (max(added, 0), changed, len(renames), unchanged)
    return Ingested(corpus, found.layout.name, *counts, leftovers.drop(columns="root"))


def _find(
    root: Path,
    layout: str | PathLike[str] | None,
    name: str | None,
    out: str | PathLike[str] | None,
) -> tuple[Found, Path]:
    """What the source holds, and the corpus's folder."""
    if name and out:
        raise UsageError("Give the corpus a name or a folder, not both.")
    if folder := Path(out).expanduser() if out else name and named_folder(name):
        return find(root, layout, [] if layout else sources.earlier_layouts(folder, root)), folder
    found = find(root, layout)
    folder = named_folder(found.layout.name)
    earlier = sources.earlier_layouts(folder, root) if found.recognised else []
    return (found if earlier in ([], [found.layout]) else find(root, layout, earlier)), folder


def _store(
    writer: Writer,
    found: Found,
    tables: Tables,
    parts: Generator[Screened, None, None],
    problems: list[Leftover],
) -> Tables:
    """Take in the workers' results, committing every few seconds so that a rerun redoes little."""
    waiting, due = Waiting(), time.monotonic() + _COMMIT_EVERY_S
    with closing(parts):
        for part in parts:
            for shard in {row["shard"] for row in part.rows["recordings"]}:
                writer.accept_shard(shard)
            waiting.add(part)
            problems += part.unreadable
            if (started := time.monotonic()) > due and waiting.utterances:
                tables = merge(tables, waiting.taken())
                _commit(writer, found, tables, finished=False)
                # A commit rewrites the tables, so a large corpus commits less often.
                due = time.monotonic() + max(_COMMIT_EVERY_S, 50 * (time.monotonic() - started))
    tables = merge(tables, waiting.taken()) if waiting.utterances else dict(tables)
    if tables["utterances"].empty:
        unread = [one for one in found.leftovers if one.unreadable] + problems
        causes = "".join(f"\n  {one.source}: {one.cause}" for one in unread[:10])
        raise UsageError(f"No recording in {found.root} could be read.{causes}")
    return tables


def _commit(writer: Writer, found: Found, tables: Tables, *, finished: bool) -> None:
    root = found.root_name
    others = [one for one in writer.manifest.unfinished if one != root and Path(one).is_dir()]
    writer.commit(
        tables | {"sources": sources.with_source(writer.table("sources"), found)},
        utterances=len(tables["utterances"]),
        synthetic=found.layout.synthetic,
        unfinished=others if finished else [*others, root],
    )


def _screen(
    found: Found, takes: list[Take], workers: int | None, target: Target | None = None
) -> Generator[Screened, None, None]:
    jobs = [Job(found.root_name, found.layout, group, target) for group in divide(takes)]
    if workers is None and len(jobs) < _JOBS_WORTH_PROCESSES:
        workers = 1
    with (
        progress("Screening", len(takes)) as advance,
        closing(run_jobs(screen, jobs, workers=workers, needs=Job.paths)) as results,
    ):
        for job, result in zip(jobs, results, strict=True):
            advance(len(job.takes))
            yield result


def _leftovers(found: Found, more: list[Leftover]) -> pd.DataFrame:
    ordered = sorted({*found.leftovers, *more}, key=lambda one: (not one.unreadable, one.source))
    return frame("leftovers", ({"root": found.root_name, **asdict(one)} for one in ordered))


def _contents(tables: Tables, ids: list[str]) -> dict[str, set[object]]:
    """By id, the recordings and labels whose change makes an utterance "changed"."""
    utterances = tables["utterances"].drop(columns="signature").set_index("id")
    rows = utterances[within(utterances.index, ids)].to_dict("index")
    contents: dict[str, set[object]] = {
        id: {pair for pair in row.items() if pair[1] == pair[1]} for id, row in rows.items()
    }
    streams = tables["streams"][within(tables["streams"]["utterance"], ids)]
    for id, recording in zip(
        streams["utterance"].tolist(), streams["recording"].tolist(), strict=True
    ):
        contents[id].add(recording)
    return contents
