"""Analyse ratings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.formats.cells import matched
from corpuskit_annotation.analysis import annotators, consistency, fences, hearing, outliers
from corpuskit_annotation.analysis.flags import flags
from corpuskit_annotation.analysis.groups import Group, group_rates, groups_of
from corpuskit_annotation.analysis.habits import habits
from corpuskit_annotation.analysis.labels import numeric_labels, vote_labels
from corpuskit_annotation.analysis.listening import listening_findings
from corpuskit_annotation.analysis.settings import Settings
from corpuskit_annotation.analysis.symptoms import Symptoms, symptoms
from corpuskit_annotation.reading.headings import LISTENING
from corpuskit_annotation.reading.ratings import Ratings
from corpuskit_annotation.statistics.panel import TOLERANCE
from corpuskit_annotation.statistics.reliability import CATEGORY, main_agreement, reliability

UNLABELLED = "(no emotion)"
MOST_EMOTIONS = 1000

_SHOWN_HABITS = ["same_answer", "longest_run", "flat", "median_time", "fast", "replays"]
_SHOWN_HABITS += ["repeated", "consistency"]


@dataclass(frozen=True, repr=False)
class Analysis:
    """The results, as the tables that docs/ratings.md describes."""

    ratings: Ratings
    """As read."""
    counted: Ratings
    """Without the dropped raters. Every table is of these."""
    settings: Settings
    labels: pd.DataFrame
    label_columns: dict[str, list[str]]
    """By dimension."""
    moved: pd.DataFrame
    reliability: pd.DataFrame
    fences: pd.DataFrame
    vectors: pd.DataFrame
    outlier_rates: pd.DataFrame
    groups: list[Group]
    group_rates: pd.DataFrame
    annotators: pd.DataFrame
    annotator_dimensions: pd.DataFrame
    consistency: pd.DataFrame
    confusion: pd.DataFrame
    effort: pd.DataFrame
    flags: pd.DataFrame
    without_flagged: pd.DataFrame
    listening: pd.DataFrame
    symptoms: Symptoms | None

    def __repr__(self) -> str:
        return f"Analysis of {self.counted!r}"


def analyse(
    ratings: Ratings, *, scl90: pd.DataFrame | None = None, settings: Settings | None = None
) -> Analysis:
    """Labels, reliability and checks on the raters. ``scl90`` is what ``read_scl90`` returns."""
    if not isinstance(ratings, Ratings) or not isinstance(scl90, pd.DataFrame | None):
        raise UsageError("analyse takes what read_ratings and read_scl90 return.")
    settings = settings or Settings()
    counted = _without(ratings, settings.drop)
    panels, raters = counted.panels, counted.raters
    measures = {
        name: annotators.measures(name, panel).set_axis(raters) for name, panel in panels.items()
    }
    by_dimension = _stacked(measures, ["rater"], annotators.MEASURES).query("ratings > 0")
    ways = habits(counted, settings.fastest)
    twice = {name: consistency.consistency(counted, name) for name in panels}
    repeated = _stacked(twice, ["rater"], consistency.MEASURES)
    if len(repeated):
        ways = ways.join(consistency.overall(repeated))
    flagged = flags(by_dimension, ways, counted.scales)
    trusted = ~raters.isin(flagged["rater"])

    emotions = _classes(counted, settings)
    clippings = {
        name: fences.clipping(panels[name], emotions, pooled=settings.fences == "pooled")
        for name in counted.scales
        if name not in LISTENING
    }
    rates = {
        name: outliers.outlier_rates(
            one, raters, outliers.honest_rates(one, trusted, counted.scales[name])
        )
        for name, one in clippings.items()
    }
    all_rates = _stacked(rates, ["rater", "emotion"], outliers.RATE_COLUMNS)
    groups = groups_of(emotions.categories, clippings, settings.groups)
    by_group = group_rates(all_rates, groups)

    columns = {
        name: vote_labels(panel, counted.table[CATEGORY].cat.categories)
        if name == CATEGORY
        else numeric_labels(
            name, panel, clippings[name].clipped if name in clippings else None, measures[name]
        )
        for name, panel in panels.items()
    }
    labels = _labels(counted, columns)
    bounds = {name: one.fences.query("ratings > 0") for name, one in clippings.items()}
    vectors = {name: fences.vectors(one) for name, one in clippings.items()}
    return Analysis(
        ratings=ratings,
        counted=counted,
        settings=settings,
        labels=labels,
        label_columns={name: list(own) for name, own in columns.items()},
        moved=_moved(labels, {name: counted.scales[name] for name in clippings}),
        reliability=reliability(panels),
        fences=_stacked(bounds, ["emotion"], fences.FENCE_COLUMNS),
        vectors=_stacked(vectors, ["emotion"], fences.VECTOR_COLUMNS),
        outlier_rates=all_rates,
        groups=groups,
        group_rates=by_group,
        annotators=_overview(ways, by_dimension, all_rates, flagged),
        annotator_dimensions=by_dimension.reset_index(drop=True),
        consistency=repeated,
        confusion=hearing.confusion(counted),
        effort=hearing.effort(counted),
        flags=flagged,
        without_flagged=_without_flagged(counted, trusted),
        listening=listening_findings(counted, labels, settings.listening_limit),
        symptoms=None if scl90 is None else symptoms(scl90, by_group, raters[~trusted], settings),
    )


def far(scale: tuple[float, float]) -> float:
    """How far clipping must move a label to be listed: half a point, or that share of a slider."""
    width = scale[1] - scale[0]
    return 0.5 if 3 <= width <= 10 else width / 12


def _without(ratings: Ratings, drop: Sequence[str]) -> Ratings:
    if not len(drop):
        return ratings
    asked = pd.Series(list(drop), dtype="str")
    names = matched(asked, ratings.raters)
    if names.isna().any():
        raise UnknownNameError("rater", asked[names.isna()].iloc[0], ratings.raters)
    table = ratings.table[~ratings.table["rater"].isin(names)].reset_index(drop=True)
    if emptied := [name for name in ratings.dimensions if table[name].isna().all()]:
        raise UsageError(f"Without {listing(names)}, nobody has rated {listing(emptied)}.")
    return replace(ratings, table=table.assign(rater=table["rater"].cat.remove_unused_categories()))


def _classes(ratings: Ratings, settings: Settings) -> pd.Categorical:
    emotions = ratings.emotions.fillna(UNLABELLED) if settings.clip_unlabelled else ratings.emotions
    if emotions.nunique() > MOST_EMOTIONS:
        raise UsageError(
            f"{emotions.nunique():,} different emotions are over the limit of {MOST_EMOTIONS:,}. "
            "To do without that column, pass --column emotion=."
        )
    return pd.Categorical(emotions.astype("str"))


def _stacked(tables: Mapping[str, pd.DataFrame], keys: list[str], rest: list[str]) -> pd.DataFrame:
    """A table for each dimension, as one."""
    columns = [*keys, "dimension", *rest]
    if not (tables := {name: table for name, table in tables.items() if len(table)}):
        return pd.DataFrame(columns=columns).astype(dict.fromkeys(rest, float))
    return pd.concat(tables, names=["dimension"]).reset_index()[columns]


def _labels(ratings: Ratings, columns: Mapping[str, Mapping[str, object]]) -> pd.DataFrame:
    flat = {name: values for own in columns.values() for name, values in own.items()}
    if len(flat) < sum(map(len, columns.values())) or "item" in flat:
        raise UsageError(f"The labels of {listing(columns, 12)} would share a name. Rename one.")
    return pd.DataFrame({"emotion": ratings.emotions, **flat}, ratings.items)


def _moved(labels: pd.DataFrame, scales: Mapping[str, tuple[float, float]]) -> pd.DataFrame:
    tables = {}
    for name, scale in scales.items():
        table = labels[["emotion"]].assign(mean=labels[name], clipped=labels[f"{name}_clipped"])
        table["shift"] = table["clipped"] - table["mean"]
        tables[name] = table[table["shift"].abs() > far(scale) + TOLERANCE]
    moved = _stacked(tables, ["item"], ["emotion", "mean", "clipped", "shift"])
    return moved.sort_values("shift", key=abs, ascending=False, kind="stable", ignore_index=True)


def _overview(
    ways: pd.DataFrame, measures: pd.DataFrame, rates: pd.DataFrame, flagged: pd.DataFrame
) -> pd.DataFrame:
    """A row for each rater, with means over the dimensions."""
    numeric = measures[measures["dimension"] != CATEGORY]
    means = ["agreement", "bias", "spread_ratio", "alpha_change", "label_shift"]
    means = (numeric if len(numeric) else measures).groupby("rater")[means].mean()
    rates = outliers.pooled(rates, ["rater"])[["rate", "expected"]].add_prefix("outlier_")
    checks = flagged.drop_duplicates(["rater", "check"]).groupby("rater")["check"].agg(" ".join)
    table = ways[["items"]].join([means, rates, ways.filter(_SHOWN_HABITS)])
    return table.assign(flags=checks.reindex(table.index).fillna(""))


def _without_flagged(ratings: Ratings, trusted: np.ndarray) -> pd.DataFrame:
    """By dimension: alpha without all the flagged raters, and the change to the labels."""
    rows = {}
    for name, panel in ratings.panels.items() if not trusted.all() else ():
        rest = panel.where(trusted[panel.rater])
        agreement = main_agreement(name, rest)
        shift = pd.Series(rest.item_means(rest.value) - panel.item_means(panel.value)).abs()
        rows[name] = (
            agreement.alpha().value if agreement.defined else np.nan,
            np.nan if name == CATEGORY else shift.mean(),
            int(((panel.counts > 0) & (rest.counts == 0)).sum()),
        )
    return pd.DataFrame.from_dict(rows, "index", columns=["alpha", "label_shift", "left_unrated"])
