"""Find the labelled vowels: in IPA, SAMPA, X-SAMPA or ARPAbet."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.keys import within
from corpuskit.measures.sources import Spans

COLUMNS = ["vowel", "label", "start", "stop"]

_TIER = re.compile(r"(?i)phon(?!ation)|vowel|vokal|voyelle|segment|^(seg|mau|phn)s?$|音素|元音")
_SYMBOLS = "aeiouy@AEIOUYMQV{}&1236789æɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵøœɶʉʊʌʏɿʅ"  # noqa: RUF001
_MODIFIERS = r"(?:[:ːˑ~˞`\\\u0300-\u036f]|_\S)*"
_VOWEL = re.compile(f"(?:[{_SYMBOLS}]{_MODIFIERS}){{1,3}}[jw]?")
_STRESS_AND_TONE = re.compile(r"^[\"'%ˈˌ]|[˥-˩]+|(?<=[^\d_])[0-5]$|[\u0300\u0301\u0304\u030c]")
_ARPABET = re.compile(r"(?i)(A[AEHOWXY]|AXR|AX-H|E[HRY]|I[HXY]|O[WY]|U[HWX])[0-2]?(?:_[BEIS])?")
# German SAMPA has no such vowels, and its corpora use the letters for consonants.
_NOT_IN_GERMAN = ("Q", "V")
_GERMAN = ("de", "deu", "ger", "german", "deutsch")


def vowel_tier(spans: Spans) -> str | None:
    """Of the tiers that are named as one of phones would be, that with the most vowels."""
    counts = {name: len(_vowels(spans, name, None)) for name in _tiers(spans) if _TIER.search(name)}
    return max(filter(counts.get, counts), key=counts.__getitem__, default=None)


def vowels_in(
    spans: Spans | None, tier: str | None, wanted: Sequence[str] | None
) -> tuple[str, pd.DataFrame]:
    """The tier, and the vowels whose middles lie in the spans. The index says in which."""
    if spans is None:
        raise UsageError("A bare signal has no labels. Measure an utterance or a corpus by vowel.")
    names = _tiers(spans)
    if tier is not None and tier not in names:
        raise UnknownNameError("tier", tier, names)
    if (tier := tier or vowel_tier(spans)) is None:
        advice = f"Name one with the setting tier: {listing(names)}."
        raise UsageError(
            f"{spans.corpus.name} has no tier of phones or vowels. "
            + (advice if names else "Add one with `corpuskit tiers`, or measure by utterance.")
        )
    found = _vowels(spans, tier, [wanted] if isinstance(wanted, str) else wanted)
    low, high = np.reshape(spans.bounds, (-1, 2)).T
    asked = pd.DataFrame({"utterance": spans.labels.index, "low": low, "high": high})
    found = asked.reset_index(names="span").merge(found, on="utterance")
    middle = (found["start"] + found["stop"]) / 2
    found = found[middle.between(found["low"], found["high"], inclusive="left")]
    return tier, found.sort_values(["span", "start"]).set_index("span")[COLUMNS]


def _tiers(spans: Spans) -> list[str]:
    return list(spans.corpus.tiers["tier"].unique())


def labels_in(spans: Spans, tier: str | None) -> set[str]:
    """Those by which vowels can be asked for."""
    names = _names(spans, tier)
    return {*names, *filter(None, names.values())}


def _names(spans: Spans, tier: str | None) -> dict[str, str | None]:
    """By label, its vowel. Of the whole corpus, so that this does not depend on a selection."""
    rows = spans.corpus.tiers
    counts = rows.loc[rows["tier"] == tier, "label"].value_counts()
    # Its vowels are a third of all phones. Other alphabets have a stray "AO" at most.
    arpabet = sum(n for label, n in counts.items() if _ARPABET.fullmatch(label)) > counts.sum() / 10
    return {label: _vowel(label, arpabet) for label in counts.index}


def _vowels(spans: Spans, tier: str, wanted: Sequence[str] | None) -> pd.DataFrame:
    rows, names = spans.corpus.tiers, _names(spans, tier)
    rows = rows[rows["tier"] == tier]
    if wanted is not None:
        known = sorted(labels_in(spans, tier))
        if unknown := [one for one in wanted if one not in known]:
            raise UnknownNameError(f"label in the tier {tier} that reads", unknown[0], known)
        names = {k: name or k for k, name in names.items() if k in wanted or name in wanted}
    rows = rows.assign(vowel=rows["label"].map(names).astype("str")).dropna(subset="vowel")
    language = spans.corpus.utterances["language"].str.lower().str.replace("[-_].*", "", regex=True)
    german = within(rows["utterance"], language.index[language.isin(_GERMAN)])
    return rows[~(german & rows["vowel"].isin(_NOT_IN_GERMAN))] if wanted is None else rows


def _vowel(label: str, arpabet: bool) -> str | None:
    """The label without its marks of stress and tone. None if it is not a vowel's."""
    if arpabet:
        found = _ARPABET.fullmatch(label)
        return found[1] if found else None
    bare = _STRESS_AND_TONE.sub("", unicodedata.normalize("NFD", label))
    return unicodedata.normalize("NFC", bare) if _VOWEL.fullmatch(bare) else None
