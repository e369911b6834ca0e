"""One model on one stream's features."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from corpuskit import Corpus
from corpuskit.errors import MissingExtraError, UsageError
from corpuskit_recipes.baselines.networks import Cnn, Dnn
from corpuskit_recipes.baselines.svm import TYPES, fitted_svm, svm_probabilities
from corpuskit_recipes.core.classifier import probabilities, train_classifier
from corpuskit_recipes.core.config import Config, Schedule
from corpuskit_recipes.core.estimators import read_estimators, write_estimators
from corpuskit_recipes.core.examples import Array, Examples, Rows, shared_sensors
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.loop import seeded
from corpuskit_recipes.core.recipe import Job, Outputs, Recipe
from corpuskit_recipes.core.weights import load_network, save_network

_NETWORKS: dict[str, type[Dnn | Cnn]] = {"dnn": Dnn, "cnn": Cnn}


class BaselinesConfig(Config):
    stream: Literal["audio", "egg", "ema"] = "audio"
    model: Literal["svm", "dnn", "cnn"] = "svm"
    features: str = ""
    """A set of ``corpuskit.features``. By default the paper's for the stream and the model."""
    sensors: list[str] = []
    """By default those that every sitting has."""
    costs: Annotated[list[PositiveFloat], Field(min_length=1)] = [1, 10, 100]
    """The SVM's C."""
    crop_frames: PositiveInt = 256
    """Each epoch of the CNN sees so much of each utterance."""
    network: Schedule = Schedule(epochs=60, batch=32, learning_rate=1e-3, patience=20)


class Baselines(Recipe[BaselinesConfig, list[Array], Any]):
    config_type = BaselinesConfig

    @classmethod
    def defaults(
        cls, given: dict[str, Any], corpora: Sequence[Corpus], hardware: Hardware
    ) -> dict[str, Any]:
        frames = given.get("model") == "cnn"
        if given.get("stream") != "ema":
            return {"features": "log-mel" if frames else "is09"}
        name = "kinematic-frames" if frames else "kinematic"
        return {"features": name, "sensors": shared_sensors(corpora)}

    @classmethod
    def streams(cls, config: BaselinesConfig) -> tuple[str, ...]:
        return (config.stream,)

    def inputs(self, examples: Examples) -> list[Array]:
        config = self.config
        try:
            arrays = examples.features(
                config.features, config.stream, sensors=config.sensors or None
            )
        except MissingExtraError as error:
            if self.saved:
                raise
            raise UsageError(f"{error}\nOr do without it: --set features=ef-ken") from error
        if (arrays[0].ndim == 2) != (config.model == "cnn"):
            kind = "frames" if config.model == "cnn" else "one vector for each utterance"
            raise UsageError(f"The {config.model} needs {kind}, which {config.features} is not.")
        return [np.atleast_2d(one) for one in arrays]

    def fit(self, inputs: list[Array], job: Job) -> Any:
        config, classes = self.config, len(self.classes)
        if config.model == "svm":
            return fitted_svm(np.concatenate(inputs), config.costs, classes, job)
        with seeded(job, "network"):
            network = _NETWORKS[config.model](inputs[0].shape[1], classes)
        network.standardise.fit(inputs, job.train)
        frames = config.crop_frames if config.model == "cnn" else 1
        train_classifier(network, inputs, frames, config.network, job, config.model)
        return network

    def predict(self, model: Any, inputs: list[Array], rows: Rows) -> Outputs:
        if self.config.model == "svm":
            return Outputs(
                svm_probabilities(model, np.concatenate(inputs)[rows], len(self.classes))
            )
        return Outputs(probabilities(model, inputs, rows, self.hardware.device))

    def save(self, model: Any, folder: Path) -> None:
        if self.config.model == "svm":
            write_estimators(folder, model)
        else:
            save_network(model, folder)

    def load(self, folder: Path) -> Any:
        if self.config.model == "svm":
            return read_estimators(folder, TYPES)
        kind, classes = _NETWORKS[self.config.model], len(self.classes)
        network = load_network(lambda w: kind(len(w["standardise.mean"]), classes), folder)
        return network.to(self.hardware.device)
