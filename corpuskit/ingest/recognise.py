"""Choose the layout that fits a folder."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

from corpuskit.errors import UsageError, listing
from corpuskit.ingest.layout import ANCHORS, Layout, built_in, load_layout
from corpuskit.ingest.patterns import Hit, Patterns
from corpuskit.ingest.walk import storable

_SURE_FIT = 50


def recognise(
    root: Path, names: Collection[str], given: str | PathLike[str] | None, earlier: Sequence[Layout]
) -> tuple[Layout, Patterns, list[Hit]]:
    """The given layout; else the best of the earlier ones; else the best built-in one."""
    rounds = [[load_layout(given)]] if given else [earlier, [*map(load_layout, built_in())]]
    for layouts in filter(None, rounds):
        candidates = [(one, Patterns(one, storable(root.name))) for one in layouts]
        # In a large folder, some of the files are enough to tell layouts apart.
        for sample, enough in ((list(names)[::7], _SURE_FIT), (names, 1)):
            counts = [_fitting(*candidate, sample) for candidate in candidates]
            if max(counts) >= enough:
                layout, patterns = candidates[counts.index(max(counts))]
                return layout, patterns, [hit for name in names for hit in patterns.match(name)]
    wanted = "".join(
        f"  {one.name}: {listing([*one.patterns('audio'), *one.patterns('ema')])}\n"
        for layouts in rounds
        for one in layouts
    )
    if any(name.lower().endswith(".amp") for name in names):
        wanted += "Its .amp files hold voltages: make .pos files with Carstens's CalcPos.\n"
    raise UsageError(
        f"No recording in {root} fits a layout. It holds: {listing(names, 3)}.\n"
        f"Looked for:\n{wanted}"
        "For other names, edit what `corpuskit layouts ag501` prints, and pass it as --layout."
    )


def _fitting(layout: Layout, patterns: Patterns, names: Collection[str]) -> int:
    """How many of the files make a take by their names alone."""
    kinds = (*ANCHORS, "egg") if layout.egg.pair == "name" else ANCHORS
    return sum(hit.kind in kinds for name in names for hit in patterns.match(name))
