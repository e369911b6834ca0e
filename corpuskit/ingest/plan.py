"""Decide which takes are new or changed, and divide them into jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from corpuskit.files import digest
from corpuskit.ingest.find import Found
from corpuskit.ingest.pairing import pair_by_sound
from corpuskit.ingest.take import Leftover, Take
from corpuskit.progress import progress
from corpuskit.store.shard import Stored

# Part of every signature: raise it when a check or the alignment changes, to screen again.
_REVISION = 1
_SHARD_BYTES = 40 << 20
_SHARD_TAKES = 1000


def pending_takes(
    found: Found, stored: Mapping[str, pd.DataFrame], damaged: Collection[str] = ()
) -> tuple[list[Take], list[Leftover]]:
    """The takes whose files, labels or layout differ from the corpus's, and unpaired EGG files.

    A take is also pending if one of its recordings is ``damaged`` in the corpus.
    """
    settings = digest(str(_REVISION), found.root_name, found.layout.model_dump_json())
    utterances = stored["utterances"]
    spelled = dict(
        zip(utterances["id"].str.casefold().tolist(), utterances["id"].tolist(), strict=True)
    )
    for take in found.takes:
        take.id = spelled.get(take.id.casefold(), take.id)
    known = utterances[utterances["id"].isin([take.id for take in found.takes])]
    harmed = stored["streams"].loc[stored["streams"]["recording"].isin(damaged), "utterance"]
    signatures = set(known.loc[~known["id"].isin(harmed), "signature"].tolist())
    leftovers = _pair_loose_egg(found, stored["streams"], settings, signatures)
    for take in found.takes:
        take.signature = _signature(take, settings)
    pending = [take for take in found.takes if take.signature not in signatures]
    _recall({take.id: take for take in pending}, stored)
    return pending, leftovers


def _signature(take: Take, settings: str) -> str:
    files = sorted((stream, file.name, file.stamp) for stream, file in take.files.items())
    notes = [finding.message for finding in take.findings]
    return digest(settings, repr((take.id, take.labels, files, notes)))


def _pair_loose_egg(
    found: Found, streams: pd.DataFrame, settings: str, signatures: set[str]
) -> list[Leftover]:
    """Pair by sound, except for takes whose earlier pairing still stands."""
    if not found.loose_egg:
        return []
    earlier = streams[streams["stream"] == "egg"].set_index("utterance")
    sources, aligned = earlier["source"].to_dict(), earlier["offset"].notna().to_dict()
    files = {file.name: file for folder in found.loose_egg.values() for file in folder}
    taken = set()
    for take in found.takes:
        file = files.get(sources.get(take.id, "")) if aligned.get(take.id) else None
        as_before = file and replace(take, files={**take.files, "egg": file})
        if file and as_before and _signature(as_before, settings) in signatures:
            take.files["egg"] = file
            taken.add(file.name)
    leftovers = []
    with progress("Pairing EGG files", sum("egg" not in t.files for t in found.takes)) as advance:
        # A sitting's own files first, then those that lie above several sittings.
        for folder in sorted(found.loose_egg, key=len, reverse=True):
            takes = [one for one in found.takes if one.is_under(folder) and "egg" not in one.files]
            leftovers += pair_by_sound(takes, found.loose_egg[folder], taken, found.layout, advance)
    return leftovers


def _recall(takes: dict[str, Take], stored: Mapping[str, pd.DataFrame]) -> None:
    """Tell each take what the corpus holds under its id."""
    streams = stored["streams"][stored["streams"]["utterance"].isin(list(takes))]
    recordings = stored["recordings"][stored["recordings"]["recording"].isin(streams["recording"])]
    places = {row["recording"]: Stored(**row) for row in recordings.to_dict("records")}
    for row in streams.astype(object).where(streams.notna(), None).to_dict("records"):
        takes[row["utterance"]].earlier[row["stream"]] = (row, places.get(row["recording"]))
    utterances = stored["utterances"].drop(columns=["duration", "signature"])
    for row in utterances[utterances["id"].isin(list(takes))].to_dict("records"):
        take = takes[row.pop("id")]
        if take.earlier.keys() - take.files.keys():
            # Only part of the take is here, and maybe not the part that its labels came from.
            take.labels = {
                name: value for name, value in row.items() if pd.notna(value)
            } | take.labels


def divide(takes: list[Take]) -> list[list[Take]]:
    """Groups of about a shard's size. Takes that share an EGG file stay together."""
    sharing: dict[str, list[Take]] = defaultdict(list)
    for take in takes:
        sharing[take.files["egg"].name if take.egg_window else take.id].append(take)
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
