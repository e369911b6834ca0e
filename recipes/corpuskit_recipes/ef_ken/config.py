"""EF-KEN's settings. The values that section 4.1 of the paper states are in every grid."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from corpuskit_recipes.core.config import Config, Settings

Grid = Field(min_length=1)
Counts = Annotated[list[PositiveInt], Grid]
Amounts = Annotated[list[Annotated[float, Field(gt=0)]], Grid]


class Logistic(Settings):
    C: Amounts = [0.1, 1, 10, 100]


class Forest(Settings):
    n_estimators: Counts = [700]
    max_depth: Counts = [30]
    max_features: Counts = [10]
    criterion: Annotated[list[Literal["gini", "entropy"]], Grid] = ["gini", "entropy"]


class Boosting(Settings):
    n_estimators: Counts = [100, 250, 500]
    learning_rate: Amounts = [0.05, 0.1]
    max_depth: Counts = [3]
    max_features: Counts = [20]


class Perceptron(Settings):
    hidden_layer_sizes: Counts = [500]
    alpha: Amounts = [0.01, 1]


class EfKenConfig(Config):
    by_language: bool = True
    balance: bool = True
    """Draw as many utterances of each language, and weight the classes within each alike."""
    most_per_language: PositiveInt = 8000
    logistic: Logistic = Logistic()
    forest: Forest = Forest()
    boosting: Boosting = Boosting()
    perceptron: Perceptron = Perceptron()
