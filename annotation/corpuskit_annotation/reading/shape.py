"""Work out how a table is arranged: which columns hold ratings, of what, and by whom."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from corpuskit.errors import UsageError, listing
from corpuskit.formats.cells import decimal
from corpuskit_annotation.reading.headings import (
    EMOTION,
    KEYS,
    TIME,
    VALUE,
    folded,
    halves,
    is_about_items,
    meaning,
    role_of,
    summaries,
)
from corpuskit_annotation.statistics.reliability import CATEGORY

CORNER = "(first column)"
"""Stands for the heading of a first column that has none."""


class ShapeError(ValueError):
    """The cause, without the file."""


@dataclass(frozen=True)
class Names:
    """What the user has said about the columns."""

    roles: dict[str, str] = field(default_factory=dict)
    """By folded heading."""
    without: frozenset[str] = frozenset()
    """Roles that no column is to be given."""
    dimension: str | None = None

    @classmethod
    def of(cls, columns: Mapping[str, str], dimension: str | None) -> Names:
        pairs = [(own_name(role), folded(heading.strip())) for role, heading in columns.items()]
        roles = {heading: role for role, heading in pairs if heading}
        if len(roles) < sum(bool(heading) for _, heading in pairs):
            raise UsageError("One column cannot have two roles.")
        without = frozenset(role for role, heading in pairs if not heading)
        return cls(roles, without, dimension and own_name(dimension))

    def meaning(self, heading: str) -> tuple[str, int] | None:
        role = self.roles.get(folded(heading))
        found = (role, -1) if role else meaning(heading)
        return None if found and found[0] in self.without else found

    def is_key(self, cell: str) -> bool:
        """Whether a cell could be one of the header's."""
        if len(cell) > 100 or decimal(cell) is not None:
            return folded(cell) in self.roles
        split = (halves(cell, self.roles, first=first) for first in (False, True))
        return bool(self.meaning(cell)) or (not self.dimension and any(split))


def own_name(dimension: str) -> str:
    """The project's name for a role or dimension; for one of the user's own, that in lower case."""
    return role_of(dimension) or re.sub(r"\W+", "_", folded(dimension)).strip("_")


@dataclass(frozen=True)
class Column:
    """A column of answers, with what its heading says of them. The rest is in each row's keys."""

    heading: str
    dimension: str | None = None
    rater: str | None = None
    item: str | None = None


@dataclass(frozen=True)
class Shape:
    keys: dict[str, str]
    """The headings of the item, rater and dimension columns that there are."""
    columns: list[Column]
    unused: list[str]

    @property
    def has_items(self) -> bool:
        return "item" in self.keys or any(column.item for column in self.columns)

    @property
    def has_raters(self) -> bool:
        return "rater" in self.keys or any(column.rater for column in self.columns)

    @property
    def has_ratings(self) -> bool:
        return any(column.dimension not in (EMOTION, TIME) for column in self.columns)


def shape_of(
    headings: Sequence[str],
    names: Names,
    *,
    single: str | None = None,
    counters: Collection[str] = (),
    private: bool = False,
) -> Shape:
    """``single`` is the one dimension that the sheet or file is named after.

    ``counters`` only number the rows. A ``private`` table may be a questionnaire, so that only
    columns which name a dimension are read.
    """
    found: dict[str, list[tuple[int, str]]] = {}
    for heading in headings:
        if meant := names.meaning(heading):
            rank = meant[1] + 1000 * (heading in counters and meant[1] >= 0)
            found.setdefault(meant[0], []).append((rank, heading))
    emotions = sorted(found.get(EMOTION, []))
    if len(emotions) > 1 and re.search("intended|target|目标", folded(emotions[0][1])):
        found.setdefault(CATEGORY, emotions[1:2])
    best = {role: min(options)[1] for role, options in found.items()}
    keys = {role: best.pop(role) for role in KEYS if role in best}
    if CORNER in headings and "item" not in keys and CORNER not in keys.values():
        keys["item"] = CORNER
    value, about = best.pop(VALUE, None), {r: best.pop(r) for r in (EMOTION, TIME) if r in best}
    rest = [h for h in headings if h not in (*keys.values(), *about.values(), CORNER)]
    both = "rater" in keys and keys.get("item", CORNER) != CORNER
    if not both and {"b", "c"} <= set(map(folded, rest)) and not names.roles:
        best = {
            role: heading for role, heading in best.items() if len(heading) > 1
        }  # Raters A to D.
    wide = [] if both and best else _wide(rest, names)
    single = None if "dimension" in keys else names.dimension or single
    if private:
        columns = _long_or_wide(found, best, wide, keys)
    elif value and ("dimension" in keys or not (best or wide)):
        columns = [Column(value, None if "dimension" in keys else single or VALUE)]
    elif (
        not both and not wide and ("dimension" in keys or names.dimension or (single and not best))
    ):
        columns = _matrix(rest, single, "item" if "rater" in keys else "rater")
    else:
        columns = _long_or_wide(found, best, wide, keys)
    if any(column.rater for column in columns):
        keys.pop("rater", None)
    elif any(column.item for column in columns):
        keys["rater"] = keys.get("rater") or keys["item"]
        keys.pop("item", None)
        about = {}
    if all(column.dimension for column in columns):
        keys.pop("dimension", None)
    columns += [Column(heading, role) for role, heading in about.items()]
    used = {CORNER, *keys.values(), *(column.heading for column in columns)}
    return Shape(keys, columns, [heading for heading in headings if heading not in used])


def _long_or_wide(
    found: Mapping[str, list[tuple[int, str]]],
    best: Mapping[str, str],
    wide: list[tuple[str, str, str]],
    keys: Mapping[str, str],
) -> list[Column]:
    whose = {whose for _, _, whose in wide}
    # In a row for each rater, the headings name items. A column of ids can be of either.
    item = keys.get("item", CORNER)
    vague = folded(item) in (CORNER, "id", "编号")
    by_row = (item == CORNER and "rater" in keys) or (
        vague and bool(keys) and all(role_of(re.sub(r"[\W_]*\d.*", "", w)) == "item" for w in whose)
    )
    rated = {dimension for _, dimension, _ in wide}
    if wide and (not best or (len(whose) > 1 and not by_row and rated >= best.keys())):
        return [Column(h, d, None, w) if by_row else Column(h, d, w) for h, d, w in wide]
    for role in best:
        if len(found[role]) > 1 and min(found[role])[0] >= 0:
            twice = listing(heading for _, heading in found[role])
            raise ShapeError(f"{twice} all mean {role}. Choose with --column {role}=HEADING.")
    return [Column(heading, role) for role, heading in best.items()]


def _wide(headings: list[str], names: Names) -> list[tuple[str, str, str]]:
    """Each heading that names a dimension and a rater, with those two."""
    splits = [
        {h: one for h in headings if (one := halves(h, names.roles, first=first))}
        for first in (False, True)
    ]
    skipped = summaries(whose for split in splits for _, _, whose in split.values())
    readings = [
        {
            h: one
            for h, one in split.items()
            if one[2] not in skipped and one[0] not in names.without
        }
        for split in splits
    ]
    most, fewest = sorted(readings, key=len, reverse=True)
    if most and len(most) == len(fewest):
        raise ShapeError(
            f"in {listing(most, 3)}, either part could be the rater. Spell the dimensions out."
        )
    dimensions = {dimension for dimension, _, _ in most.values()}
    if len(dimensions) == 1 and all(re.fullmatch(r"[A-Za-z]\d+", heading) for heading in most):
        return []  # A1, A2 and A3 are as likely three annotators as three ratings of arousal.
    # "emotion_id" and "start time" are about the item, unless the same word names a rater too.
    raters = {whose for dimension, _, whose in most.values() if dimension not in (EMOTION, TIME)}
    if not raters and sum(dimension == EMOTION for dimension, _, _ in most.values()) > 1:
        raters = {whose for dimension, _, whose in most.values() if dimension == EMOTION}
    return [
        (heading, CATEGORY if dimension == EMOTION else dimension, whose)
        for heading, (dimension, _, whose) in most.items()
        if whose in raters
    ]


def _matrix(headings: list[str], dimension: str | None, role: str) -> list[Column]:
    numbers = [number for heading in headings if (number := decimal(heading)) is not None]
    if role == "rater" and len(numbers) == len(headings) and numbers != sorted(numbers):
        raise ShapeError("its first row holds numbers. Add a row that names the raters.")
    skipped = summaries(headings) | set(filter(is_about_items, headings))
    return [Column(h, dimension, **{role: h}) for h in headings if h not in skipped]
