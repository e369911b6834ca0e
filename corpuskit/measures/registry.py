"""The measures that ``corpuskit measure`` knows, and their settings from text."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from corpuskit.errors import UnknownNameError, UsageError

MEASURES: dict[str, str] = {
    "formants": "acoustics:formants",
    "pitch": "acoustics:pitch",
    "intensity": "acoustics:intensity",
    "voice-quality": "acoustics:voice_quality",
    "egg-cycles": "glottal:egg_cycles",
    "egg-summary": "glottal:egg_summary",
    "kinematics": "kinematics:kinematics",
    "gestures": "kinematics:gestures",
}
"""By name, ``module:function`` in this package.

The function takes a source, and then ``workers`` and its settings by keyword, with defaults.
"""


def measure_named(name: str) -> Callable[..., Any]:
    if name not in MEASURES:
        raise UnknownNameError("measure", name, MEASURES)
    module, _, function = MEASURES[name].partition(":")
    found: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), function)
    return found


def settings_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY and p.name != "workers"}


def parsed_settings(function: Callable[..., Any], texts: Iterable[str]) -> dict[str, Any]:
    """From ``NAME=VALUE``, by the function's annotations. A list has commas between its items."""
    known, settings = settings_of(function), {}
    for text in texts:
        name, _, value = text.partition("=")
        if (name := name.strip().replace("-", "_")) not in known:
            raise UnknownNameError("setting", name, known)
        settings[name] = _parsed(name, value.strip(), known[name].annotation)
    return settings


def _parsed(name: str, value: str, kind: Any) -> Any:
    import pydantic

    adapter = pydantic.TypeAdapter(kind, config={"arbitrary_types_allowed": True})
    items = [item.strip() for item in value.split(",")]
    # As JSON first, or a number would stay text where a setting takes either.
    attempts = [(adapter.validate_json, value), (adapter.validate_python, value)]
    attempts.insert(0 if len(items) > 1 else 2, (adapter.validate_python, items))  # type: ignore[arg-type]
    causes = {}
    for validate, given in attempts:
        try:
            return validate(given)
        except pydantic.ValidationError as error:
            if given is value:
                causes = dict.fromkeys(one["msg"].lower() for one in error.errors())
    raise UsageError(f"{name}={value}: {'; or '.join(causes)}.")
