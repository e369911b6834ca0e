"""Follow utterances whose files were renamed, so that no recording stays under two ids."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import pandas as pd

from corpuskit.ingest.find import Found
from corpuskit.store.tables import LABEL_PREFIX
from corpuskit.store.writer import Writer


def find_renames(streams: pd.DataFrame, found: Found) -> dict[str, str]:
    """New ids by old ones. An old id goes only if a new one holds all of its recordings."""
    shared = streams["recording"].duplicated(keep=False) & (streams["stream"] != "egg")
    rows = streams[streams["utterance"].isin(streams.loc[shared, "utterance"])]
    current = {take.id for take in found.takes}
    held: dict[str, dict[str, Path]] = defaultdict(dict)
    holders: dict[str, list[str]] = defaultdict(list)
    roots = {}
    for row in rows.itertuples():
        held[row.utterance][row.recording] = Path(row.root, row.source)
        roots[row.utterance] = Path(row.root)
        if row.utterance in current:
            holders[row.recording].append(row.utterance)
    renames = {}
    for old in sorted(held.keys() - current):
        # A folder elsewhere may only be unplugged, and its ids may be the only source of labels.
        in_sight = roots[old].is_relative_to(found.root) or found.root.is_relative_to(roots[old])
        for new in holders[next(iter(held[old]))]:
            if held[old].keys() <= held[new].keys() and all(
                path == held[new][recording]
                or ((in_sight or found.layout.ids_from_folders) and not path.exists())
                for recording, path in held[old].items()
            ):
                renames[old] = new
                break
    return renames


def carried_over(writer: Writer, renames: dict[str, str]) -> dict[str, pd.DataFrame]:
    """The labels, ratings and overrides, under the new ids."""
    tables = {}
    for name in writer.manifest.tables if renames else ():
        if name in ("overrides", "ratings", "verdicts"):
            table = writer.table(name)
            tables[name] = table.assign(utterance=table["utterance"].replace(renames))
        elif name.startswith(LABEL_PREFIX):
            table = writer.table(name)
            moved = table.assign(key=table["key"].replace(renames))
            tables[name] = moved.drop_duplicates("key", keep="last")
    return tables
