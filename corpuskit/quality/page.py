"""Put the report on a corpus together."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from corpuskit.dataset.corpus import Corpus, load
from corpuskit.dataset.summary import length
from corpuskit.errors import UsageError
from corpuskit.quality import counts
from corpuskit.quality.cards import cards, drawable
from corpuskit.quality.counts import FEW_ROWS, MOST_ROWS
from corpuskit.quality.distributions import distributions
from corpuskit.report.page import check_target, write_page

__all__ = ["write_report"]


def write_report(
    corpus: Corpus | str | PathLike[str],
    out: str | PathLike[str],
    *,
    sound: bool = False,
    plots: int = 60,
) -> Path:
    """Write one HTML file on a corpus or a selection, with plots of up to ``plots`` utterances.

    The file holds no voices unless ``sound`` is set, and no folder's full path.
    """
    out = Path(out)
    check_target(out)
    corpus = corpus if isinstance(corpus, Corpus) else load(corpus)
    if not len(corpus):
        raise UsageError("There are no utterances to report on.")
    labels, lost, findings = counts.labelled(corpus), counts.lost_streams(corpus), corpus.findings
    whole = len(corpus) == len(corpus.catalog.ids)
    leftovers, with_plots = corpus.catalog.table("leftovers"), drawable(corpus)
    write_page(
        out,
        "corpuskit.quality",
        "corpus.html",
        title=corpus.name if whole else f"{corpus.name} (a selection)",
        corpus=corpus,
        speakers=corpus.utterances["speaker"].nunique(),
        duration=length(corpus.utterances["duration"].sum()),
        intact=int((~lost.any(axis=1)).sum()),
        streams={name: int((corpus.status[name] == "usable").sum()) for name in lost},
        by_material=counts.by_emotion(labels, "material"),
        intact_by_emotion=labels.loc[~lost.any(axis=1), "emotion"].value_counts().to_dict(),
        by_speaker=counts.by_emotion(labels, "speaker"),
        by_check=counts.by_check(findings).to_dict("records"),
        losses={name: counts.losses(lost, labels[name]) for name in ("speaker", "emotion")},
        few=FEW_ROWS,
        distributions=distributions(corpus),
        cards=cards(corpus, with_plots, plots, sound=sound),
        drawable=with_plots["utterance"].nunique(),
        findings={
            check: (len(rows), rows[:MOST_ROWS].to_dict("records"))
            for check, rows in findings.sort_values("severity", kind="stable").groupby("check")
        },
        overrides=corpus.overrides[-MOST_ROWS:].to_dict("records"),
        leftovers=(len(leftovers), leftovers[:MOST_ROWS].to_dict("records")) if whole else (0, []),
    )
    return out
