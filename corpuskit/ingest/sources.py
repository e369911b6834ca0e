"""What a corpus remembers of its source folders, so that a second ingest cannot undo the first."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from corpuskit.dataset.catalog import Catalog
from corpuskit.errors import FileError, UsageError
from corpuskit.ingest.find import Found
from corpuskit.ingest.layout import Layout, built_in, load_layout
from corpuskit.ingest.recordings import read_recording
from corpuskit.ingest.take import Take, upward
from corpuskit.ingest.walk import storable
from corpuskit.keys import places, within
from corpuskit.store.manifest import has_manifest, read_manifest
from corpuskit.store.tables import frame, read_table


def earlier_layouts(corpus: Path, source: Path) -> list[Layout]:
    """The lab's own layouts that the corpus was made with, to try before the built-in ones."""
    if not has_manifest(corpus):
        return []
    table = read_table(corpus, read_manifest(corpus), "sources")
    own = table[table["root"] == storable(str(source))]
    texts = (own if len(own) else table)["layout"].dropna()[::-1].unique()
    return [_parsed(corpus, text) for text in texts]


def layout_of(catalog: Catalog, id: str) -> Layout:
    """The layout that an utterance was ingested with."""
    streams, sources = catalog.table("streams"), catalog.table("sources")
    roots = streams.loc[streams["utterance"] == id, "root"]
    for text in sources.loc[sources["root"].isin(roots), "layout"].dropna():
        return _parsed(catalog.folder, text)
    name = catalog.sittings.at[catalog.utterances.at[id, "sitting"], "layout"]
    return load_layout(name if name in built_in() else "plain")


def _parsed(corpus: Path, text: str) -> Layout:
    try:
        return Layout.model_validate_json(text)
    except ValidationError as error:
        raise UsageError(f"The layout stored in {corpus} cannot be read. Pass --layout.") from error


def with_source(table: pd.DataFrame, found: Found) -> pd.DataFrame:
    """The ``sources`` table with this ingest in it. Built-in layouts are not pinned."""
    name = found.layout.name
    own = name not in built_in() or load_layout(name) != found.layout
    layout = found.layout.model_dump_json(exclude_defaults=True) if own else None
    row = {"root": found.root_name, "layout": layout, "sheets": json.dumps(found.sheets)}
    return pd.concat([table[table["root"] != found.root_name], frame("sources", [row])])


def refuse_lost_sheet(table: pd.DataFrame, found: Found) -> None:
    """Without its sheet, a folder would be ingested again with its labels and speakers gone."""
    now = {name.rpartition("/")[0] for name in found.sheets}
    served = {above for one in {take.folder for take in found.takes} for above in upward(one)}
    used = table.loc[table["root"] == found.root_name, "sheets"]
    for name in (name for text in used for name in json.loads(text)):
        folder = name.rpartition("/")[0]
        if folder not in now and folder in served:
            raise UsageError(
                f"{found.root / name} gave this corpus its labels, and is gone or unreadable. "
                "Put it back, or add --replace to drop those labels."
            )


def refuse_namesakes(stored: Mapping[str, pd.DataFrame], found: Found, takes: list[Take]) -> None:
    """Ids from a folder's name run together when two sittings' folders have one name."""
    if not found.layout.ids_from_folders:
        return
    streams, utterances = stored["streams"], stored["utterances"]
    streams = streams[["utterance", "recording", "root"]].assign(
        sitting=utterances["sitting"].array[places(streams["utterance"], utterances["id"])]
    )
    streams = streams[
        within(streams["utterance"], (take.id for take in takes))
        | within(streams["sitting"], {take.sitting for take in takes})
    ]
    by_folder: dict[str, list[Take]] = defaultdict(list)
    for take in takes:
        by_folder[take.folder].append(take)
    for group in by_folder.values():
        alike = within(streams["utterance"], (take.id for take in group))
        if found.layout.sittings_from_folders:
            alike |= (streams["sitting"] == group[0].sitting).to_numpy()
        rows = streams[alike]
        if rows.empty or (rows["root"] == found.root_name).any():
            continue
        hashes = set(rows["recording"])
        if not any(_hashes(take, found) & hashes for take in group):
            raise UsageError(
                f"The corpus has {rows['utterance'].iloc[0]} from {rows['root'].iloc[0]}, and "
                f"{found.root} holds other recordings under the same folder name. If that is "
                "another sitting, rename its folder. If it is the same one, add --replace."
            )


def _hashes(take: Take, found: Found) -> set[str]:
    hashes = set()
    for stream in ("audio", "ema"):
        with suppress(FileError, KeyError):
            hashes.add(read_recording(stream, take.files[stream], found.layout).hash)
    return hashes
