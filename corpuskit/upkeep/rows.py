"""A corpus's tables without the rows about one speaker."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from corpuskit.dataset.catalog import Catalog
from corpuskit.keys import within
from corpuskit.store.tables import LABEL_PREFIX, SPEAKER_PREFIX
from corpuskit.store.withdrawals import Traces, naming

Tables = dict[str, pd.DataFrame]

_ALWAYS = ("utterances", "streams", "recordings", "findings")


@dataclass(frozen=True)
class Theirs:
    """What a corpus has of a speaker, now or from earlier takes."""

    speaker: str
    ids: set[str]
    recordings: set[str]
    streams: pd.DataFrame


def theirs_in(catalog: Catalog, speaker: str, earlier: pd.DataFrame) -> Theirs:
    """``earlier`` is the ``earlier_takes`` table."""
    utterances, streams = catalog.table("utterances"), catalog.table("streams")
    ids = set(utterances.loc[utterances["speaker"] == speaker, "id"].tolist())
    streams, own = streams[within(streams["utterance"], ids)], earlier["speaker"] == speaker
    recordings = {*streams["recording"].tolist(), *earlier.loc[own, "recording"].tolist()}
    ids |= set(earlier.loc[own & ~within(earlier["utterance"], catalog.ids), "utterance"].tolist())
    # What people added outlives a cut that is gone, and may then have an id that nobody ever had.
    known = pd.concat([utterances["id"], earlier["utterance"]])
    for name in catalog.manifest.tables:
        table = catalog.table(name)
        described = table.get("recording", table.get("recordings"))
        if described is not None and (key := _id_column(name, table)):
            strays = ~within(table[key], known)
            hashes = described[strays].astype("str").str.slice(0, 32)
            ids |= set(table.loc[strays, key][within(hashes, recordings)].tolist())
    return Theirs(speaker, ids, recordings, streams)


def _id_column(name: str, table: pd.DataFrame) -> str | None:
    key = "id" if name == "utterances" else "key" if name.startswith(LABEL_PREFIX) else "utterance"
    return key if key in table else None


def without(catalog: Catalog, theirs: Theirs, earlier: pd.DataFrame) -> Tables:
    """Every table. Of ``recordings`` and ``videos``, only what other speakers use is left."""
    tables = {name: catalog.table(name) for name in (*_ALWAYS, *catalog.manifest.tables)}
    if len(earlier):
        tables["earlier_takes"] = earlier[earlier["speaker"] != theirs.speaker]
    for name, table in tables.items():
        if key := _id_column(name, table):
            tables[name] = table[~within(table[key], theirs.ids)]
        elif name.startswith(SPEAKER_PREFIX):
            tables[name] = table[table["key"] != theirs.speaker]
    used, sittings = tables["streams"]["recording"], tables["utterances"]["sitting"].unique()
    for name in tables.keys() & {"recordings", "videos"}:
        tables[name] = tables[name][within(tables[name]["recording"], used)]
    for name in tables.keys() & {"sittings", "preparations"}:
        tables[name] = tables[name][within(tables[name]["sitting"], sittings)]
    tables["findings"] = _findings(tables["findings"], catalog.table("findings"), theirs)
    if "preparations" in tables:
        settings = tables["preparations"]["sitting"].map(
            lambda one: _prepared(catalog, one, theirs)
        )
        tables["preparations"] = tables["preparations"].assign(settings=settings.astype("str"))
    ended = set(catalog.table("sittings")["sitting"].tolist()) - set(sittings)
    return tables | _of_sources(catalog, theirs, tables["streams"], ended)


def _findings(kept: pd.DataFrame, before: pd.DataFrame, theirs: Theirs) -> pd.DataFrame:
    """Only a duplicate's message names another utterance."""
    twins = theirs.ids & set(before.loc[before["check"] == "duplicate", "utterance"].tolist())
    if not twins:
        return kept
    named, messages = re.compile(naming(twins)), kept.loc[kept["check"] == "duplicate", "message"]
    return kept.drop([row for row, message in messages.items() if named.search(message)])


def _prepared(catalog: Catalog, sitting: str, theirs: Theirs) -> str:
    """In a sitting that others share, the palate may be theirs. The bite plane's turn must stay."""
    one = catalog.preparations[sitting]
    one = replace(one, palate=None, outline=[]) if one.palate in theirs.ids else one
    return (replace(one, bite="removed") if one.bite in theirs.ids else one).encode()


def _of_sources(catalog: Catalog, theirs: Theirs, others: pd.DataFrame, ended: set[str]) -> Tables:
    """The tables that name files. A source folder of theirs alone is forgotten."""
    sources, leftovers = catalog.table("sources"), catalog.table("leftovers")
    for root in sources["root"].tolist():
        own, rest = (rows.loc[rows["root"] == root, "source"] for rows in (theirs.streams, others))
        traces = Traces([theirs.speaker], own.tolist(), rest.tolist() if len(own) else [])
        row, there = sources["root"] == root, leftovers["root"] == root
        if rest.empty and (len(own) or root in traces):
            sources, leftovers = sources[~row], leftovers[~there]
            continue
        leftovers = leftovers[~there | leftovers.index.isin(traces.without(leftovers[there]).index)]
        sheets = [n for n in json.loads(sources.loc[row, "sheets"].iloc[0]) if n not in traces]
        sources = sources.assign(sheets=sources["sheets"].mask(row, json.dumps(sheets)))
    layouts = sources["layout"].map(lambda text: _layout(text, ended), na_action="ignore")
    return {"sources": sources.assign(layout=layouts.astype("str")), "leftovers": leftovers}


def _layout(text: str, ended: set[str]) -> str:
    """Without the sensors that it gives for those sittings."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        sensors = (layout := json.loads(text))["ema"]["sittings"]
        layout["ema"]["sittings"] = {k: one for k, one in sensors.items() if k not in ended}
        return json.dumps(layout, ensure_ascii=False, separators=(",", ":"))
    return text
