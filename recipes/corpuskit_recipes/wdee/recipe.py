"""SL-WDEE for one language and CL-WDEE for several, with the extractor trained inside each fold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from corpuskit import Corpus
from corpuskit_recipes.core.classifier import each_output, probabilities, train_classifier
from corpuskit_recipes.core.examples import Array, Examples, Rows
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.loop import seeded
from corpuskit_recipes.core.recipe import Job, Outputs, Recipe, Section, Tested
from corpuskit_recipes.core.scores import ua
from corpuskit_recipes.core.weights import load_network, save_network
from corpuskit_recipes.wdee.config import WdeeConfig
from corpuskit_recipes.wdee.extractor import embeddings, train_extractor
from corpuskit_recipes.wdee.networks import Pipeline


@dataclass(frozen=True)
class Trained:
    network: Pipeline
    probe: Any = None
    """Tells the language from an utterance's mean embedding. It is not saved."""


class Wdee(Recipe[WdeeConfig, list[Array], Trained]):
    config_type = WdeeConfig

    @classmethod
    def defaults(
        cls, given: dict[str, Any], corpora: Sequence[Corpus], hardware: Hardware
    ) -> dict[str, Any]:
        usual = WdeeConfig()
        if given.get("input", usual.input) != "encoder":
            return {}
        from corpuskit_recipes.encoders.pretrained import pretrained_config

        depth = pretrained_config(given.get("encoder", usual.encoder)).num_hidden_layers
        return {"layer": min(usual.layer, depth)}

    @property
    def encoder_layers(self) -> tuple[int, ...]:
        return (self.config.layer,)

    def inputs(self, examples: Examples) -> list[Array]:
        if self.config.input == "encoder":
            return [layers[:, 0] for layers in self.encoder.outputs(examples)]
        return examples.features(self.config.input, "audio")

    def fit(self, inputs: list[Array], job: Job) -> Trained:
        config, classes = self.config, len(self.classes)
        spoken = job.table["language"].fillna("")
        languages = np.zeros(len(inputs), np.intp)
        languages[spoken.index] = spoken.factorize(sort=True)[0]
        several = len(set(languages[job.train])) > 1
        with seeded(job, "network"):
            model = Pipeline(
                inputs[0].shape[1], classes, config, shared=several and config.language_task
            ).to(self.hardware.device)
        if config.embed:
            model.standardise.fit(inputs, job.train)
            train_extractor(model, inputs, classes, languages * several, config, job)
            inputs = embeddings(model, inputs, job)
        model.rescale.fit(inputs, job.train)
        classifier = nn.Sequential(model.rescale, model.classifier)
        train_classifier(
            classifier, inputs, config.crop_frames, config.classifier, job, config.network
        )
        if not (several and config.embed):
            return Trained(model.eval())
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        probe = make_pipeline(
            StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
        )
        probe.fit([inputs[row].mean(0) for row in job.train], spoken[job.train].to_numpy(str))
        return Trained(model.eval(), probe)

    def predict(self, model: Trained, inputs: list[Array], rows: Rows) -> Outputs:
        network, device, arrays = model.network, self.hardware.device, {}
        if model.probe is not None:
            means = dict(
                each_output(lambda clip: network.embed(clip).mean(1), inputs, rows, device)
            )
            arrays["language"] = model.probe.predict([means[i] for i in range(len(rows))])
        return Outputs(probabilities(network, inputs, rows, device), arrays=arrays)

    def save(self, model: Trained, folder: Path) -> None:
        save_network(model.network, folder)

    def load(self, folder: Path) -> Trained:
        def build(weights: dict[str, Any]) -> Pipeline:
            features, shared = (
                len(weights["standardise.mean"]),
                "extractor.emotion.0.bias" in weights,
            )
            return Pipeline(features, len(self.classes), self.config, shared=shared)

        return Trained(load_network(build, folder).to(self.hardware.device))

    def sections(self, examples: Examples, folds: list[Tested]) -> list[Section]:
        if not (probed := [fold for fold in folds if "language" in fold.outputs.arrays]):
            return []
        spoken = examples.table["language"].fillna("").to_numpy(str)
        true = np.concatenate([spoken[fold.rows] for fold in probed])
        said = np.concatenate([fold.outputs.arrays["language"] for fold in probed])
        if (count := len(set(true))) < 2:
            return []
        score = ua(*np.unique([true, said], return_inverse=True)[1].reshape(2, -1))
        text = (
            f"A logistic regression on the training utterances' mean embeddings tells the test "
            f"utterances' language with a UA of {score:.1%}. Chance is {1 / count:.1%}."
        )
        return [
            Section("Language left in the embedding", text, metrics={"ua_language_probe": score})
        ]
