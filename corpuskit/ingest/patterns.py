"""Read a file's stream, id and labels from its path, by a layout's patterns."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from corpuskit.errors import UsageError
from corpuskit.formats import audio, ema, table, tiers, video
from corpuskit.ingest.expressions import Expression
from corpuskit.ingest.layout import FOLDER_FIELDS, PLACEHOLDER, Layout

_SUFFIXES = {
    "audio": audio.SUFFIXES,
    "ema": ema.SUFFIXES,
    "egg": audio.SUFFIXES,
    "video": video.SUFFIXES,
    "sheet": table.SUFFIXES,
    "notes": table.SUFFIXES,
    "cuts": (*tiers.OWN_SUFFIXES, *table.SUFFIXES),
    "tiers": tiers.OWN_SUFFIXES,
}
# Formats that a pattern takes only if it ends in their extension.
_ON_REQUEST = {"audio": (".mat",), "egg": (".mat",), "tiers": tiers.SUFFIXES}
_LONGEST_LABEL = 100_000
_STARS = re.compile(r"\*+")


class Hit(NamedTuple):
    """A file that fits a pattern."""

    path: str
    """Relative to the source, with forward slashes."""
    kind: str
    """A key of the layout's ``[files]``, or "sheet"."""
    rank: tuple[int, int]
    """Of two files for one place, the lower rank is used: by pattern, then by extension."""
    folder: str
    """The part of the path before the pattern."""
    codes: dict[str, str]


class Patterns:
    """A layout's patterns, compiled. Letter case is ignored, and any folders may come first."""

    def __init__(self, layout: Layout, source_name: str) -> None:
        self._layout = layout
        self._source_name = source_name
        self._spelled = cache(self._spell)
        self._looked_up = cache(self._look_up)
        self._forms = {
            name: Expression(form, form)
            for name, form in layout.fields.items()
            if isinstance(form, str)
        }
        sheets = layout.sheet.file if layout.sheet else []
        written = [
            (kind, rank, pattern.replace("\\", "/").removeprefix("./"))
            for kind in (*_SUFFIXES, "ignore")
            for rank, pattern in enumerate(sheets if kind == "sheet" else layout.patterns(kind))
        ]
        # The most particular first, so that `*` takes only what no other pattern wants.
        written.sort(key=lambda one: -len(PLACEHOLDER.sub("", one[2])))
        written.sort(key=lambda one: (one[0] != "ignore", -one[2].count("/"), one[2] == "*"))
        self._compiled = [
            (kind, rank, *self._compile(kind, text), text) for kind, rank, text in written
        ]

    def match(self, path: str) -> list[Hit]:
        """What a file is. It is several things only if those share a pattern."""
        hits: list[Hit] = []
        first = None
        for kind, rank, expression, fields, text in self._compiled:
            if first in (None, text) and (found := expression.fit(path)):
                folder, suffix = found.group("before", "suffix")
                if not suffix.isascii():  # In any case, "i" is also the Turkish ones.
                    continue
                first, order = text, _SUFFIXES[kind].index(suffix.lower()) if suffix else 0
                codes = {name: self._spelled(name, found[group]) for name, group in fields}
                hits.append(Hit(path, kind, (rank, order), folder or "", codes))
        return hits

    def id(self, hit: Hit) -> str:
        return self._fill(self._layout.id, hit.folder, hit.codes)

    def labels(self, hits: list[Hit]) -> dict[str, str]:
        """The fields of one take's files with their codes looked up, and the layout's labels."""
        codes = {name: code for hit in reversed(hits) for name, code in hit.codes.items()}
        values = {name: self.meaning(name, code) for name, code in codes.items()}
        values["id"] = self.id(hits[0])
        for name, template in self._layout.labels.items():
            values[name] = self._fill(template, hits[0].folder, values)
            if len(values[name]) > _LONGEST_LABEL:  # Labels that are made of labels can swell.
                raise UsageError(f"The pattern of the label {name} makes too long a text.")
        for field in self._layout.lookup.keys() & values.keys():
            values |= self._looked_up(field, codes.get(field) or values[field])
        return {name: value for name, value in values.items() if name not in FOLDER_FIELDS}

    def _look_up(self, field: str, code: str) -> dict[str, str]:
        """For each label, the first value whose list has the code."""
        found = {}
        for label, lists in self._layout.lookup[field].items():
            if values := [value for value, members in lists.items() if _listed(code, members)]:
                found[label] = values[0]
        return found

    def meaning(self, field: str, code: str) -> str:
        """What a code stands for, if the field has a table of codes."""
        form = self._layout.fields.get(field)
        return form.get(self._spelled(field, code), code) if isinstance(form, dict) else code

    def _fill(self, template: str, folder: str, values: dict[str, str]) -> str:
        folder = folder or self._source_name
        known = {"folder": folder.replace("/", "_"), "top": folder.partition("/")[0], **values}
        return "".join([text + known.get(field, "") for text, field in _pieces(template)])

    def _spell(self, field: str, code: str) -> str:
        """A code in the letter case that the layout gives it."""
        form = self._layout.fields.get(field)
        if form is None:
            return code
        if isinstance(form, dict):
            alike = (key for key in form if key.lower() == code.lower())
            return code if code in form else next(alike, code)
        cases = (code, code.upper(), code.lower())
        return next((one for one in cases if self._forms[field].fit(one)), code)

    def _compile(self, kind: str, pattern: str) -> tuple[Expression, list[tuple[str, str]]]:
        """With each field's group, since not every field's name can be a group's."""
        below = kind == "ignore" and pattern.endswith("/*")
        parts, groups = ["(?:(?P<before>.*)/)?"], dict[str, str]()
        for text, field in _pieces(pattern):
            parts.append((".*" if below else "[^/]*?").join(map(re.escape, _STARS.split(text))))
            if field in groups:
                parts.append(f"(?P={groups[field]})")
            elif field:
                groups[field] = f"field{len(groups)}"
                form = self._layout.fields.get(field, "[^/]+?")
                choices = "|".join(map(re.escape, form)) if isinstance(form, dict) else form
                parts.append(f"(?P<{groups[field]}>{choices})")
        suffixes = _SUFFIXES.get(kind, ())
        if pattern.lower().endswith(suffixes + _ON_REQUEST.get(kind, ())):
            suffixes = ()
        parts.append(f"(?P<suffix>{'|'.join(map(re.escape, suffixes))})")
        return Expression("".join(parts), pattern, any_case=True), list(groups.items())


@cache
def _pieces(template: str) -> list[tuple[str, str]]:
    """Each run of fixed text, with the field that follows it."""
    parts = [*PLACEHOLDER.split(template), ""]
    return list(zip(parts[::2], parts[1::2], strict=True))


def _listed(code: str, members: str) -> bool:
    """Whether a list such as "03, 10-12, pilot*" has a code."""
    number = int(code) if code.isdecimal() and len(code) < 1000 else None
    for member in map(str.strip, members.lower().split(",")):
        if (ends := re.fullmatch(r"(\d+)(?:-(\d+))?", member)) and number is not None:
            if int(ends[1]) <= number <= int(ends[2] or ends[1]):
                return True
        elif fnmatchcase(code.lower(), member):
            return True
    return False
