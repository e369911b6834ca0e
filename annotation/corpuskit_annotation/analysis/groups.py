"""The high and low groups of emotions on each dimension (Table 5 of the paper)."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit_annotation.analysis.outliers import pooled
from corpuskit_annotation.reading.headings import folded
from corpuskit_annotation.reading.shape import own_name

_JOY = "happy happiness joy ij 高兴 开心 快乐 喜悦 pleasure pleasant mj 愉快 愉悦"
_ANGER = "anger angry ia 愤怒 生气 indifference indifferent ma 冷漠"
_SORROW = "grief sorrow is 悲痛 sadness sad ms 悲伤 伤心 忧伤 哀伤 难过"
_TABLE_5 = {
    "pleasure_high": _JOY,
    "pleasure_low": f"{_ANGER} {_SORROW}",
    "arousal_high": f"{_JOY} {_ANGER}",
    "arousal_low": _SORROW,
    "dominance_high": f"{_JOY} {_ANGER}",
    "dominance_low": _SORROW,
}


@dataclass(frozen=True)
class Group:
    name: str
    dimension: str
    emotions: tuple[str, ...]

    @property
    def title(self) -> str:
        """ "high pleasure" for ``pleasure_high``."""
        return f"{self.name.rpartition('_')[2]} {self.dimension}"


def groups_of(
    emotions: Collection[str], dimensions: Collection[str], asked: Mapping[str, Sequence[str]]
) -> list[Group]:
    """Those of the paper's groups that the ratings have, with the user's in their place."""
    members = {name: words.split() for name, words in _TABLE_5.items()}
    for name, given in asked.items():
        dimension, _, level = name.rpartition("_")
        if own_name(dimension) not in dimensions:
            raise UsageError(
                f"A group is named after its dimension, like pleasure_high, and {name} is not. "
                f"The dimensions: {listing(dimensions)}."
            )
        for one in given:
            if folded(one) not in emotions:
                raise UnknownNameError("emotion", one, emotions)
        members[f"{own_name(dimension)}_{folded(level)}"] = [folded(one) for one in given]
    groups = (
        Group(name, name.rpartition("_")[0], tuple(one for one in emotions if one in words))
        for name, words in members.items()
    )
    return [group for group in groups if group.emotions and group.dimension in dimensions]


def group_rates(rates: pd.DataFrame, groups: Sequence[Group]) -> pd.DataFrame:
    """A row for each rater and group."""
    parts = [
        rates[(rates["dimension"] == one.dimension) & rates["emotion"].isin(one.emotions)].assign(
            group=one.name
        )
        for one in groups
    ]
    return pooled(
        pd.concat(parts or [rates[:0].assign(group="")]), ["rater", "group"]
    ).reset_index()
