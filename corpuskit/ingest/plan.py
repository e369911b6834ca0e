"""Decide which takes are new or changed, and divide them into jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from corpuskit.files import digest
from corpuskit.ingest.find import Found
from corpuskit.ingest.pairing import pair_egg, pair_video
from corpuskit.ingest.take import Leftover, SourceFile, Take, under_folders
from corpuskit.keys import within
from corpuskit.progress import progress
from corpuskit.store.shard import Stored

# Part of every signature: raise it when a check or the alignment changes, to screen again.
_REVISION = 2
_SHARD_BYTES = 40 << 20
_SHARD_TAKES = 1000


def pending_takes(
    found: Found, stored: Mapping[str, pd.DataFrame], damaged: Collection[str] = ()
) -> tuple[list[Take], list[Leftover]]:
    """The takes whose files, labels or layout differ from the corpus's, and unpaired files.

    A take is also pending if one of its recordings is ``damaged`` in the corpus.
    """
    settings = digest(str(_REVISION), found.root_name, found.layout.model_dump_json())
    utterances, streams = stored["utterances"], stored["streams"]
    folded = [take.id.casefold() for take in found.takes]
    ids = utterances["id"]
    # Arrow lowers letters quickly, but only in ASCII is that the same as folding their case.
    known = utterances.loc[
        within(ids.str.lower(), folded) | ~ids.str.isascii(), ["id", "signature"]
    ]
    spelled = {id.casefold(): id for id in known["id"].tolist()}
    for take, id in zip(found.takes, folded, strict=True):
        take.id = spelled.get(id, take.id)
    harmed = streams.loc[within(streams["recording"], damaged), "utterance"]
    signatures = set(known.loc[~within(known["id"], harmed), "signature"].tolist())
    leftovers = _pair_loose(found, stored, settings, signatures)
    for take in found.takes:
        take.signature = _signature(take, settings)
    pending = [take for take in found.takes if take.signature not in signatures]
    _recall({take.id: take for take in pending}, stored)
    return pending, leftovers


def _signature(take: Take, settings: str) -> str:
    files = sorted((stream, file.name, file.stamp) for stream, file in take.files.items())
    notes = [finding.message for finding in take.findings]
    tiers = [(file.name, file.stamp) for file in take.tiers]
    return digest(
        settings, repr((take.id, take.labels, files, notes, take.cut, tiers, take.ratings))
    )


def _pair_loose(
    found: Found, stored: Mapping[str, pd.DataFrame], settings: str, signatures: set[str]
) -> list[Leftover]:
    """Pair by sound, except for takes whose earlier pairing still stands."""
    loose = {"egg": found.loose["egg"], "video": _videos_to_search(found)}
    files = {file.name: file for one in loose.values() for some in one.values() for file in some}
    if not files:
        return []
    streams, durations = stored["streams"], stored["utterances"].set_index("id")["duration"]
    earlier = streams[streams["offset"].notna() & within(streams["source"], files)]
    paired: dict[str, dict[str, SourceFile]] = defaultdict(dict)
    stretches = {}
    for row in earlier[earlier["stream"].isin(list(loose))].itertuples():
        paired[row.utterance][row.stream] = files[row.source]
        stretches[row.utterance, row.stream] = row.offset, row.offset + durations[row.utterance]
    for take in found.takes:
        as_before = replace(take, files=paired[take.id] | take.files)
        if _signature(as_before, settings) in signatures:
            take.files = as_before.files
    leftovers = []
    for stream, pair, title in (("egg", pair_egg, "EGG files"), ("video", pair_video, "videos")):
        taken: dict[str, list[tuple[float, float]]] = {}
        for take in (take for take in found.takes if stream in take.files):
            stretch = stretches.get((take.id, stream), (0.0, 0.0))
            taken.setdefault(take.files[stream].name, []).append(stretch)
        lacking = [take for take in found.takes if stream not in take.files and loose[stream]]
        under = under_folders(lacking)
        with progress(f"Pairing {title}", len(lacking)) as advance:
            # A sitting's own files first, then those that lie above several sittings.
            for folder in sorted(loose[stream], key=len, reverse=True):
                takes = [one for one in under[folder] if stream not in one.files]
                leftovers += pair(takes, loose[stream][folder], taken, found.layout, advance)
    return leftovers


def _videos_to_search(found: Found) -> dict[str, list[SourceFile]]:
    """A camera's C0001.MP4 is paired with sweep 1 by its number, but may hold all the sweeps."""
    videos = {folder: list(files) for folder, files in found.loose["video"].items()}
    by_folder: dict[str, list[Take]] = defaultdict(list)
    for take in found.takes:
        by_folder[take.folder].append(take)
    for folder, takes in by_folder.items():
        named = [take for take in takes if "video" in take.files]
        if named and 2 * len(named) <= len(takes):
            videos.setdefault(folder, []).extend(dict.fromkeys(t.files["video"] for t in named))
    return videos


def _recall(takes: dict[str, Take], stored: Mapping[str, pd.DataFrame]) -> None:
    """Tell each take what the corpus holds under its id."""
    streams = stored["streams"][within(stored["streams"]["utterance"], takes)]
    recordings = stored["recordings"]
    recordings = recordings[within(recordings["recording"], streams["recording"])]
    places = {row["recording"]: Stored(**row) for row in recordings.to_dict("records")}
    for row in streams.astype(object).where(streams.notna(), None).to_dict("records"):
        takes[row["utterance"]].earlier[row["stream"]] = (row, places.get(row["recording"]))
    utterances = stored["utterances"].drop(columns=["duration", "signature"])
    for row in utterances[within(utterances["id"], takes)].to_dict("records"):
        take = takes[row.pop("id")]
        if take.earlier.keys() - take.files.keys():
            # Only part of the take is here, and maybe not the part that its labels came from.
            take.labels = {
                name: value for name, value in row.items() if pd.notna(value)
            } | take.labels


def divide(takes: list[Take]) -> list[list[Take]]:
    """Groups of about a shard's size. Takes that share a file stay together."""
    sharing: dict[str, list[Take]] = defaultdict(list)
    for take in takes:
        shared = take.files["egg"] if take.egg_window and not take.cut else None
        sharing[(shared or next(iter(take.files.values()))).name].append(take)
    groups: list[list[Take]] = []
    size = _SHARD_BYTES
    for together in sharing.values():
        if size >= _SHARD_BYTES or len(groups[-1]) >= _SHARD_TAKES:
            groups.append([])
            size = 0
        groups[-1] += together
        files = {file for take in together for name, file in take.files.items() if name != "video"}
        size += sum(file.size for file in files)
    return groups
