"""Balancing and scaling (section 3.2), and the soft vote (Eq. 12)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from corpuskit_recipes.core.estimators import read_estimators, write_estimators
from corpuskit_recipes.core.examples import Array, Examples, Rows
from corpuskit_recipes.core.recipe import Job, Outputs, Recipe, Section, Tested
from corpuskit_recipes.core.scores import class_weights, ua
from corpuskit_recipes.ef_ken.config import EfKenConfig
from corpuskit_recipes.ef_ken.members import MEMBERS, Sample, fitted, probabilities, searched
from corpuskit_recipes.ef_ken.stored import TYPES, checked_members


@dataclass(frozen=True)
class Ensemble:
    scaler: Any
    members: dict[str, Any]
    classes: NDArray[np.int64]
    """Those that it was trained on, which in a small fold may not be all."""


class EfKen(Recipe[EfKenConfig, Array, Ensemble]):
    config_type = EfKenConfig

    def inputs(self, examples: Examples) -> Array:
        return np.stack(examples.features("ef-ken", "audio"))

    def fit(self, inputs: Array, job: Job) -> Ensemble:
        rng = np.random.default_rng(job.seed)

        def sample(rows: Rows, scaler: Any, classes: NDArray[np.int64]) -> Sample:
            rows = rows[np.isin(job.labels[rows], classes)]
            features = scaler.transform(inputs[rows]) if len(rows) else inputs[rows]
            return Sample(
                features, classes.searchsorted(job.labels[rows]), self._weights(job, rows)
            )

        def prepared(rows: Rows) -> tuple[Sample, Any, NDArray[np.int64]]:
            rows = self._drawn(job, rows, rng)
            scaler = make_pipeline(SimpleImputer(keep_empty_features=True), MinMaxScaler(clip=True))
            classes = np.unique(job.labels[rows])
            return sample(rows, scaler.fit(inputs[rows]), classes), scaler, classes

        train, scaler, classes = prepared(job.train)
        grids = {name: dict(getattr(self.config, name)) for name in MEMBERS}
        chosen = searched(grids, train, sample(job.validation, scaler, classes), job.seed)
        job.chosen.update(
            (f"{name} {key}", value)
            for name, point in chosen.items()
            for key, value in point.items()
            if len(grids[name][key]) > 1
        )
        both, scaler, classes = prepared(np.union1d(job.train, job.validation))
        return Ensemble(scaler, fitted(chosen, both, job.seed), classes)

    def _drawn(self, job: Job, rows: Rows, rng: np.random.Generator) -> Rows:
        """As many of each language as the smallest has, taking the rarer classes first."""
        groups = _by_language(job, rows)
        size = min(
            self.config.most_per_language, *map(len, groups if self.config.balance else [rows])
        )
        drawn = []
        for group in map(rng.permutation, groups):
            turn = pd.Series(group).groupby(job.labels[group]).cumcount().to_numpy()
            drawn.append(group[turn.argsort(kind="stable") if self.config.balance else ...][:size])
        return np.sort(np.concatenate(drawn))

    def _weights(self, job: Job, rows: Rows) -> NDArray[np.float64]:
        weights = np.ones(len(job.labels))
        for group in _by_language(job, rows) if self.config.balance else ():
            weights[group] = class_weights(job.labels[group], len(self.classes))[job.labels[group]]
        return weights[rows]

    def predict(self, model: Ensemble, inputs: Array, rows: Rows) -> Outputs:
        features = model.scaler.transform(inputs[rows])
        said = np.zeros((len(MEMBERS), len(rows), len(self.classes)))
        said[..., model.classes] = [probabilities(model.members[m], features) for m in MEMBERS]
        return Outputs(said.mean(0), arrays={"members": said.argmax(2)})

    def save(self, model: Ensemble, folder: Path) -> None:
        members = model.members | {"boosting": model.members["boosting"].model_to_string()}
        write_estimators(folder, vars(replace(model, members=members)))

    def load(self, folder: Path) -> Ensemble:
        model = Ensemble(**read_estimators(folder, TYPES))
        return replace(model, members=checked_members(model.members, len(model.classes)))

    def sections(self, examples: Examples, folds: list[Tested]) -> list[Section]:
        """Tables 6 to 12: each member and the vote, by test language and class."""
        true = np.concatenate([fold.labels for fold in folds])
        members = np.concatenate([fold.outputs.arrays["members"] for fold in folds], 1)
        vote = np.concatenate([fold.outputs.probabilities for fold in folds]).argmax(1)
        said = dict(zip(MEMBERS, members, strict=True)) | {"vote": vote}
        spoken = examples.table["language"].iloc[np.concatenate([fold.rows for fold in folds])]
        languages = spoken.groupby(spoken.to_numpy()).indices
        tests = {"all": np.arange(len(true))} | (languages if len(languages) > 1 else {})
        scores = {
            f"{name}, on {test}": self._scores(true[own], one[own])
            for test, own in tests.items()
            for name, one in said.items()
        }
        table = pd.DataFrame(scores).T.rename_axis("classifier")
        metrics = {f"ua_{name}": ua(true, said[name]) for name in MEMBERS}
        mean = np.mean(list(metrics.values()))
        text = f"Each class's column is its recall. The members' mean UA is {mean:.1%}."
        shown = table.map("{:.1%}".format).where(table.notna(), "")
        return [Section("The vote and its members", text, shown, metrics=metrics)]

    def _scores(self, true: NDArray[Any], said: NDArray[Any]) -> pd.Series:
        recalls = pd.Series(true == said).groupby(true).mean().reindex(range(len(self.classes)))
        values = [recalls.mean(), (true == said).mean(), *recalls]
        return pd.Series(values, ["UA", "WA", *self.classes])


def _by_language(job: Job, rows: Rows) -> list[Rows]:
    spoken = job.table.loc[rows, "language"].fillna("")
    return [rows[places] for places in spoken.groupby(spoken).indices.values()]
