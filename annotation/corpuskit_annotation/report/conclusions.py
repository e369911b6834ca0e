"""What an analysis found, in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from corpuskit.errors import counted
from corpuskit.report.wording import fixed, joined, p_is, percent, spoken
from corpuskit_annotation.analysis.flags import LEAST_ITEMS
from corpuskit_annotation.analysis.run import Analysis, far
from corpuskit_annotation.analysis.symptoms import LEAST_RATERS, LEAST_RATINGS, Symptoms
from corpuskit_annotation.reading.headings import LISTENING
from corpuskit_annotation.statistics.reliability import CATEGORY

# Krippendorff's own bounds for alpha, and those of Koo and Li (2016) for an ICC.
_ALPHA = ((0.8, "well"), (0.667, "fairly well"), (0.2, "only loosely"), (-float("inf"), "little"))
_ICC = ((0.9, "excellent"), (0.75, "good"), (0.5, "moderate"), (-float("inf"), "poor"))
_FEW_UTTERANCES = 10
_MOST_NAMED = 4


@dataclass(frozen=True)
class Conclusion:
    headline: str
    detail: str
    section: str
    """The part of the page that has the figures."""


def conclusions(analysis: Analysis) -> list[Conclusion]:
    parts = (_reliability, _raters, _consistency, _recognition, _clipping, _symptoms, _listening)
    return [one for part in parts for one in part(analysis)]


def main_alphas(analysis: Analysis) -> pd.Series:
    """By dimension."""
    table = analysis.reliability
    main = table["dimension"].map(lambda name: "nominal" if name == CATEGORY else "interval")
    return table[table["statistic"] == "alpha_" + main.astype("str")].set_index("dimension")[
        "value"
    ]


def _graded(values: pd.Series, grades: tuple[tuple[float, str], ...], joint: str) -> str:
    words = values.map(lambda value: next(word for least, word in grades if value >= least))
    return joined(
        f"{word} {joint} {joined(map(spoken, words.index[words == word]))}"
        for _, word in grades
        if (words == word).any()
    )


def _each(values: pd.Series) -> str:
    return joined((f"{fixed(value)} for {spoken(name)}" for name, value in values.items()), 8)


def _reliability(analysis: Analysis) -> Iterator[Conclusion]:
    alphas = main_alphas(analysis)
    lacking = [name for name in analysis.counted.dimensions if name not in alphas]
    if len(alphas):
        detail = f"Krippendorff's alpha is {_each(alphas)}."
        table = analysis.reliability.set_index("dimension")
        means = table.loc[table["statistic"] == "icc_1_k", "value"]
        if len(means):
            detail += (
                f" Labels are means over raters, and their reliability is "
                f"{_graded(means, _ICC, 'for')}: ICC(1,k) is {joined(map(fixed, means), 8)}."
            )
        headline = f"Single raters agree {_graded(alphas, _ALPHA, 'on')}."
        yield Conclusion(headline, detail, "reliability")
    if lacking:
        yield Conclusion(
            f"Agreement cannot be measured for {joined(lacking)}.",
            "No item has two ratings, or all the ratings are the same.",
            "annotators",
        )


def _raters(analysis: Analysis) -> Iterator[Conclusion]:
    table, reasons = analysis.annotators, analysis.flags.groupby("rater", sort=False)["message"]
    compared = analysis.annotator_dimensions.groupby("rater")["compared"].max()
    few = int((compared < LEAST_ITEMS).sum())
    unjudged = (
        f" {counted(few, 'rater')} shared under {LEAST_ITEMS} items with others, too few to judge."
        * bool(few)
    )
    if reasons.ngroups:
        said = [
            f"{rater} {joined(messages[:2])}." for rater, messages in list(reasons)[:_MOST_NAMED]
        ]
        before, after = main_alphas(analysis), analysis.without_flagged["alpha"].dropna()
        changes = [
            f"from {fixed(before[name])} to {fixed(one)} for {spoken(name)}"
            for name, one in after.items()
            if abs(one - before[name]) >= 0.015
        ]
        if len(after):
            who = "them" if reasons.ngroups > 1 else "this rater"
            change = f"go {joined(changes, 8)}" if changes else "hardly change"
            said.append(f"Without {who}, alpha would {change}.")
        yield Conclusion(
            f"{counted(reasons.ngroups, 'rater')} of {len(table):,} should be looked at: "
            f"{joined(analysis.flags['rater'].unique())}.",
            f"{' '.join(said)} Their ratings still count, unless you pass --drop.{unjudged}",
            "annotators",
        )
    elif len(table) - few < 3:
        detail = f"That takes three raters who each share {LEAST_ITEMS} items with others."
        yield Conclusion("There are too few ratings to compare the raters.", detail, "annotators")
    else:
        checks = "disagreement, bias and straight-lining" + ", and for haste" * ("fast" in table)
        yield Conclusion(
            "No rater stands out.", f"They were checked for {checks}.{unjudged}", "annotators"
        )


def _consistency(analysis: Analysis) -> Iterator[Conclusion]:
    table = analysis.consistency
    if table.empty:
        return
    raters = analysis.annotators.dropna(subset="repeated")
    same = (table["same"] * table["repeated"]).sum() / table["repeated"].sum()
    said = []
    if len(known := raters["consistency"].dropna()):
        lowest = f"; {known.idxmin()} has the lowest, {fixed(known.min())}" * (len(known) > 1)
        said.append(
            f"Consistency is 1 at best and 0 by chance. The median rater has "
            f"{fixed(known.median())}{lowest}."
        )
    if few := int((raters["repeated"] < LEAST_ITEMS).sum()):
        said.append(f"{counted(few, 'rater')} had under {LEAST_ITEMS} repeats, too few to judge.")
    yield Conclusion(
        f"Hearing a clip again, raters gave the same answer {percent(same)} of the time.",
        " ".join([*said, "Only first answers count towards labels and reliability."]),
        "consistency",
    )


def _recognition(analysis: Analysis) -> Iterator[Conclusion]:
    table = analysis.confusion
    if not table["as_intended"].any():
        return
    hits = table.assign(votes=table["votes"] * table["as_intended"]).groupby("emotion")["votes"]
    rates = hits.sum() / table.groupby("emotion")["votes"].sum()
    detail = f"That is of {counted(table['votes'].sum(), 'answer')}."
    if rates.min() < rates.max():
        detail += (
            f" It runs from {percent(rates.min())} for {rates.idxmin()} to "
            f"{percent(rates.max())} for {rates.idxmax()}."
        )
    if len(missed := table[~table["as_intended"]]):
        worst = missed.loc[missed["share"].idxmax()]
        detail += (
            f" The commonest confusion is {worst['emotion']} heard as {worst['perceived']} "
            f"({percent(worst['share'])})."
        )
    share = hits.sum().sum() / table["votes"].sum()
    headline = f"Raters chose the intended emotion {percent(share)} of the time."
    yield Conclusion(headline, detail, "recognition")


def _clipping(analysis: Analysis) -> Iterator[Conclusion]:
    ratings, rates, fences = analysis.counted, analysis.outlier_rates, analysis.fences
    scales = [scale for name, scale in ratings.scales.items() if name not in LISTENING]
    if not scales:
        return
    if fences.empty:
        yield Conclusion(
            "Nothing was clipped, since the emotions are not known.",
            "Fences around all utterances at once would flatten their real differences. Give an "
            "emotion column or a corpus, or else ask with --clip-unlabelled.",
            "labels",
        )
        return
    total, moved = rates["ratings"].sum(), analysis.moved
    expected = (rates["expected"] * rates["ratings"]).sum() / total
    share = rates["outliers"].sum() / total
    said = [
        "With this design and this much ordinary noise, honest raters can expect "
        f"{percent(expected)} of their ratings outside the fences"
        + (", so this rate is no fault." if share < 1.2 * expected + 0.01 else ": less than this."),
        "Clipping pulls labels towards the intended emotion: it moved "
        f"{counted(len(moved), 'label') if len(moved) else 'no label'} "
        f"by more than {far(scales[0]):.2g}"
        + (f", the furthest by {fixed(abs(moved['shift'].iloc[0]), 1)}." if len(moved) else "."),
    ]
    if len(flat := fences[~fences["applied"]]):
        cells = joined(f"{one.dimension} of {one.emotion}" for one in flat.itertuples())
        said.append(f"Nothing was clipped where the IQR is 0: {cells}.")
    if len(few := fences.loc[fences["utterances"] < _FEW_UTTERANCES, "emotion"].unique()):
        said.append(f"The fences of {joined(few)} rest on under {_FEW_UTTERANCES} utterances each.")
    if (lacking := int(ratings.emotions.isna().sum())) and not analysis.settings.clip_unlabelled:
        said.append(f"For want of an emotion, {counted(lacking, 'item')} went unclipped.")
    headline = f"{percent(share)} of the ratings were clipped."
    yield Conclusion(headline, " ".join(said), "clipping")


def _effects(analysis: Analysis, symptoms: Symptoms) -> str:
    titles = {group.name: group.title for group in analysis.groups}
    said = []
    for name, row in symptoms.found.iterrows():
        slopes = symptoms.models[name].params[1:]
        ways = [
            f"{way} with {joined(map(spoken, slopes.index[chosen]))}"
            for way, chosen in (("rises", slopes > 0), ("falls", slopes < 0))
            if chosen.any()
        ]
        said.append(
            f"the outlier rate for {titles[name]} {' and '.join(ways)} (R\u00b2 = "
            f"{fixed(row['r_squared'])}, corrected permutation {p_is(row['p_corrected'])})"
        )
    return "; ".join(said)


def _symptoms(analysis: Analysis) -> Iterator[Conclusion]:
    if (symptoms := analysis.symptoms) is None:
        return
    if symptoms.overview.empty:
        cause = (
            f"That takes {LEAST_RATERS} raters with a whole questionnaire and {LEAST_RATINGS} "
            f"ratings in a group; {symptoms.raters:,} have a questionnaire."
            if analysis.groups
            else "No emotion is in a high or low group. Give emotions, or define a --group."
        )
        yield Conclusion("The SCL-90 scores could not be analysed.", cause, "annotators")
        return
    everyone = symptoms.raters == len(analysis.annotators)
    among = f"Among the {symptoms.raters:,} raters{'' if everyone else ' with a questionnaire'}"
    chosen = int((symptoms.overview["predictors"] != "").sum())
    if len(symptoms.found):
        headline = "Raters' SCL-90 scores predict their outlier rates."
        detail = f"{among}, {_effects(analysis, symptoms)}. That is an association, not a cause."
    else:
        headline = "There is no evidence that SCL-90 scores predict outlier rates."
        detail = f"{among}, stepwise regression found " + (
            f"a model for {counted(chosen, 'group')} of {len(symptoms.overview)}, but no better "
            f"than chance: shuffled questionnaires give a model "
            f"{percent(symptoms.chance)} of the time."
            if chosen
            else "no model for any group."
        )
    if (rest := symptoms.unflagged) and len(rest.overview):
        if len(rest.found) and rest.found["predictors"].equals(symptoms.found["predictors"]):
            detail += " It holds without the flagged raters."
        elif len(rest.found):
            detail += f" Without the flagged raters, {_effects(analysis, rest)}."
        elif len(symptoms.found):
            headline = "SCL-90 scores predict outlier rates only with the flagged raters in."
            detail += " Without the flagged raters, no model is better than chance."
    yield Conclusion(headline, detail, "symptoms")


def _listening(analysis: Analysis) -> Iterator[Conclusion]:
    if names := [name for name in LISTENING if name in analysis.counted.scales]:
        failed, limit = analysis.listening, analysis.settings.listening_limit
        heard = int(analysis.labels[names].notna().any(axis=1).sum())
        counts = (f"{(failed['check'] == name).sum():,} in {name}" for name in names)
        detail = f"Under a mean of {limit:g}: {joined(counts)}. Neutral speech need only be clear."
        flat = failed.loc[failed["check"] == "expressiveness", "utterance"]
        if unknown := int(analysis.counted.emotions[flat].isna().sum()):
            detail += (
                f" But {unknown:,} of those that failed in expressiveness may be neutral, for want "
                "of an intended emotion. Give an emotion column, or a corpus that has one."
            )
        yield Conclusion(
            f"{failed['utterance'].nunique():,} of {counted(heard, 'utterance')} failed the "
            "listening screen.",
            detail,
            "listening",
        )
