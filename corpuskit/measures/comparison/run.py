"""Compare formants between emotions, languages and corpora."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from corpuskit.dataset.corpus import Corpus, load
from corpuskit.dataset.vocabulary import category_of
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.measures.acoustics import formants
from corpuskit.measures.comparison import statistics
from corpuskit.measures.comparison.cautions import cautions, confounds
from corpuskit.measures.comparison.result import FormantComparison, report_folder
from corpuskit.measures.comparison.tokens import Tokens, keyed, tokens_of, vowel_labels
from corpuskit.measures.registry import settings_of
from corpuskit.measures.tables import missing_in
from corpuskit.measures.vowel_space import corner_vowels, vowel_space_area

__all__ = ["compare_formants"]

Named = Corpus | str | PathLike[str]


def compare_formants(
    corpora: Named | Sequence[Named],
    out: str | PathLike[str] | None = None,
    *,
    reference: str | None = None,
    voice: bool = True,
    workers: int | None = None,
    **settings: Any,
) -> FormantComparison:
    """Compare each emotion with ``reference``, by default neutral; with ``out``, write the report.

    ``settings`` are those of ``formants``. Without ``voice``, jitter, shimmer and HNR are left out,
    which take half the time.
    """
    known = [name for name in settings_of(formants) if name not in ("per", "normalise")]
    if unknown := [name for name in settings if name not in known]:
        raise UnknownNameError("setting", unknown[0], known)
    opened = _opened([corpora] if isinstance(corpora, Corpus | str | PathLike) else corpora)
    reference = _checked(list(opened.values()), reference, settings)
    if out is not None:
        report_folder(Path(out)).check()
    measured = [
        tokens_of(corpus, name, settings, voice=voice, workers=workers)
        for name, corpus in opened.items()
    ]
    utterances = pd.concat([one.utterances for one in measured], ignore_index=True)
    if utterances["f1"].isna().all():
        causes = "; ".join(text for one in measured for text in missing_in(one.utterances)[:-1])
        raise UsageError(f"There is no voiced speech to compare: {causes}.")
    kinds, vowels = {"utterance": keyed(utterances)}, None
    if labelled := [one.vowels for one in measured if one.vowels is not None]:
        vowels = pd.concat(labelled, ignore_index=True)
        if vowels["f1"].notna().any():
            kinds["vowel"] = keyed(vowels)
    frames = pd.concat([one.frames for one in measured])
    reference = reference or statistics.reference_of(kinds["utterance"])
    comparison = FormantComparison(
        utterances,
        vowels,
        statistics.means_of(kinds),
        *statistics.models_of(kinds, reference),
        areas=pd.concat(_areas(measured, frames), ignore_index=True),
        reference=reference,
        confounds=list(confounds(kinds["utterance"])),
        cautions=list(cautions(measured, kinds["utterance"], reference)),
        synthetic=[name for name, corpus in opened.items() if corpus.synthetic],
        settings={name: settings.get(name, settings_of(formants)[name].default) for name in known},
        tokens=kinds | {"frame": frames},
    )
    if out is not None:
        comparison.write(out)
    return comparison


def _opened(corpora: Sequence[Named]) -> dict[str, Corpus]:
    """By name; two of one name are numbered."""
    opened: dict[str, Corpus] = {}
    for corpus in (one if isinstance(one, Corpus) else load(one) for one in corpora):
        if any(corpus.path == other.path for other in opened.values()):
            raise UsageError(f"{corpus.name} is named twice. Its languages are compared anyway.")
        if not len(corpus):
            raise UsageError(f"No utterance of {corpus.name} is selected.")
        opened[f"{corpus.name} {len(opened) + 1}" if corpus.name in opened else corpus.name] = (
            corpus
        )
    if not opened:
        raise UsageError("Name a corpus to measure.")
    return opened


def _checked(corpora: list[Corpus], reference: str | None, settings: dict[str, Any]) -> str | None:
    """Before the long work. Gives the reference's category."""
    tiers = {name for corpus in corpora for name in corpus.tiers["tier"].unique()}
    if (tier := settings.get("tier")) is not None and tier not in tiers:
        raise UnknownNameError("tier", tier, sorted(tiers))
    spelled = {label for corpus in corpora for label in vowel_labels(corpus, tier)}
    if unknown := [one for one in settings.get("vowels") or () if one not in spelled]:
        raise UnknownNameError("vowel label", unknown[0], sorted(spelled))
    if reference is None:
        return None
    labels = pd.concat(corpus.utterances[["emotion", "category"]] for corpus in corpora).dropna()
    categories = dict(labels.to_numpy()) | {name: name for name in labels["category"]}
    for name in (reference.lower(), category_of(reference.lower())):
        if name in categories:
            return str(categories[name])
    raise UnknownNameError("emotion", reference, sorted(set(categories.values())))


def _areas(measured: Sequence[Tokens], frames: pd.DataFrame) -> Iterator[pd.DataFrame]:
    yield vowel_space_area(frames, by=["group", "emotion", "speaker"]).assign(token="frame")
    for one in measured:
        if one.vowels is not None and len(corner_vowels(one.vowels["vowel"])) == 3:
            tokens = keyed(one.vowels).assign(vowel=one.vowels["vowel"])
            yield vowel_space_area(tokens, by=["group", "speaker"]).assign(token="vowel")
