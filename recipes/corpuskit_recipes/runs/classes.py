"""Which classes a run tells apart, and which utterances belong to them."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from corpuskit import Corpus
from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit_recipes.core.config import Config
from corpuskit_recipes.runs.records import MOST_CLASSES


def label_column(config: Config, corpora: int) -> str:
    """Each corpus has its own words for emotions, and ``category`` has one set for all."""
    if config.label != "auto":
        return config.label
    return "category" if corpora > 1 or config.groups else "emotion"


def labels_of(corpus: Corpus, column: str, config: Config) -> pd.Series:
    """By id, its class, or nothing."""
    if column not in (table := corpus.utterances):
        raise UnknownNameError(f"column in {corpus.name} called", column, table)
    labels = table[column].astype("str")
    if labels.isna().all():
        raise UsageError(
            f"{corpus.name} has no {column} labels. Add them with `corpuskit label`, or name "
            "another column with --set label=COLUMN."
        )
    members = [(label, name) for name, some in config.groups.items() for label in some]
    if len(dict(members)) < len(members):
        raise UsageError("groups: a label can be in one group only.")
    return labels.map(dict(members)).astype("str") if members else labels


def shared_classes(
    trained: Sequence[pd.Series], tested: Sequence[pd.Series], wanted: Sequence[str]
) -> list[str]:
    """Those of every training corpus that the test corpora have too, if that leaves a choice."""
    shared = set.intersection(*(set(labels.dropna()) for labels in trained))
    for name in wanted:
        if name not in shared:
            raise UnknownNameError("class in every training corpus called", name, sorted(shared))
    scored = shared.intersection(label for labels in tested for label in labels.dropna())
    classes = sorted(set(wanted) or (scored if len(scored) > 1 else shared))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise UsageError(
            f"Training needs from 2 to {MOST_CLASSES} classes that every corpus has, and there "
            f"are {len(classes):,}: {listing(classes)}."
        )
    return classes
