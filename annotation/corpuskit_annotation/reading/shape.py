"""Work out how a table is arranged: which columns hold ratings, of what, and by whom."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from corpuskit.errors import UsageError, listing
from corpuskit.formats.cells import decimal
from corpuskit_annotation.reading.headings import (
    EMOTION,
    KEYS,
    TIME,
    VALUE,
    dimension_of,
    folded,
    halves,
    is_summary,
    meaning,
    role_of,
)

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


def shape_of(headings: Sequence[str], names: Names, title: str) -> Shape:
    """``title`` is the name of the sheet or file, which can say what its one dimension is."""
    found: dict[str, list[tuple[int, str]]] = {}
    for heading in headings:
        if meant := names.meaning(heading):
            found.setdefault(meant[0], []).append((meant[1], heading))
    best = {role: min(options)[1] for role, options in found.items()}
    keys = {role: best.pop(role) for role in KEYS if role in best}
    if CORNER in headings and "item" not in keys:
        keys["item"] = CORNER
    value, about = best.pop(VALUE, None), {r: best.pop(r) for r in (EMOTION, TIME) if r in best}
    rest = [h for h in headings if h not in (*keys.values(), *about.values(), CORNER)]
    single = names.dimension or dimension_of(title, names.roles)
    own = None if "dimension" in keys else single
    if value and ("dimension" in keys or not best):
        columns = [Column(value, None if "dimension" in keys else single or VALUE)]
    elif not {"item", "rater"} <= keys.keys() and (
        "dimension" in keys or names.dimension or (single and not best and not _wide(rest, names))
    ):
        columns = _matrix(rest, own, "item" if "rater" in keys else "rater")
    else:
        columns = _long_or_wide(found, best, rest, keys, names)
    if any(column.rater for column in columns):
        keys.pop("rater", None)
    elif any(column.item for column in columns):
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
    rest: list[str],
    keys: Mapping[str, str],
    names: Names,
) -> list[Column]:
    both = "rater" in keys and keys.get("item", CORNER) != CORNER
    wide = [] if both and best else _wide(rest, names)
    # In a row for each rater, the headings name items.
    by_row = "rater" in keys and not both
    whose = {whose for _, _, whose in wide}
    if len(whose) > 1 and not (best and by_row):
        return [Column(h, d, None, w) if by_row else Column(h, d, w) for h, d, w in wide]
    for role in best:
        if len(found[role]) > 1 and min(found[role])[0] >= 0:
            twice = listing(heading for _, heading in found[role])
            raise ShapeError(f"{twice} all mean {role}. Choose with --column {role}=HEADING.")
    if not best and not both:
        return [Column(*one) for one in wide if not by_row]
    return [Column(heading, role) for role, heading in best.items()]


def _wide(headings: list[str], names: Names) -> list[tuple[str, str, str]]:
    """Each heading that names a dimension and a rater, with those two."""
    readings = []
    for first in (False, True):
        split = {heading: halves(heading, names.roles, first=first) for heading in headings}
        kept = {h: one for h, one in split.items() if one and not is_summary(one[2])}
        readings.append({h: one for h, one in kept.items() if one[0] not in names.without})
    most, fewest = sorted(readings, key=len, reverse=True)
    if most and len(most) == len(fewest):
        raise ShapeError(
            f"in {listing(most, 3)}, either part could be the rater. Spell the dimensions out."
        )
    spellings = {spelling for _, spelling, _ in most.values()}
    if len(spellings) == 1 and len(*spellings) == 1 and folded(*spellings) not in names.roles:
        return []  # A1, A2 and A3 are as likely three annotators as three ratings of arousal.
    # "emotion_id" and "start time" are about the item, unless the same word names a rater too.
    raters = {whose for dimension, _, whose in most.values() if dimension not in (EMOTION, TIME)}
    return [(h, one[0], one[2]) for h, one in most.items() if one[2] in raters or not raters]


def _matrix(headings: list[str], dimension: str | None, role: str) -> list[Column]:
    numbers = [decimal(heading) for heading in headings]
    if role == "rater" and None not in numbers and numbers != sorted(numbers):  # type: ignore[type-var]
        raise ShapeError("its first row holds numbers. Add a row that names the raters.")
    return [Column(h, dimension, **{role: h}) for h in headings if not is_summary(h)]
