"""The settings that every recipe has. A recipe's own config adds to them."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveInt


class Settings(BaseModel):
    """A table of a config. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Schedule(Settings):
    """How a network is trained."""

    epochs: NonNegativeInt
    batch: PositiveInt
    learning_rate: float = Field(gt=0)
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.0
    decay: Literal["none", "step", "cosine"] = "none"
    step_epochs: PositiveInt = 50
    """With ``decay = "step"``, the learning rate falls tenfold this often."""
    patience: NonNegativeInt = 0
    """Stop after this many epochs without a better validation score. 0 never stops."""
    keep: Literal["best", "last"] = "best"
    """Which epoch's weights are kept: best is by the validation score."""


class Config(Settings):
    seed: int = Field(default=0, ge=0, lt=2**31)
    split: str = "speaker"
    """"speaker", "text", "random", "official", or the name of a split stored in the corpus."""
    folds: NonNegativeInt = 0
    """0 leaves the number to ``Corpus.split``."""
    label: str = "auto"
    """The column to predict. "auto" is emotion for one corpus, and category for several."""
    classes: list[str] = []
    """Only these. None named means all that the corpora share."""
    groups: dict[str, list[str]] = {}
    """Classes made of several labels. Labels in no group are left out."""
    by_language: bool = False
    """Also train on each language alone, for a table of training against test language."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    shuffle_labels: bool = False
    """A control: the training labels are shuffled, so the score must be chance."""
