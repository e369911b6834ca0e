"""What a check or an ingest gives back."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from corpuskit.dataset.corpus import Corpus
from corpuskit.errors import counted

__all__ = ["Checked", "Ingested"]


@dataclass(frozen=True, repr=False)
class Checked:
    """What ``check_folder`` found."""

    layout: str
    utterances: pd.DataFrame
    findings: pd.DataFrame
    leftovers: pd.DataFrame
    """Files that are in no utterance: source, cause, and whether they were unreadable."""

    def __repr__(self) -> str:
        excluded = self.findings.loc[self.findings["severity"] == "error", "utterance"].nunique()
        flagged, total = self.findings["utterance"].nunique(), len(self.utterances)
        return (
            f"{counted(total, 'utterance')} in the layout {self.layout}: "
            f"{total - flagged:,} clean, {flagged - excluded:,} with warnings only, "
            f"{excluded:,} with errors. Nothing was stored."
        )


@dataclass(frozen=True, repr=False)
class Ingested:
    """What ``ingest_folder`` did. The counts are of utterances."""

    corpus: Corpus
    layout: str
    added: int
    changed: int
    renamed: int
    unchanged: int
    leftovers: pd.DataFrame
    """Files that are in no utterance: source, cause, and whether they were unreadable."""

    def __repr__(self) -> str:
        renamed = f"{self.renamed:,} renamed, " if self.renamed else ""
        return (
            f"Ingested in the layout {self.layout}: {self.added:,} added, "
            f"{self.changed:,} changed, {renamed}{self.unchanged:,} unchanged."
        )
