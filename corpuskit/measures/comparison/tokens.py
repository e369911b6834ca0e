"""Measure each corpus for the comparison."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from corpuskit.dataset.corpus import Corpus
from corpuskit.keys import places
from corpuskit.measures.acoustics import formants, intensity, voice_quality
from corpuskit.measures.comparison.model import UNLABELLED
from corpuskit.measures.sources import spans_of
from corpuskit.measures.vowel_space import normalise_formants
from corpuskit.measures.vowels import labels_in, vowel_tier

UNKNOWN = "unknown"

_OF_VOWELS = ("tier", "vowels", "portion")
_OF_FRAMES = ["corpus", "group", "emotion", "speaker"]
_OF_VOICE = ["jitter_local", "shimmer_local", "hnr_db"]


@dataclass(frozen=True)
class Tokens:
    """One corpus's rows of each kind."""

    name: str
    corpus: Corpus
    frames: pd.DataFrame
    """Only F1, F2 and what they are grouped by, as there are millions."""
    utterances: pd.DataFrame
    vowels: pd.DataFrame | None


def tokens_of(
    corpus: Corpus, name: str, settings: dict[str, Any], *, voice: bool, workers: int | None
) -> Tokens:
    def only(*names: str) -> dict[str, Any]:
        return {key: settings[key] for key in names if key in settings} | {"workers": workers}

    shared = only(*(key for key in settings if key not in _OF_VOWELS))
    vowels = None
    # Corpora spell their vowels in their own ways, so each takes those of the list that it has.
    labels, asked = vowel_labels(corpus, settings.get("tier")), settings.get("vowels")
    if own := [one for one in asked or labels if one in labels]:
        chosen = shared | only("tier", "portion")
        vowels = formants(corpus, per="vowel", vowels=own if asked else None, **chosen)
        vowels = normalise_formants(vowels.assign(corpus=name))
    frames = formants(corpus, **shared)[["id", "f1", "f2"]].dropna(subset="f1")
    utterances = formants(corpus, per="utterance", **shared).assign(corpus=name)
    owners = _keys(utterances)[_OF_FRAMES].take(places(frames.pop("id"), utterances["id"]))
    frames = normalise_formants(owners.set_axis(frames.index).join(frames))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        levels = intensity(corpus, per="utterance", **only("step", "pitch_floor"))
    comparable = levels["sounding_db"].mask(levels["peak_normalised"].fillna(True))
    further = {"sounding_db": comparable, "peak_normalised": levels["peak_normalised"]}
    if voice:
        quality = voice_quality(corpus, **only("pitch_floor", "pitch_ceiling"))
        further |= quality[[*_OF_VOICE, "harmonicity"]]
    for column, values in further.items():
        utterances = utterances.rename(columns={column: f"utterance_{column}"})
        utterances.insert(utterances.columns.get_loc("missing"), column, values)
    return Tokens(name, corpus, frames, utterances, vowels)


def keyed(table: pd.DataFrame) -> pd.DataFrame:
    """The measurements, under the names by which the model and the figures group them."""
    kept = table.filter(
        regex=f"^(f[0-3](_lobanov)?|high_pitched|sounding_db|{'|'.join(_OF_VOICE)})$"
    )
    return _keys(table).join(kept).dropna(subset="f1")


def _keys(table: pd.DataFrame) -> pd.DataFrame:
    language = table["language"].astype("str")
    # Sentence 01 and syllable 01 are not one text.
    text = table["text"].astype("str") + " " + table["material"].astype("str").fillna("")
    said = table["vowel"] if table["per"].eq("vowel").all() else text.fillna(table["material"])
    keys = {
        "corpus": table["corpus"],
        "language": language.fillna(UNKNOWN),
        "group": (table["corpus"] + " (" + language + ")").fillna(table["corpus"]),
        "emotion": table["category"].astype("str").fillna(table["emotion"]).fillna(UNLABELLED),
        "speaker": table["speaker"],
        "voice": table["corpus"] + "/" + table["speaker"].astype("str"),
        "sex": table["sex"].astype("str"),
        "item": said.astype("str"),
    }
    return pd.DataFrame(keys)


def vowel_labels(corpus: Corpus, tier: str | None) -> set[str]:
    """Empty if it lacks the tier that is named, or else a tier of phones."""
    spans = spans_of(corpus)
    assert spans is not None
    return labels_in(spans, tier or vowel_tier(spans))
