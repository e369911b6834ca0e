"""What a corpus or an utterance says about itself, in a terminal and in a notebook."""

from __future__ import annotations

import math
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from corpuskit.dataset.stream import Stream
from corpuskit.errors import counted, listing

if TYPE_CHECKING:
    from corpuskit.dataset.catalog import Catalog
    from corpuskit.dataset.corpus import Corpus
    from corpuskit.dataset.utterance import Utterance


@dataclass(frozen=True)
class Facts:
    """A title, and a name and a sentence for each line under it."""

    title: str
    rows: list[tuple[str, str]]

    def text(self) -> str:
        width = max((len(name) for name, _ in self.rows), default=0)
        return "\n".join([self.title, *(f"  {name:{width}}  {fact}" for name, fact in self.rows)])

    def html(self) -> str:
        left = 'style="text-align:left"'
        rows = "".join(
            f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(fact)}</td></tr>"
            for name, fact in self.rows
        )
        return f"<div><strong>{escape(self.title)}</strong><table>{rows}</table></div>"


def length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def of_corpus(corpus: Corpus) -> Facts:
    table, status = corpus.utterances, corpus.status
    rows = []
    for column, name in (
        ("speaker", "speakers"),
        ("emotion", "emotions"),
        ("language", "languages"),
    ):
        if len(counts := table[column].value_counts().sort_index()):
            rows.append((name, listing((f"{value} ({n:,})" for value, n in counts.items()), 8)))
    for stream in status:
        counts = status[stream].value_counts()
        if counts["absent"] < len(table):
            kinds = [kind for kind in ("excluded", "absent") if counts[kind]]
            rows.append((stream, ", ".join(f"{counts[k]:,} {k}" for k in ("usable", *kinds))))
    severities = corpus.findings["severity"].value_counts()
    rows.append(
        ("findings", ", ".join(counted(severities.get(s, 0), s) for s in ("error", "warning")))
    )
    if added := list(table.columns[table.columns.get_loc("duration") + 1 :]):
        added.sort(key=lambda name: name.rpartition("_")[0] in table)  # pleasure_sd after pleasure
        rows.append(("labels", listing(added, 12)))
    if len(tiers := corpus.tiers["tier"].unique()):
        rows.append(("tiers", listing(tiers, 12)))
    if len(splits := corpus.catalog.table("splits")["name"].unique()):
        rows.append(("splits", listing(splits, 12)))
    prepared: dict[str, list[str]] = {}
    for sitting in table["sitting"].unique():
        if preparation := corpus.catalog.preparations.get(sitting):
            prepared.setdefault(preparation.steps(), []).append(sitting)
    rows += [("prepared", f"{listing(names)}: {steps}") for steps, names in prepared.items()]
    rows += [("unfinished", f"run `corpuskit ingest {root}` again") for root in corpus.unfinished]
    rows.append(("folder", str(corpus.path)))
    size = f"{counted(len(table), 'utterance')}, {length(table['duration'].sum())}"
    return Facts(f"Corpus {corpus.name}{' (synthetic)' * corpus.synthetic}: {size}", rows)


def of_utterance(
    utt: Utterance, catalog: Catalog, position: int, span: tuple[float, float]
) -> Facts:
    labels = utt.labels.drop("duration").dropna()
    shown = (f"{v:.6g}" if isinstance(v, float) and not v.is_integer() else v for v in labels)
    rows = [("labels", ", ".join(map("{}={}".format, labels.index, shown)))]
    for name in utt.streams:
        if stream := name != "video" and Stream.of(catalog, name, position):
            fact = f"{stream.clock.rate:g} Hz, {len(stream.clock.cut(*span, stream.span)):,} "
            fact += "frames" if name == "ema" else "samples"
            if stream.clock.offset or not stream.aligned:
                fact += (
                    f", offset {stream.clock.offset * 1e3:+.2f} ms"
                    if stream.aligned
                    else ", not aligned"
                )
        elif video := utt.video:
            fact = f"{video.frame_rate:g} fps, {len(video.frames):,} frames, {video.path.name}"
        excluded = catalog.status[name].iat[position] == "excluded"
        rows.append((name, fact + " (excluded)" * excluded))
    rows += [(row.severity, f"{row.stream}: {row.message}") for row in utt.findings.itertuples()]
    part = "" if span == (-math.inf, math.inf) else f", from {span[0]:g} to {span[1]:g} s"
    return Facts(f"Utterance {utt.id}: {utt.duration:.2f} s{part}", rows)


def of_speakers(table: pd.DataFrame, added: list[str]) -> pd.DataFrame:
    """A row for each speaker of an ``utterances`` table."""
    groups = table.groupby("speaker")
    described = groups[list(dict.fromkeys(["sex", "language", *added]))].first()
    return described.assign(utterances=groups.size(), duration=groups["duration"].sum())
