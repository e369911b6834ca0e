"""Find the 90 items, or the nine factors, among a questionnaire's columns."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import groupby

import pandas as pd

from corpuskit.formats.cells import BLANKS, decimal, plain
from corpuskit_annotation.scl90.scoring import FACTORS, ITEMS

WORDS = {
    word: score
    for score, words in enumerate(
        (
            "没有 从无 无 notatall",
            "很轻 轻度 alittlebit alittle",
            "中等 中度 moderately",
            "偏重 相当重 quiteabit",
            "严重 extremely",
        )
    )
    for word in words.split()
}
# Wenjuanxing's numeric export writes -2 for an empty answer and -3 for a skipped one.
UNANSWERED = (*BLANKS, ".", "-2", "-3")

_FACTOR_NAMES = (
    "somatization somatisation somatic som 躯体化",
    "obsessivecompulsive obsessivecompulsivesymptoms obsessioncompulsion oc obs 强迫 强迫症状",
    "interpersonalsensitivity interpersonal sensitivity is int 人际关系敏感 人际敏感 人际关系",
    "depression dep 抑郁 忧郁",
    "anxiety anx 焦虑",
    "hostility hos 敌对 敌对性 敌意",
    "phobicanxiety phobia phobic phob pho 恐怖 恐惧 恐怖性焦虑",
    "paranoidideation paranoia paranoid par 偏执",
    "psychoticism psy 精神病性",
)
_FACTOR_OF = {
    name: factor
    for number, (factor, names) in enumerate(zip(FACTORS, _FACTOR_NAMES, strict=True), 1)
    for name in (*names.split(), f"x{number}")
}
# Questions on the person whose answers are small numbers too.
_PERSONAL = re.compile(
    r"^(您的|你的)?(性别|年龄|年龄段|年级|学历|专业|民族|婚姻状况|职业|序号|总分)|"
    r"^(whatis)?(your)?(sex|gender|age|agegroup|grade|year|education|handedness|group|total)\W*$"
)

_PERSONAL_OR_SURVEY = re.compile(r"(?i)^(q|scl|item)\D{0,8}\d|姓名|提交答卷时间|^\d+、")


class UnclearError(ValueError):
    """The cause, without the file."""


def worded(cell: str) -> int | None:
    """The score of an answer in words, which may follow its letter or number."""
    return WORDS.get(re.sub(r"^[a-e\d]\W+|^\d|\W+\d?\W*$", "", plain(cell)))


def factor_of(heading: str) -> str | None:
    bare = re.sub(r"^scl\W*(90)?|\(.*\)|[\W_]|mean|score|因子|均分|得分|分$", "", plain(heading))
    return _FACTOR_OF.get(bare)


def is_questionnaire(name: str, headings: list[str]) -> bool:
    """By a sheet's or file's name, the factors' names, or some 90 numbered questions."""
    numbers = {found[1] for heading in headings if (found := number_of(heading))}
    items = ITEMS <= len(numbers) <= ITEMS + 20 and any(map(_PERSONAL_OR_SURVEY.search, headings))
    factors = len(set(map(factor_of, headings)) - {None}) > len(FACTORS) // 2
    return bool(re.search(r"scl\W?90|^scl$|症状自评", plain(name))) or factors or items


def number_of(heading: str) -> tuple[str, int] | None:
    """What stands before a question's number, and the number: "Q12" or "12、wording"."""
    found = re.match(
        r"(\D{0,12}?(?:(?<=scl)\W?90(?=\W*r?\W*\D*\d))?\D{0,6}?)(\d{1,3})(?!\d)", _spaced(heading)
    )
    return (found[1], int(found[2])) if found else None


def _spaced(heading: str) -> str:
    return " ".join(map(plain, re.split(r"[\s_]+", heading)))


def item_columns(table: pd.DataFrame, first: str | None) -> list[str]:
    """The headings of items 1 to 90, or none if the table has nothing like that many."""
    answers = [heading for heading in table if _holds_answers(heading, table[heading])]
    if len(answers) < ITEMS // 2:
        return []
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for heading in answers:
        if number := number_of(heading):
            families[number[0]][number[1]] = heading
    places = max(families.values(), key=len, default={})
    kind = "questions"
    if len(places) < ITEMS // 2:
        kind, places = "columns", {table.columns.get_loc(one) + 1: one for one in answers}
    runs = [
        [place for _, place in run]
        for _, run in groupby(enumerate(sorted(places)), lambda pair: pair[1] - pair[0])
    ]
    if first is not None:
        starts = [p for p, heading in places.items() if plain(first) in (str(p), plain(heading))]
        runs = [run[run.index(p) :][:ITEMS] for run in runs for p in starts if p in run]
        if not runs:
            raise UnclearError(f"--scl90-first {first} is not among the {kind} with answers.")
    run = max(runs, key=len)
    if len(run) != ITEMS:
        mend = (
            "Say which is item 1 with --scl90-first NUMBER."
            if len(run) > ITEMS
            else "Is one missing, or filled with something else?"
        )
        raise UnclearError(
            f"{kind} {run[0]} to {run[-1]} hold answers, which makes {len(run)} and not 90. {mend}"
        )
    return [places[place] for place in run]


def _holds_answers(heading: str, cells: pd.Series) -> bool:
    """Most cells do, so that one mistyped answer is reported and does not hide its column."""
    if _PERSONAL.search(re.sub(r"^q?\d+\W*", "", plain(heading))):
        return False
    counts = cells.value_counts()
    fitting = sum(
        count * (1 if worded(cell) is not None or decimal(cell) in range(6) else -1)
        for cell, count in counts.items()
        if plain(cell) not in UNANSWERED
    )
    return bool(fitting >= 0)
