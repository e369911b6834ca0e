"""The recommended recipe. docs/layer-pool.md gives the grounds for each of its choices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

from corpuskit import Corpus
from corpuskit_recipes.core.classifier import probabilities
from corpuskit_recipes.core.config import Config
from corpuskit_recipes.core.examples import Array, Examples, Rows
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.recipe import Job, Outputs, Recipe
from corpuskit_recipes.core.weights import load_network, save_network
from corpuskit_recipes.encoders.pretrained import pretrained_config
from corpuskit_recipes.layer_pool.pooling import pooled
from corpuskit_recipes.layer_pool.ridge import Ridge, fitted
from corpuskit_recipes.layer_pool.views import View


class LayerPoolConfig(Config):
    encoder: str = "openai/whisper-small"
    layers: list[PositiveInt] = Field(default=[*range(1, 9)], min_length=1)
    """By default the first two thirds. Later ones hold the words and the language."""
    unit_layers: list[PositiveInt] = [*range(1, 7)]
    """Those whose feed-forward units are used too. By default the first three quarters of them."""
    views: list[View] = Field(default=["lower", "higher", "room"], max_length=31)
    """Altered copies to train on as well. One that is named twice is drawn twice."""
    penalty: float = Field(default=0.6, ge=1e-3)


@dataclass(frozen=True)
class Vectors:
    examples: Examples
    plain: list[Array]
    altered: dict[tuple[int, View, int], list[Array]] = field(default_factory=dict)
    """By corpus, view and draw. A corpus that is only tested on never needs them."""


class LayerPool(Recipe[LayerPoolConfig, Vectors, Ridge]):
    config_type = LayerPoolConfig

    @classmethod
    def defaults(
        cls, given: dict[str, Any], corpora: Sequence[Corpus], hardware: Hardware
    ) -> dict[str, Any]:
        depth = pretrained_config(given.get("encoder", LayerPoolConfig().encoder)).num_hidden_layers
        layers = sorted(given.get("layers") or range(1, 1 + round(2 / 3 * depth)))
        return {"layers": layers, "unit_layers": layers[: math.ceil(0.75 * len(layers))]}

    @property
    def encoder_layers(self) -> tuple[int, ...]:
        return tuple(sorted({*self.config.layers, *self.config.unit_layers}))

    def inputs(self, examples: Examples) -> Vectors:
        return Vectors(examples, pooled(self.encoder, self.config.unit_layers, examples))

    def fit(self, inputs: Vectors, job: Job) -> Ridge:
        names = self.config.views
        views = [self._view(inputs, v, names[:i].count(v), job) for i, v in enumerate(names)]
        return fitted([inputs.plain, *views], self.config.penalty, len(self.classes), job)

    def _view(self, inputs: Vectors, view: View, draw: int, job: Job) -> list[Array]:
        vectors: list[Array] = []
        for place, corpus in enumerate(inputs.examples.corpora):
            own, key = slice(len(vectors), len(vectors) + len(corpus)), (place, view, draw)
            if key not in inputs.altered and np.any(job.labels[own] >= 0):
                units = self.config.unit_layers
                inputs.altered[key] = pooled(self.encoder, units, Examples([corpus]), view, draw)
            vectors += inputs.altered.get(key, inputs.plain[own])
        return vectors

    def predict(self, model: Ridge, inputs: Vectors, rows: Rows) -> Outputs:
        return Outputs(probabilities(model, inputs.plain, rows, self.hardware.device))

    def save(self, model: Ridge, folder: Path) -> None:
        save_network(model, folder)

    def load(self, folder: Path) -> Ridge:
        model = load_network(
            lambda weights: Ridge(len(weights["weight"]), len(self.classes)), folder
        )
        return model.to(self.hardware.device)
