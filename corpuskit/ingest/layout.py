"""A layout: which files of a folder belong together, and what their names mean."""

from __future__ import annotations

import re
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from corpuskit.errors import FileError, UnknownNameError, listing
from corpuskit.ingest.checks.policy import Policy, Settings
from corpuskit.ingest.expressions import check_expression

__all__ = ["Layout", "built_in", "load_layout"]

OWN_FILE = "corpuskit.toml"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
ANCHORS = ("audio", "ema")
FOLDER_FIELDS = ("folder", "top")
RESERVED = ("duration", "signature")

_LONGEST_TEMPLATE, _MOST_NAMES, _MOST_CHARACTERS = 1000, 5000, 20_000
_LONGEST_CODE = 300

Stream = Literal["audio", "egg", "ema", "video"]
Template = Annotated[str, Field(max_length=_LONGEST_TEMPLATE)]
Names = Annotated[
    list[Template],
    Field(max_length=_MOST_NAMES),
    BeforeValidator(lambda one: [one] if isinstance(one, str) else one),
]
Channel = Annotated[int, Field(ge=1, le=256, strict=True)]


class Files(Settings):
    audio: Names = Field(default_factory=list)
    ema: Names = Field(default_factory=list)
    egg: Names = Field(default_factory=list)
    video: Names = Field(default_factory=list)
    tiers: Names = Field(default_factory=list)
    cuts: Names = Field(default_factory=list)
    notes: Names = Field(default_factory=list)
    ignore: Names = Field(default_factory=list)


class Cuts(Settings):
    tier: str | None = None
    label: str = "text"
    skip: Names = Field(default_factory=list)


class Sheet(Settings):
    file: Names
    optional: bool = False
    key: str | None = None
    by: str = "id"
    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str | None = None


class Audio(Settings):
    channel: Channel | None = None


class Egg(Settings):
    channel: Channel | None = None
    pair: Literal["name", "sound"] = "name"
    same_clock: bool = False


class Ema(Settings):
    rate: Annotated[float, Field(ge=1, le=100_000)] | None = None
    sensors: dict[str, Channel] = Field(default_factory=dict)
    reference: Names = Field(default_factory=list)
    sittings: dict[str, dict[str, Channel]] = Field(default_factory=dict)

    def sensors_of(self, sitting: str) -> dict[str, int]:
        return {**self.sensors, **self.sittings.get(sitting, {})}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for sensors in (self.sensors, *map(self.sensors_of, self.sittings)):
            if len(set(sensors.values())) < len(sensors):
                raise ValueError(f"two of the sensors {sensors} are on one channel")
        if self.sensors and (unknown := set(self.reference) - set(self.sensors)):
            raise ValueError(f"the reference {listing(sorted(unknown))} is not among the sensors")
        return self


class Layout(Settings):
    """docs/layouts.md explains each key."""

    name: str
    id: Annotated[Template, Field(min_length=1)] = "{id}"
    synthetic: bool = False
    required: list[Stream] = Field(default_factory=list)
    files: Files
    fields: dict[str, str | dict[str, str]] = Field(default_factory=dict)
    labels: dict[str, Template] = Field(default_factory=dict)
    lookup: dict[str, dict[str, dict[str, str]]] = Field(default_factory=dict)
    categories: dict[str, str] = Field(default_factory=dict)
    sheet: Sheet | None = None
    reader: Literal["esd", "iemocap", "keti"] | None = None
    cuts: Cuts = Cuts()
    audio: Audio = Audio()
    egg: Egg = Egg()
    ema: Ema = Ema()
    checks: Policy = Policy()

    @property
    def id_fields(self) -> set[str]:
        """What a file's own name must hold to tell its id."""
        return set(PLACEHOLDER.findall(self.id)) - set(FOLDER_FIELDS)

    @property
    def ids_from_folders(self) -> bool:
        return bool(set(PLACEHOLDER.findall(self.id)) & set(FOLDER_FIELDS))

    @property
    def sittings_from_folders(self) -> bool:
        template = self.labels.get("sitting", self.labels.get("speaker", ""))
        return bool(set(PLACEHOLDER.findall(template)) & set(FOLDER_FIELDS))

    def patterns(self, stream: str) -> list[str]:
        """A stream's patterns, with ``{id}`` written out."""
        return [pattern.replace("{id}", self.id) for pattern in getattr(self.files, stream)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.files.audio or self.files.ema):
            raise ValueError("[files] needs a pattern for audio or for ema")
        if bool(self.reader) != bool(self.files.notes):
            raise ValueError("reader and files.notes go together")
        written = [one for kind in Files.model_fields for one in self.patterns(kind)]
        written += (form for form in self.fields.values() if isinstance(form, str))
        if sum(map(len, written)) > _MOST_CHARACTERS:
            raise ValueError(f"the patterns are over the limit of {_MOST_CHARACTERS:,} characters")
        needed = self.id_fields
        known = set(FOLDER_FIELDS)
        for stream in ("audio", "ema", "egg", "video", "tiers"):
            for pattern in self.patterns(stream):
                known |= (held := set(PLACEHOLDER.findall(pattern)))
                by_sound = stream == "video" or (stream == "egg" and self.egg.pair == "sound")
                if needed - held and not by_sound:
                    lacking = listing(f"{{{name}}}" for name in sorted(needed - held))
                    raise ValueError(
                        f"the {stream} pattern {pattern!r} lacks {lacking}, for the id"
                    )
        used = {name for text in self.labels.values() for name in PLACEHOLDER.findall(text)}
        if unknown := used - known - {"id"}:
            raise ValueError(f"[labels] uses {listing(sorted(unknown))}, which no pattern holds")
        if unknown := self.lookup.keys() - known - self.labels.keys():
            raise ValueError(f"[lookup] uses {listing(sorted(unknown))}, which no pattern holds")
        lists = (text for by in self.lookup.values() for of in by.values() for text in of.values())
        if any(len(code) > _LONGEST_CODE for text in lists for code in text.split(",")):
            raise ValueError(f"a code in [lookup] is over the limit of {_LONGEST_CODE} characters")
        labels = {*self.labels, *(name for table in self.lookup.values() for name in table)}
        if taken := {*known, *labels, self.cuts.label} & set(RESERVED) | {"id"} & labels:
            raise ValueError(f"{listing(sorted(taken))} cannot be the name of a field or label")
        for name, form in self.fields.items():
            try:
                if isinstance(form, str):
                    check_expression(form)
            except ValueError as error:
                raise ValueError(f"fields.{name} is not a usable expression: {error}") from None
        return self


def built_in() -> dict[str, Path]:
    """The layouts that come with corpuskit, by name."""
    return {path.stem: path for path in sorted(Path(__file__).with_name("layouts").glob("*.toml"))}


def load_layout(layout: str | PathLike[str]) -> Layout:
    """A built-in layout by name, or a TOML file."""
    path = built_in().get(str(layout), Path(layout))
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise UnknownNameError("layout", str(layout), [*built_in(), "or a .toml file"])
    from corpuskit.formats.toml import read_toml

    settings = read_toml(path)
    name = path.resolve().parent.name if path.name.lower() == OWN_FILE else path.stem
    try:
        return Layout.model_validate({"name": name, **settings})
    except ValidationError as error:
        problems = (
            ": ".join(filter(None, [".".join(map(str, one["loc"])), one["msg"]]))
            for one in error.errors()
        )
        cause = "; ".join(problems).replace("Value error, ", "")
        raise FileError(path, f"{cause}.") from error
