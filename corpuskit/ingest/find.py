"""Recognise a folder's layout, and put its files together into takes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from corpuskit.dataset.vocabulary import category_of, spelled
from corpuskit.errors import UsageError, listing
from corpuskit.ingest.checks.finding import Finding
from corpuskit.ingest.layout import OWN_FILE, Layout, built_in, load_layout
from corpuskit.ingest.metadata import apply_sheets
from corpuskit.ingest.patterns import Hit, Patterns
from corpuskit.ingest.take import Leftover, SourceFile, Take
from corpuskit.ingest.walk import storable, walk

_ANCHORS = ("audio", "ema")
_SURE_FIT = 50


@dataclass(frozen=True)
class Found:
    """What a source folder holds."""

    root: Path
    layout: Layout
    takes: list[Take]
    loose_egg: dict[str, list[SourceFile]]
    """EGG files that are still to be paired by their sound, by the folder of their takes."""
    leftovers: list[Leftover]


def find(source: str | PathLike[str], layout: str | PathLike[str] | None) -> Found:
    """Pair a folder's files by their names. No recording is opened."""
    root = Path(source).expanduser().resolve()
    files, leftovers = walk(root)
    own = files.pop(next((name for name in files if name.lower() == OWN_FILE), ""), None)
    given = layout or (own and own.path)
    chosen, patterns, hits = _best_fit(root, files, [given] if given else list(built_in()))
    fitted = {hit.path for hit in hits}
    leftovers += [
        Leftover(name, "its name fits no pattern of the layout.")
        for name in files
        if name not in fitted
    ]

    folders = {hit.folder for hit in hits if hit.kind in _ANCHORS}
    by_id: dict[str, list[Hit]] = defaultdict(list)
    loose_egg: dict[str, list[SourceFile]] = defaultdict(list)
    sheets = []
    for hit in hits:
        if hit.kind not in _ANCHORS:
            hit = replace(hit, folder=_owner(hit.folder, folders))
        if hit.kind == "sheet":
            sheets.append((hit.folder, files[hit.path]))
        elif hit.kind == "egg" and chosen.egg.pair == "sound":
            loose_egg[hit.folder].append(files[hit.path])
        elif hit.kind != "ignore":
            by_id[patterns.id(hit).casefold()].append(hit)
    takes = []
    for group in by_id.values():
        if all(hit.kind == "video" for hit in group):
            leftovers += [
                Leftover(hit.path, "no recording has its name or number.") for hit in group
            ]
        else:
            takes.append(_take(group, patterns, files, leftovers))
    takes.sort(key=lambda take: take.id)
    leftovers += apply_sheets(root, chosen, patterns, sheets, takes)
    for take in takes:
        _complete_labels(take.labels, chosen, storable(root.name))
    return Found(root, chosen, takes, loose_egg, leftovers)


def _best_fit(
    root: Path, files: dict[str, SourceFile], names: list[str | PathLike[str]]
) -> tuple[Layout, Patterns, list[Hit]]:
    candidates = [(one, Patterns(one, storable(root.name))) for one in map(load_layout, names)]
    # In a large folder, some of the files are enough to tell layouts apart.
    for sample in (list(files)[::7], files):
        counts = [
            sum(hit.kind in _named(one) for name in sample for hit in patterns.match(name))
            for one, patterns in candidates
        ]
        if max(counts) > (_SURE_FIT if sample is not files else 0):
            layout, patterns = candidates[counts.index(max(counts))]
            return layout, patterns, [hit for name in files for hit in patterns.match(name)]
    wanted = "".join(
        f"\n  {one.name}: {listing([*one.patterns('audio'), *one.patterns('ema')])}"
        for one, _ in candidates
    )
    amplitudes = any(name.lower().endswith(".amp") for name in files)
    raise UsageError(
        f"No recording in {root} fits a layout. It holds: {listing(files, 3)}.\n"
        f"Looked for:{wanted}\n"
        + "Its .amp files hold voltages: make .pos files with Carstens's CalcPos.\n" * amplitudes
        + "For other names, edit what `corpuskit layouts ag501` prints, and pass it as --layout."
    )


def _named(layout: Layout) -> tuple[str, ...]:
    """The streams whose files, by their names alone, make a take."""
    return (*_ANCHORS, "egg") if layout.egg.pair == "name" else _ANCHORS


def _owner(folder: str, folders: set[str]) -> str:
    """The nearest folder of takes at or above a file: EGG and video can lie in any subfolder."""
    parts = folder.split("/")
    above = ("/".join(parts[:depth]) for depth in range(len(parts), -1, -1))
    return next((one for one in above if one in folders), folder)


def _take(
    group: list[Hit], patterns: Patterns, files: dict[str, SourceFile], leftovers: list[Leftover]
) -> Take:
    """Choose one file a stream. Files of two folders that each hold the take are never mixed."""
    by_folder: dict[str, dict[str, Hit]] = defaultdict(dict)
    for hit in sorted(group, key=lambda hit: (hit.rank, hit.path)):
        by_folder[hit.folder].setdefault(hit.kind, hit)
    chosen: dict[str, Hit] = {}
    for folder in sorted(by_folder, key=lambda one: (-len(by_folder[one]), len(one), one)):
        if not chosen.keys() & by_folder[folder].keys():
            chosen |= by_folder[folder]
    used = [chosen[name] for name in (*_ANCHORS, "egg", "video") if name in chosen]
    labels: dict[str, str | None] = {**patterns.labels(used)}
    take = Take(
        str(labels.pop("id")), used[0].folder, labels, {hit.kind: files[hit.path] for hit in used}
    )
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


def _complete_labels(labels: dict[str, str | None], layout: Layout, source_name: str) -> None:
    for name in ("sex", "emotion", "category"):
        if value := labels.get(name):
            labels[name] = spelled(name, value)
    if (emotion := labels.get("emotion")) and not labels.get("category"):
        labels["category"] = layout.categories.get(emotion) or category_of(emotion)
    labels["sitting"] = labels.get("sitting") or labels.get("speaker") or source_name
