"""What the design of these corpora lets the comparison say, and what it does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import pandas as pd

from corpuskit.errors import counted
from corpuskit.measures.comparison.model import LEAST_SPEAKERS, UNLABELLED
from corpuskit.measures.comparison.statistics import differ_in
from corpuskit.measures.comparison.tokens import Tokens
from corpuskit.measures.tables import missing_in
from corpuskit.report.wording import joined, percent


def confounds(utterances: pd.DataFrame) -> Iterator[str]:
    """Of language with corpus."""
    groups = utterances.groupby("group")[["corpus", "language"]].first()
    pairs: dict[str, list[str]] = {}
    for one, other in combinations(groups.index, 2):
        cause = differ_in(groups.loc[one], groups.loc[other])
        pairs.setdefault(cause, []).append(f"{one} from {other}")
    if both := pairs.get("language and corpus"):
        yield (
            f"Language and corpus cannot be told apart: what sets {joined(both, 3)} may be the "
            "language, or as well the speakers, sentences, acting, room or microphone. Only a "
            "corpus that has both languages can separate them."
        )
    if unsure := pairs.get("corpus and perhaps language"):
        yield (
            "Language and corpus cannot be told apart, as a language is not recorded: what sets "
            f"{joined(unsure, 3)} may be either."
        )


def cautions(measured: Sequence[Tokens], utterances: pd.DataFrame, reference: str) -> Iterator[str]:
    high_f0 = measured[0].utterances["high_f0"].iat[0]
    if share := utterances["high_pitched"].mean():
        yield (
            f"{percent(share)} of the utterances have a median f0 of {high_f0:g} Hz or more, where "
            "harmonics pull F1 from its place. Effects on formants are therefore given at equal f0."
        )
    labelled = [one.name for one in measured if one.vowels is not None]
    if bare := [one.name for one in measured if one.vowels is None]:
        yield f"No vowels are labelled in {joined(bare)}, so utterances are compared whole." + (
            f" The vowels of {joined(labelled)} are compared apart." if labelled else ""
        )
    for one in measured:
        yield from (f"{one.name}: {text}" for text in _of_corpus(one))
    for group, tokens in utterances.groupby("group"):
        yield from (f"{group}: {text}" for text in _of_group(tokens, reference))
    sexes = [set(some) for _, some in utterances["sex"].fillna("").groupby(utterances["group"])]
    single = {sex for one in sexes if len(one) == 1 for sex in one}
    if len(single) > 1 or (len(sexes) > 1 and any("" in one for one in sexes)):
        yield "The groups' levels may differ by their speakers' sex, which cannot be allowed for."


def _of_corpus(one: Tokens) -> Iterator[str]:
    table = one.utterances
    if missing := missing_in(table):
        yield f"{'; '.join(missing)}."
    if count := table["peak_normalised"].sum():
        yield f"intensity is not compared in {counted(count, 'peak-normalised file')}."
    if count := (table["ceiling_by"].eq("pitch") & table["missing"].isna()).sum():
        yield f"sex is unknown in {counted(count, 'utterance')}, so pitch set the ceiling."
    if count := table["speaker"].isna().sum():
        yield f"the speaker is unknown in {counted(count, 'utterance')}: no effect rests on those."


def _of_group(tokens: pd.DataFrame, reference: str) -> Iterator[str]:
    others = sorted(set(tokens["emotion"]) - {reference, UNLABELLED})
    base = tokens[tokens["emotion"] == reference]
    if not others:
        yield "there are no emotions to compare."
    elif base.empty:
        yield f"there is no {reference} speech to compare the emotions with."
    elif 0 < (speakers := base["voice"].nunique()) < LEAST_SPEAKERS:
        yield (
            f"with {reference} speech of {counted(speakers, 'speaker')}, effects describe these "
            "recordings alone, and are not tested."
        )
    for column, cause in (("item", "sentence"), ("voice", "speaker")):
        known = tokens.dropna(subset=column)
        shares = known[column].isin(base[column]).groupby(known["emotion"]).any()
        if len(base) and (apart := [name for name in others if not shares.get(name, True)]):
            yield (
                f"no {cause} is shared between {reference} and {joined(apart)}, so emotion and "
                f"{cause} cannot be told apart."
            )
