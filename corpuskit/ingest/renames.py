"""Follow utterances whose files were renamed, so that no recording stays under two ids."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import pandas as pd

from corpuskit.ingest.find import Found
from corpuskit.ingest.merge import Tables
from corpuskit.keys import within
from corpuskit.store.tables import LABEL_PREFIX, identities
from corpuskit.store.writer import Writer


def find_renames(streams: pd.DataFrame, found: Found) -> dict[str, str]:
    """New ids by old ones. An old id goes only if a new one holds all of its recordings.

    If that one is another part of them, the take was cut anew: the old id then maps to itself,
    and goes without an heir.
    """
    here = within(streams["utterance"], (take.id for take in found.takes))
    if here.all():
        return {}
    # A folder elsewhere may only be unplugged, and its ids may be the only source of labels.
    near = {
        root
        for root in streams["root"].unique()
        if Path(root).is_relative_to(found.root) or found.root.is_relative_to(root)
    }
    shared = within(streams["recording"], streams["recording"][here]) & (streams["stream"] != "egg")
    gone = shared & ~here & (found.layout.ids_from_folders or within(streams["root"], near))
    both = gone | (here & within(streams["recording"], streams["recording"][gone]))
    rows = streams[within(streams["utterance"], streams["utterance"][both])]
    current = {take.id for take in found.takes}
    held: dict[str, dict[str, Path]] = defaultdict(dict)
    holders: dict[str, list[str]] = defaultdict(list)
    roots, cuts = {}, {}
    for row in rows.fillna({"cut": ""}).itertuples():
        held[row.utterance][row.recording] = Path(row.root, row.source)
        roots[row.utterance], cuts[row.utterance] = row.root, row.cut
        if row.utterance in current:
            holders[row.recording].append(row.utterance)
    renames = {}
    for old in sorted(held.keys() - current):
        for new in sorted(holders[next(iter(held[old]))], key=lambda new: cuts[new] != cuts[old]):
            if held[old].keys() <= held[new].keys() and all(
                path == held[new][recording]
                or ((roots[old] in near or found.layout.ids_from_folders) and not path.exists())
                for recording, path in held[old].items()
            ):
                renames[old] = new if cuts[new] == cuts[old] else old
                break
    return renames


def renumbered(before: pd.DataFrame, after: pd.DataFrame, touched: list[str]) -> dict[str, str]:
    """New ids by old ones, for cuts of a long take whose times stayed while their number did not.

    A cut that is gone, and whose id another has taken, gets an id outside the corpus.
    """

    def cuts(streams: pd.DataFrame) -> pd.Series:
        rows = streams[within(streams["utterance"], touched) & streams["cut"].notna()]
        return identities(rows.drop_duplicates("utterance").set_index("utterance"))

    old, new = cuts(before), cuts(after)
    changed = old[old != new.reindex(old.index)]
    moves = changed.map({cut: id for id, cut in new.items()}).dropna().to_dict()
    ousted = changed[within(changed.index, moves.values()) & ~within(changed.index, moves)]
    return dict(moves) | {id: f"{id} ({cut.partition('@')[2]})" for id, cut in ousted.items()}


def carried_over(writer: Writer, after: Tables, renames: dict[str, str]) -> Tables:
    """All that people have added, under the new ids."""
    tables = {}
    for name in {*writer.manifest.tables, *after} if renames else ():
        if name in ("overrides", "ratings", "verdicts", "tiers", "splits"):
            table = (after[name] if name in after else writer.table(name)).reset_index(drop=True)
            ids = table["utterance"].map(renames).fillna(table["utterance"])
            if name == "tiers":  # An id that is in the corpus has read its source folder's own.
                ingested = table["source"].notna()
                there = within(table["utterance"], after["utterances"]["id"])
                ids = ids.mask(ingested & there, table["utterance"])
                read = table.loc[ingested & there, "utterance"]
                table = table[~(ingested & ~there & within(ids, read))]
            table = table.assign(utterance=ids[table.index])
            alike = {"ratings": list(table), "splits": ["name", "fold", "utterance"]}
            tables[name] = table.drop_duplicates(alike[name]) if name in alike else table
        elif name.startswith(LABEL_PREFIX):
            table = writer.table(name)
            moved = table.assign(key=table["key"].map(renames).fillna(table["key"]))
            tables[name] = moved.drop_duplicates("key", keep="last")
    return tables
