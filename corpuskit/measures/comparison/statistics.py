"""The comparison's tables, for one kind of token at a time."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from corpuskit.measures.comparison.model import (
    UNLABELLED,
    Model,
    Outcome,
    Record,
    differences,
    holm,
)
from corpuskit.measures.comparison.tokens import UNKNOWN

FORMANTS = ("f1", "f2", "f3")
MEASURES = (*FORMANTS, "f0", "sounding_db", "jitter_local", "shimmer_local", "hnr_db")

_ABOUT = ["token", "measure", "adjusted_for_f0", "unit"]
_TESTED = ["estimate", "low", "high", "df", "p"]
# The others depend on microphone, room and gain, so corpora are not compared in them.
_ACROSS_GROUPS = (*FORMANTS, "f0")


def reference_of(tokens: pd.DataFrame) -> str:
    """Neutral if there is any, else the emotion that most speakers have."""
    labelled = tokens[tokens["emotion"] != UNLABELLED]
    speakers = labelled.groupby("emotion")["voice"].nunique()
    return "neutral" if "neutral" in speakers or speakers.empty else str(speakers.idxmax())


def speaker_medians(tokens: pd.DataFrame) -> pd.DataFrame:
    each = tokens.groupby(["group", "emotion", "voice"], dropna=False)
    return each[[name for name in MEASURES if name in tokens]].median()


def means_of(kinds: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """By group and emotion: the mean of the speakers' medians."""
    tables = {}
    for kind, tokens in kinds.items():
        counts = tokens.groupby(["group", "emotion"]).agg(
            corpus=("corpus", "first"),
            language=("language", "first"),
            speakers=("voice", "nunique"),
            tokens=("f1", "size"),
            high_pitched=("high_pitched", "mean"),
        )
        medians = speaker_medians(tokens).groupby(["group", "emotion"]).mean()
        tables[kind] = counts.astype({"high_pitched": float}).join(medians)
    return pd.concat(tables, names=["token"]).reset_index()


def models_of(
    kinds: Mapping[str, pd.DataFrame], reference: str
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The effects of emotions, the differences between groups, and the models' other terms."""
    effects: list[Record] = []
    between: list[Record] = []
    models: list[Record] = []
    for kind, tokens in kinds.items():
        named = tokens.dropna(subset="voice")
        names = [name for name in MEASURES if name in named]
        outcomes = [Outcome(name, True) for name in FORMANTS] + [
            Outcome(one, False) for one in names
        ]
        for outcome in outcomes:
            values = (kind, outcome.name, outcome.adjusted, outcome.unit)
            about = dict(zip(_ABOUT, values, strict=True))
            corpora = named.dropna(subset=outcome.name).groupby("corpus")
            fitted = {corpus: Model(own, outcome) for corpus, own in corpora}
            for corpus, model in fitted.items():
                models.append(about | {"corpus": corpus} | model.summary())
                effects += (about | {"reference": reference} | r for r in model.effects(reference))
            if outcome.name in _ACROSS_GROUPS:
                between += (about | one for one in differences(list(fitted.values()), reference))
    groups = kinds["utterance"].groupby("group")[["corpus", "language"]].first()
    for one in between:
        one["differ_in"] = differ_in(*(groups.loc[one[key]] for key in ("group", "other")))
    compared = ["group", "other", "differ_in", "emotion", "of"]
    terms = ["speakers", "means", "per_octave_of_f0", "female_to_male", "speaker_sd", "residual_sd"]
    return (
        _corrected(effects, ["group", "emotion", "reference", "speakers"], ["d", "g_z"]),
        _corrected(between, compared, []),
        pd.DataFrame(models, columns=[*_ABOUT, "corpus", *terms]).astype(
            {"per_octave_of_f0": float}
        ),
    )


def differ_in(one: pd.Series, other: pd.Series) -> str:
    """What a difference between two groups could be due to."""
    if UNKNOWN in (one["language"], other["language"]):
        return "corpus and " * bool(one["corpus"] != other["corpus"]) + "perhaps language"
    return " and ".join(name for name in ("language", "corpus") if one[name] != other[name])


def _corrected(rows: list[Record], keys: list[str], sizes: list[str]) -> pd.DataFrame:
    """A family is one group's tests of F1 to F3, or of the rest, on one kind of token."""
    table = pd.DataFrame(rows, columns=[*_ABOUT, *keys, *_TESTED, *sizes])
    table = table.astype(dict.fromkeys([*_TESTED, *sizes], float) | {"adjusted_for_f0": bool})
    family = [
        table[name] for name in ("token", "adjusted_for_f0", "group", "other") if name in table
    ]
    family.append(table["measure"].isin(FORMANTS))
    corrected = table["p"].groupby(family).transform(holm)
    table.insert(table.columns.get_loc("p") + 1, "p_holm", corrected)
    return table
