"""Recognise a folder's layout, and put its files together into takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from os import PathLike
from pathlib import Path

from corpuskit.dataset.vocabulary import category_of, spelled
from corpuskit.errors import UsageError, listing
from corpuskit.ingest.checks.finding import Finding
from corpuskit.ingest.collector import collector_paused
from corpuskit.ingest.corpora import apply_notes
from corpuskit.ingest.cutting import cut_takes
from corpuskit.ingest.layout import ANCHORS, OWN_FILE, Layout
from corpuskit.ingest.metadata import apply_sheets
from corpuskit.ingest.patterns import Hit, Patterns
from corpuskit.ingest.recognise import recognise
from corpuskit.ingest.take import Leftover, SourceFile, Take, under_folders, upward
from corpuskit.ingest.walk import storable, walk
from corpuskit.store.tables import STREAMS

_PREFERENCE = attrgetter("rank", "path")


@dataclass(frozen=True)
class Found:
    """What a source folder holds."""

    root: Path
    layout: Layout
    takes: list[Take]
    loose: dict[str, dict[str, list[SourceFile]]]
    """The "egg" and "video" files still to be paired by sound, by the folder of their takes."""
    leftovers: list[Leftover]
    sheets: list[str]
    """The metadata sheets that were read."""
    recognised: bool
    """Whether the layout was chosen for the user."""

    @property
    def root_name(self) -> str:
        return storable(str(self.root))


@collector_paused()
def find(root: Path, layout: str | PathLike[str] | None, earlier: Sequence[Layout] = ()) -> Found:
    """Pair a folder's files by their names. No recording is opened.

    The layout is the one given, else the folder's own, else an earlier or built-in one that fits.
    """
    files, leftovers = walk(root)
    own_layout = files.pop(next((name for name in files if name.lower() == OWN_FILE), ""), None)
    given = layout or (own_layout.path if own_layout else None)
    chosen, patterns, hits = recognise(root, files, given, earlier)
    fitted = {hit.path for hit in hits}
    leftovers += [
        Leftover(name, "its name fits no pattern of the layout.")
        for name in files
        if name not in fitted
    ]

    anchors = {hit.folder for hit in hits if hit.kind in ANCHORS}
    folders = {above for folder in anchors for above in upward(folder)}
    by_id: dict[str, list[Hit]] = defaultdict(list)
    apart: dict[str, list[Hit]] = defaultdict(list)
    named = chosen.id_fields
    for hit in hits:
        if hit.kind not in ANCHORS:
            hit = hit._replace(folder=_owner(hit.folder, folders))
        by_sound = hit.kind == "egg" and chosen.egg.pair == "sound"
        if hit.kind in (*STREAMS, "tiers", "cuts") and named <= hit.codes.keys() and not by_sound:
            by_id[patterns.id(hit).casefold()].append(hit)
        else:
            apart[hit.kind].append(hit)
    takes, cuts = [], {}
    for group in by_id.values():
        if any(hit.kind in (*ANCHORS, "egg") for hit in group):
            takes.append(take := _take(group, patterns, files, leftovers))
            if own := [hit for hit in group if hit.kind == "cuts"]:
                cuts[take.id] = files[min(own, key=lambda hit: hit.rank).path]
            continue
        apart["video"] += (hit for hit in group if hit.kind == "video")
        cause = "no recording has its name or number."
        leftovers += (Leftover(hit.path, cause) for hit in group if hit.kind != "video")
    under = under_folders(takes if apart["cuts"] else ())
    for hit in apart["cuts"]:  # One table for all the takes under its folder.
        for take in under[hit.folder]:
            cuts.setdefault(take.id, files[hit.path])
    takes = sorted(cut_takes(takes, cuts, chosen.cuts, leftovers), key=lambda take: take.id)
    sheets = [(hit.folder, files[hit.path]) for hit in apart["sheet"]]
    read = apply_sheets(root, chosen, patterns, sheets, takes, leftovers)
    if chosen.reader:
        notes = [files[hit.path] for hit in apart["notes"]]
        read += apply_notes(chosen.reader, notes, takes, leftovers)
    loose: dict[str, dict[str, list[SourceFile]]] = {"egg": {}, "video": {}}
    for stream, by_folder in loose.items():
        for hit in apart[stream]:
            by_folder.setdefault(hit.folder, []).append(files[hit.path])
    source_name = storable(root.name)
    for take in takes:
        _complete_labels(take.labels, chosen, source_name)
    leftovers += _unknown_sittings(chosen, {take.sitting for take in takes})
    return Found(root, chosen, takes, loose, leftovers, read, not given)


def _owner(folder: str, folders: set[str]) -> str:
    """The nearest folder with takes in or under it: EGG and video can lie in any subfolder."""
    return next((one for one in upward(folder) if one in folders), folder)


def _unknown_sittings(layout: Layout, sittings: set[str]) -> list[Leftover]:
    """A layout can serve folders that are ingested apart, so only a near miss is an error."""
    unknown = sorted(layout.ema.sittings.keys() - sittings)
    for name in unknown:
        alike = [one for one in sittings if f"_{name}_".lower() in f"_{one}_".lower()]
        if alike := sorted(set(alike) - layout.ema.sittings.keys()):
            raise UsageError(
                f"The layout has sensors for the sitting {name!r}. Did you mean {listing(alike)}?"
            )
    cause = f"no sitting here has that name, only {listing(sorted(sittings))}."
    return [Leftover(f"the layout's ema.sittings.{name}", cause) for name in unknown]


def _take(
    group: list[Hit], patterns: Patterns, files: dict[str, SourceFile], leftovers: list[Leftover]
) -> Take:
    """The take of the files that have one id. Those that it cannot use become leftovers."""
    group.sort(key=_PREFERENCE)
    tiers = [files[hit.path] for hit in group if hit.kind == "tiers"]
    group = [hit for hit in group if hit.kind in STREAMS]
    chosen = _chosen(group) if len(group) > 1 else {group[0].kind: group[0]}
    used = [chosen[name] for name in (*ANCHORS, "egg", "video") if name in chosen]
    labels: dict[str, str | None] = {**patterns.labels(used)}
    take = Take(
        str(labels.pop("id")), used[0].folder, labels, {hit.kind: files[hit.path] for hit in used}
    )
    take.tiers = tiers
    for hit in group:
        if (instead := chosen.get(hit.kind, used[0])) is hit:
            continue
        leftovers.append(
            Leftover(hit.path, f"{instead.path} has the same id, and is used instead.")
        )
        if hit.folder != instead.folder or hit.rank == instead.rank:
            message = f"{hit.path} has the same id as {instead.path}, and is not used."
            take.findings.append(Finding(hit.kind, "duplicate", "warning", message))
    return take


def _chosen(hits: list[Hit]) -> dict[str, Hit]:
    """One file a stream. Files of two folders that each hold the take are never mixed."""
    by_folder: dict[str, dict[str, Hit]] = defaultdict(dict)
    for hit in hits:
        by_folder[hit.folder].setdefault(hit.kind, hit)
    chosen: dict[str, Hit] = {}
    for folder in sorted(by_folder, key=lambda one: (-len(by_folder[one]), len(one), one)):
        if not chosen.keys() & by_folder[folder].keys():
            chosen |= by_folder[folder]
    return chosen


def _complete_labels(labels: dict[str, str | None], layout: Layout, source_name: str) -> None:
    for name in ("sex", "emotion", "category"):
        if value := labels.get(name):
            labels[name] = spelled(name, value)
    if (emotion := labels.get("emotion")) and not labels.get("category"):
        labels["category"] = layout.categories.get(emotion) or category_of(emotion)
    labels["sitting"] = labels.get("sitting") or labels.get("speaker") or source_name
