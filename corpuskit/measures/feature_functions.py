"""A user's own function as a feature set: its results as flat arrays, and its key in the cache."""

from __future__ import annotations

import dis
import inspect
import json
import pickle
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from corpuskit.errors import UsageError
from corpuskit.files import digest
from corpuskit.signals.spectra import Array

_PYTHONS = re.compile(r"__\w+__|_abc_impl")


def packed(result: Any) -> Array | None:
    """The length of a header, the header, and then the values: the cache holds only floats."""
    if result is None:
        return None
    result = pd.Series(result) if isinstance(result, Mapping) else result
    try:
        values = np.atleast_1d(np.asarray(result, np.float32))
    except (TypeError, ValueError):
        values = np.zeros((0, 0, 0), np.float32)
    if values.ndim > 2:
        raise UsageError(
            "A feature function returns numbers: a vector, a dict or a Series, or frames as a "
            f"(frame, feature) array or DataFrame; not {result!r:.80}."
        )
    if not values.size:
        return None
    names = result.axes[-1] if isinstance(result, pd.Series | pd.DataFrame) else None
    names = values.shape[-1] if names is None else [str(name) for name in names]
    header = json.dumps([values.ndim == 2, names]).encode()
    words = np.frombuffer(header + b" " * (-len(header) % 4), np.float32)
    return np.concatenate([np.full(1, len(words), np.float32), words, values.ravel()])


def unpacked(arrays: Sequence[Array]) -> tuple[list[str], bool, list[Array]]:
    """The columns, whether they are of frames, and the values. A name left out of one is NaN."""
    headers = [one[1 : 1 + int(one[0])].tobytes() if len(one) else b"" for one in arrays]
    values = [one[1 + len(header) // 4 :] for one, header in zip(arrays, headers, strict=True)]
    kinds = {header: json.loads(header) for header in dict.fromkeys(headers) if header}
    framed = any(framed for framed, _ in kinds.values())
    unnamed = any(isinstance(names, int) for _, names in kinds.values())
    if len(kinds) > 1 and (framed or unnamed):
        raise UsageError(
            "The function's features differ in number or name between utterances. "
            "Frames go along the first axis: a result from librosa needs .T."
        )
    if len(kinds) == 1:
        ((_, names),) = kinds.values()
        return [f"feature_{i}" for i in range(names)] if unnamed else names, framed, values
    columns = pd.Index([name for _, names in kinds.values() for name in names]).unique()
    places = {header: pd.Index(names).get_indexer(columns) for header, (_, names) in kinds.items()}
    values = [
        np.append(one, np.float32("nan"))[places[header]] if header else one
        for one, header in zip(values, headers, strict=True)
    ]
    return list(columns), False, values


def fingerprint(function: Callable[..., Any]) -> str | None:
    """Changes with the function's code, and with the user's code and values that it refers to.

    None if one of those values cannot be hashed.
    """
    try:
        return digest(repr(list(_parts(function, (), set()))))
    except (TypeError, AttributeError, ValueError, RuntimeError, ImportError, pickle.PickleError):
        return None


def _parts(thing: Any, names: Sequence[str], seen: set[Any]) -> Iterator[Any]:
    """``names`` are those that the code which led here uses, and so may look up in a module."""
    import joblib

    if isinstance(thing, ModuleType | FunctionType | type):
        module = inspect.getmodule(thing)
        yield getattr(thing, "__qualname__", thing.__name__)
        if module and _installed(module):
            yield (
                module.__name__,
                vars(sys.modules[module.__name__.partition(".")[0]]).get("__version__"),
            )
            if not isinstance(thing, FunctionType) or "<locals>" not in thing.__qualname__:
                return
        if (visit := (thing, *(names if isinstance(thing, ModuleType) else ()))) in seen:
            return
        seen.add(visit)
    inner: list[Any]
    if isinstance(thing, FunctionType):
        code = list(_code(thing.__code__))
        yield [(one.co_code, one.co_names, one.co_varnames) for one in code]
        inner = [c for one in code for c in one.co_consts if not isinstance(c, CodeType)]
        # Text can be a name too, as in getattr.
        names = [name for one in code for name in one.co_names]
        names += [text for text in inner if isinstance(text, str)]
        inner += [thing.__defaults__, thing.__kwdefaults__, vars(thing)]
        steps = [step for one in code for step in dis.get_instructions(one)]
        inner += [import_module(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
        inner += [cell.cell_contents for cell in thing.__closure__ or ()]
        inner += [thing.__globals__[name] for name in names if name in thing.__globals__]
    elif isinstance(thing, ModuleType):
        inner = [vars(thing)[name] for name in names if name in vars(thing)]
    elif isinstance(thing, type):
        own = [
            name
            for name, one in vars(thing).items()
            if callable(one) or not _PYTHONS.fullmatch(name)
        ]
        inner = [*thing.__bases__, *(getattr(thing, name) for name in own)]
    elif isinstance(thing, property):
        inner = [thing.fget]
    elif isinstance(thing, partial):
        inner = [thing.func, thing.args, thing.keywords]
    elif isinstance(thing, MethodType):
        inner = [thing.__func__, thing.__self__]
    elif isinstance(thing, list | tuple | dict):
        yield len(thing)
        inner = list(thing.items() if isinstance(thing, dict) else thing)
    elif hasattr(thing, "__wrapped__"):
        inner = [thing.__wrapped__]
    elif isinstance(thing, str | int | float | None):
        yield thing
        return
    else:
        yield joblib.hash(thing)
        inner = [type(thing), *_held_code(thing)]
    for one in inner:
        yield from _parts(one, names, seen)


def _held_code(thing: Any) -> list[FunctionType | type]:
    """The functions and classes inside an object, of which its hash has only the names."""
    held: dict[FunctionType | type, None] = {}

    class Finder(pickle.Pickler):
        def reducer_override(self, one: Any) -> Any:
            if isinstance(one, FunctionType | type):
                held[one] = None
            return NotImplemented

    Finder(SimpleNamespace(write=id), protocol=5).dump(thing)
    return list(held)


def _code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for one in code.co_consts:
        if isinstance(one, CodeType):
            yield from _code(one)


@cache
def _installed(module: ModuleType) -> bool:
    """Whether it is Python's or a package's, rather than code that the user is editing."""
    folders = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    if (file := getattr(module, "__file__", None)) is None:
        return module.__name__ != "__main__"
    return str(file).startswith(folders) or module.__name__.partition(".")[0] == "corpuskit"
