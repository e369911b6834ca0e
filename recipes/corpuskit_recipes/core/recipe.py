"""What a recipe must do, what it is given, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit import Corpus
from corpuskit.errors import FileError
from corpuskit_recipes.core.config import Config
from corpuskit_recipes.core.examples import Examples, Rows
from corpuskit_recipes.core.hardware import Hardware

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from corpuskit_recipes.encoders.encoder import Encoder

C = TypeVar("C", bound=Config)
Inputs = TypeVar("Inputs")
Model = TypeVar("Model")


@dataclass(frozen=True)
class Job:
    """One model to train. It is told nothing about the utterances that it will be tested on."""

    name: str
    table: pd.DataFrame
    """The rows of ``Examples.table`` in ``train`` and ``validation``, under the same numbers."""
    labels: NDArray[np.int64]
    """For every example, its class's place in ``Recipe.classes``; -1 outside ``table``."""
    train: Rows
    validation: Rows
    seed: int
    hardware: Hardware
    folder: Path
    """For checkpoints, until the model is done."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """Rows with ``stage`` and ``epoch``, which the loop adds and the report draws."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """Settings that were chosen on validation data, for the report."""


@dataclass(frozen=True)
class Outputs:
    """What a model says of some examples, a row each."""

    probabilities: NDArray[np.floating[Any]]
    columns: dict[str, Any] = field(default_factory=dict)
    """More columns for predictions.csv and for ``predict``."""
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Numbers of any shape for ``Recipe.sections``."""


@dataclass(frozen=True)
class Tested:
    """A fold's job, and what its model said of the test examples."""

    job: Job
    rows: Rows
    labels: NDArray[np.int64]
    outputs: Outputs


@dataclass(frozen=True)
class Section:
    """A part of the report. Its ``metrics`` go into metrics.json and tables of runs."""

    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    """Shown with its index. Format its numbers first."""
    figure: Figure | None = None
    metrics: dict[str, float] = field(default_factory=dict)


class Recipe(ABC, Generic[C, Inputs, Model]):
    """A recipe's folder also has ``configs.toml``, with its named configs and sets of them."""

    config_type: ClassVar[type[Config]]

    def __init__(
        self, config: C, classes: list[str], hardware: Hardware, saved: Path | None = None
    ) -> None:
        self.config = config
        self.classes = classes
        self.hardware = hardware
        self.saved = saved
        """The folder that ``save`` wrote, when a finished run is applied."""

    @classmethod
    def defaults(
        cls, given: dict[str, Any], corpora: Sequence[Corpus], hardware: Hardware
    ) -> dict[str, Any]:
        """Defaults that depend on the run. What the user has ``given`` is laid over them."""
        return {}

    @classmethod
    def streams(cls, config: C) -> tuple[str, ...]:
        """Utterances are used if all of these are usable."""
        return ("audio",)

    @property
    def encoder_layers(self) -> tuple[int, ...]:
        """Those of ``encoder`` that are used. None named means all."""
        return ()

    @cached_property
    def encoder(self) -> Encoder:
        """The frozen encoder that the config names. If it is used, the run keeps a copy."""
        from corpuskit_recipes.encoders.encoder import Encoder

        name = dict(self.config)["encoder"]
        if self.saved:
            name = str(self.saved / "encoder")
            # Without it, transformers would look for weights in a pickle.
            if not Path(name, "model.safetensors").is_file():
                raise FileError(name, "it lacks model.safetensors.")
        return Encoder(name, self.hardware, self.encoder_layers)

    def announce(self, examples: Examples, models: int, say: Callable[[str], None]) -> None:
        """Before so many models are trained: say what to expect, or refuse."""

    @abstractmethod
    def inputs(self, examples: Examples) -> Inputs:
        """Features of every example. Each depends on its own signals alone."""

    @abstractmethod
    def fit(self, inputs: Inputs, job: Job) -> Model: ...

    @abstractmethod
    def predict(self, model: Model, inputs: Inputs, rows: Rows) -> Outputs: ...

    @abstractmethod
    def save(self, model: Model, folder: Path) -> None:
        """Into an empty folder, in formats that can hold no code."""

    @abstractmethod
    def load(self, folder: Path) -> Model: ...

    def sections(self, examples: Examples, folds: list[Tested]) -> list[Section]:
        """What the report shows besides the shared evaluation. Figures are drawn in its style."""
        return []
