"""Apply a model to examples of any length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit_recipes.core.examples import RATE, Array, Examples, Rows, Sounds
from corpuskit_recipes.core.recipe import Outputs, Recipe

LONG_S = 30
_WINDOW_S = 5
_WINDOWS_AT_ONCE = 64
_PAUSE_DB = 40


def applied(
    recipe: Recipe[Any, Any, Any], model: Any, examples: Examples, inputs: Any, rows: Rows
) -> Outputs:
    """``Recipe.predict``, but a long sound is given the mean of what its windows are."""
    outputs = recipe.predict(model, inputs, rows)
    long = np.flatnonzero(examples.table["duration"].to_numpy()[rows] > LONG_S)
    if len(long) and (stream := only_sound(recipe)):
        sounds = examples.signals(stream)
        for i in long:
            outputs.probabilities[i] = windowed(recipe, model, sounds[rows[i]]).probabilities[0]
    return outputs


def only_sound(recipe: Recipe[Any, Any, Any]) -> str | None:
    """The stream, if the recipe needs no more than one sound."""
    first, *others = recipe.streams(recipe.config)
    return None if others or first == "ema" else first


def of_sounds(recipe: Recipe[Any, Any, Any], model: Any, sounds: Sequence[Array]) -> Outputs:
    return recipe.predict(model, recipe.inputs(Sounds(sounds)), np.arange(len(sounds)))


def windowed(recipe: Recipe[Any, Any, Any], model: Any, sound: Array) -> Outputs:
    """Models learn from single utterances, so windows are about that long. Pauses are left out."""
    windows = np.array_split(sound, round(len(sound) / (_WINDOW_S * RATE)))
    power = np.array([window.var() for window in windows])
    heard = [windows[i] for i in np.flatnonzero(power >= power.max() * 10 ** (-_PAUSE_DB / 10))]
    starts = range(0, len(heard), _WINDOWS_AT_ONCE)
    parts = [of_sounds(recipe, model, heard[at : at + _WINDOWS_AT_ONCE]) for at in starts]

    def mean(values: list[Any]) -> NDArray[Any]:
        result: NDArray[Any] = np.concatenate(values).mean(0, keepdims=True)
        return result

    columns = {name: mean([part.columns[name] for part in parts]) for name in parts[0].columns}
    return Outputs(mean([part.probabilities for part in parts]), columns)


def as_table(outputs: Outputs, classes: list[str], heading: str) -> pd.DataFrame:
    """The likeliest class under ``heading``, each class's probability, and the recipe's columns."""
    probabilities = np.asarray(outputs.probabilities, np.float64)
    columns = {f"p_{name}": probabilities[:, i] for i, name in enumerate(classes)}
    likeliest = np.array(classes)[probabilities.argmax(1)]
    return pd.DataFrame({heading: likeliest, **columns, **outputs.columns})
