"""Remove a speaker who has withdrawn consent."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.corpus import Corpus
from corpuskit.errors import UnknownNameError, UsageError, counted, listing
from corpuskit.keys import within
from corpuskit.store.caches import caches
from corpuskit.store.tables import frame
from corpuskit.store.withdrawals import Silences, mark, silence_finding
from corpuskit.upkeep import rows, spare
from corpuskit.upkeep.history import earlier_takes
from corpuskit.upkeep.limits import beyond_reach
from corpuskit.upkeep.reclaim import opened, sweep
from corpuskit.upkeep.shards import rewrite, slack_of, total
from corpuskit.upkeep.shared import Overlap, plan_silences
from corpuskit.upkeep.spare import Freed, Spare

__all__ = ["Overlap", "Removed", "readmit_speaker", "remove_speaker"]


@dataclass(frozen=True, repr=False)
class Removed:
    """What ``remove_speaker`` did, or after a dry run would do."""

    speaker: str
    rows: dict[str, int]
    """How many went from each table."""
    freed: tuple[Freed, ...]
    shared: int
    """Recordings that other speakers' utterances still use, with the rest silenced."""
    overlaps: tuple[Overlap, ...]
    source_files: tuple[Path, ...]
    """Those that the speaker's utterances came from, videos too. They are not touched."""
    beyond_reach: tuple[str, ...]
    """A sentence for each thing that is left to the user."""
    dry_run: bool

    def __repr__(self) -> str:
        utterances = counted(self.rows.get("utterances", 0), "utterance")
        title = "This would remove" if self.dry_run else "Removed"
        lines = [f"{title} the speaker {self.speaker}: {utterances}.", *spare.account(self.freed)]
        kinds = Counter[str]()
        for name, count in self.rows.items():
            kinds["labels" if ":" in name else name] += count
        if kinds:
            lines.append(f"Rows: {', '.join(f'{name} {n:,}' for name, n in kinds.items())}.")
        if self.shared:
            lines.append(
                f"In {counted(self.shared, 'recording')} shared with other speakers, only their "
                "utterances stay, and the rest is silenced."
            )
        return "\n".join([*lines, "", "Left to you:", *(f"  {one}" for one in self.beyond_reach)])


def remove_speaker(
    corpus: Corpus | str | PathLike[str],
    speaker: str,
    *,
    overlaps: Literal["silence", "keep"] | None = None,
    dry_run: bool = False,
) -> Removed:
    """Delete a speaker's samples and rows for good, and keep later ingests from bringing them back.

    The corpus's whole cache goes too, and all that ``reclaim`` would delete. Where another
    speaker's utterance has samples in common with theirs, ``overlaps`` must say whether to
    "silence" those or "keep" them. If it is interrupted, run it again.
    """
    if overlaps not in (None, "silence", "keep"):
        raise UnknownNameError("way with overlaps", overlaps, ["silence", "keep"])
    with opened(corpus, dry_run=dry_run) as (catalog, writer, remains):
        folder, manifest, speaker = catalog.folder, catalog.manifest, str(speaker)
        old = spare.old_tables(folder, manifest)
        earlier = earlier_takes(catalog, old.paths)
        _check_known(catalog, speaker, earlier)
        theirs = rows.theirs_in(catalog, speaker, earlier)
        tables = rows.without(catalog, theirs, earlier)
        kept = tables["recordings"]
        shared = kept[within(kept["recording"], theirs.recordings)]
        silences, common = plan_silences(
            catalog, theirs.ids, shared, in_overlaps=overlaps == "silence"
        )
        if common and not overlaps:
            raise _undecided(speaker, common)
        slack = slack_of(folder, manifest, catalog.table("recordings"), kept)
        shards = {*slack, *shared["shard"].tolist()}
        cache = Spare("cache files", list(caches(manifest.id)))
        what = "recordings, with all that retakes replaced"
        freed = (total(what, slack), old.measured(), remains, cache.measured())
        counts = {name: len(catalog.table(name)) - len(table) for name, table in tables.items()}
        files = _source_files(catalog, theirs)
        kept_overlaps = common if overlaps == "keep" else []
        left = beyond_reach(catalog, speaker, tables, files, shards, len(shared), kept_overlaps)
        result = Removed(
            speaker,
            {name: count for name, count in counts.items() if count > 0},
            tuple(one for one in freed if one.count),
            len(shared),
            tuple(common),
            tuple(files),
            tuple(left),
            dry_run,
        )
        if not writer:
            return result
        # First, so that as little as can be outlasts a kill after the commit.
        cache.delete()
        if theirs.recordings or result.rows:
            tables["recordings"] = rewrite(writer, kept, shards, silences)
            tables["withdrawals"] = _withdrawals(catalog, theirs, silences)
            if overlaps == "silence":
                tables["findings"] = _with_silenced(tables["findings"], common)
            roots = set(tables["sources"]["root"].tolist())
            unfinished = [root for root in manifest.unfinished if root in roots]
            writer.commit(tables, utterances=len(tables["utterances"]), unfinished=unfinished)
        elif len(earlier) > len(catalog.table("earlier_takes")):
            writer.commit({"earlier_takes": earlier})
        sweep(writer, [Spare(cache.what, list(caches(manifest.id)))])
    return result


def readmit_speaker(corpus: Corpus | str | PathLike[str], speaker: str) -> None:
    """Let the next ingest store a removed speaker again. What people had added does not return."""
    with opened(corpus, dry_run=False) as (catalog, writer, _):
        assert writer is not None
        table = catalog.table("withdrawals")
        own = table["speaker"] == mark(catalog.manifest.id, str(speaker))
        if not own.any():
            raise UsageError(f"No speaker {speaker!r} was removed from {catalog.folder}.")
        if (own & (table["stop"] > table["start"])).any():
            raise UsageError(
                f"{speaker} was silenced in recordings that other speakers still use. To have "
                "those whole again, ingest into a new corpus."
            )
        writer.commit({"withdrawals": table[~own]})


def _check_known(catalog: Catalog, speaker: str, earlier: pd.DataFrame) -> None:
    """One who was removed already is known, so that a rerun can finish."""
    speakers = catalog.table("utterances")["speaker"].dropna().unique().tolist()
    removed = catalog.table("withdrawals")["speaker"] == mark(catalog.manifest.id, speaker)
    if speaker not in speakers and not (earlier["speaker"] == speaker).any() and not removed.any():
        raise UnknownNameError("speaker", speaker, sorted(speakers))


def _undecided(speaker: str, overlaps: list[Overlap]) -> UsageError:
    where = listing(f"{one.utterance} ({one.stream}, {one.seconds:.2f} s)" for one in overlaps)
    return UsageError(
        f"{speaker} has samples in common with other speakers' utterances: {where}. Pass "
        "--overlaps silence, which zeroes those samples and excludes the streams, or "
        f"--overlaps keep, which leaves {speaker} in them. Nothing was deleted."
    )


def _source_files(catalog: Catalog, theirs: rows.Theirs) -> list[Path]:
    """A video may have been relinked since it was ingested."""
    videos, streams = catalog.table("videos"), theirs.streams
    sounds = streams.loc[streams["stream"] != "video", ["root", "source"]].drop_duplicates()
    paths = videos.loc[within(videos["recording"], theirs.recordings), "path"].tolist()
    return sorted({*(Path(*row) for row in sounds.to_numpy().tolist()), *map(Path, paths)})


def _withdrawals(catalog: Catalog, theirs: rows.Theirs, silences: Silences) -> pd.DataFrame:
    id, date = catalog.manifest.id, datetime.now(UTC).isoformat(timespec="seconds")

    def entries() -> Iterator[dict[str, object]]:
        for hash in sorted(theirs.recordings - silences.keys()) or [theirs.speaker]:
            yield {"mark": mark(id, hash)}
        for hash, spans in silences.items():
            for span in spans or [range(0)]:
                yield {"recording": hash, "start": span.start, "stop": span.stop}

    about = {"speaker": mark(id, theirs.speaker), "date": date, "start": 0, "stop": 0}
    new = frame("withdrawals", (about | entry for entry in entries()))
    return pd.concat([catalog.table("withdrawals"), new])


def _with_silenced(findings: pd.DataFrame, overlaps: list[Overlap]) -> pd.DataFrame:
    new = (
        silence_finding(one.stream, one.seconds)
        | {"utterance": one.utterance, "comparative": False}
        for one in overlaps
    )
    both = pd.concat([findings, frame("findings", new)])
    return both.sort_values("utterance", kind="stable")
