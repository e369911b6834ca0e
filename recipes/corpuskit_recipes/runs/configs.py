"""Put a recipe's config together from named configs, TOML files and single settings."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError

from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.formats.toml import read_toml
from corpuskit_recipes.core.config import Config
from corpuskit_recipes.registry import package_of, recipe_type

Source = str | PathLike[str] | Mapping[str, Any]
"""The name of one of the recipe's configs, a TOML file, or the same as a dict."""


def config_of(recipe: str, sources: Source | Sequence[Source] = ()) -> Config:
    """The recipe's defaults, with each source laid over those before it."""
    kind, sources = recipe_type(recipe).config_type, listed(sources)
    given = values_of(recipe, sources)
    try:
        # A table that is given in part keeps the recipe's defaults for the rest.
        plain = {key: value for key, value in given.items() if not isinstance(value, dict)}
        return kind.model_validate(_merged(kind.model_validate(plain).model_dump(), given))
    except ValidationError as error:
        names = [str(source) for source in sources if not isinstance(source, Mapping)]
        faults = "; ".join(_fault(kind, dict(one)) for one in error.errors()[:5])
        raise UsageError(f"{listing(names) if names else recipe}: {faults}") from None


def values_of(recipe: str, sources: Source | Sequence[Source]) -> dict[str, Any]:
    """What the sources say, unchecked."""
    return reduce(_merged, (_values(recipe, source) for source in listed(sources)), {})


def listed(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | PathLike | Mapping) else list(sources)


def catalogue(recipe: str) -> dict[str, dict[str, Any]]:
    """The recipe's named ``configs``, and its ``sets`` of them."""
    text = (files(package_of(recipe)) / "configs.toml").read_text(encoding="utf-8")
    return {"configs": {}, "sets": {}} | tomllib.loads(text)


def as_toml(config: Config) -> str:
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True))


def _values(recipe: str, source: Source) -> dict[str, Any]:
    if isinstance(source, Mapping):
        return dict(source)
    if (path := Path(source)).suffix.lower() != ".toml" and not path.is_file():
        named = catalogue(recipe)["configs"]
        if str(source) not in named:
            raise UnknownNameError(f"file, nor a config of {recipe}, called", str(source), named)
        return dict(named[str(source)])
    return read_toml(path)


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = (key for key in over if all(isinstance(one.get(key), dict) for one in (under, over)))
    return {**under, **over} | {key: _merged(under[key], over[key]) for key in both}


def _fault(kind: Any, error: dict[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        cause = error["msg"].removeprefix("Value error, ")
        return f"{key} cannot be {error['input']!r}. {cause}." if key else str(cause)
    known = _keys(kind)
    close = [one for one in known if one.endswith(f".{key}")] or get_close_matches(key, known)
    hint = f"Did you mean {listing(close)}?" if close else f"Choices: {listing(known, 40)}."
    return f"there is no setting {key}. {hint}"


def _keys(kind: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in kind.model_fields.items():
        table = isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        keys += [f"{name}.{key}" for key in _keys(field.annotation)] if table else [name]  # type: ignore[arg-type]
    return keys
