"""Train and test one fold, once: its result is kept until the run is finished."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from corpuskit.errors import FileError
from corpuskit.files import digest, replacing
from corpuskit_recipes.core.recipe import Job, Outputs, Recipe, Tested
from corpuskit_recipes.runs.applying import applied
from corpuskit_recipes.runs.folder import MODEL, WORK, remove
from corpuskit_recipes.runs.protocol import Parts, Protocol


@dataclass(frozen=True)
class Trainer:
    recipe: Recipe[Any, Any, Any]
    protocol: Protocol
    inputs: Any
    out: Path

    def fold(self, name: str, parts: Parts, *, save: bool = False) -> Tested:
        """With ``save``, its model becomes the run's."""
        job, hardware = self._job(name, parts), self.recipe.hardware
        result = job.folder.with_suffix(".npz")
        done = result.exists()
        hardware.wait()
        if not done:
            model = self.recipe.fit(self.inputs, job)
            if not hardware.rank:
                self._finish(model, job, parts, result, save)
            hardware.wait()
        outputs = _restored(result, job, (len(parts.test), len(self.recipe.classes)))
        return Tested(job, parts.test, self.protocol.labels[parts.test], outputs)

    def _job(self, name: str, parts: Parts) -> Job:
        config, known = self.recipe.config, np.union1d(parts.train, parts.validation)
        labels = np.full(len(self.protocol.labels), -1)
        table = self.protocol.examples.table.iloc[known]
        order = known
        if config.shuffle_labels:
            order = np.random.default_rng([config.seed, *name.encode()]).permutation(known)
            # Ratings, and any other labels that a recipe reads, must not give the class away.
            moved = table.columns.difference(["id", "corpus", "speaker", "language", "duration"])
            table = table.assign(**{key: table.loc[order, key].to_numpy() for key in moved})
        labels[known] = self.protocol.labels[order]
        folder = self.out / WORK / digest(name)
        hardware = self.recipe.hardware
        return Job(
            name, table, labels, parts.train, parts.validation, config.seed, hardware, folder
        )

    def _finish(self, model: Any, job: Job, parts: Parts, result: Path, save: bool) -> None:
        recipe, outputs = self.recipe, Outputs(np.zeros((0, len(self.recipe.classes))))
        if len(parts.test):
            outputs = applied(recipe, model, self.protocol.examples, self.inputs, parts.test)
        if save:
            remove(folder := self.out / MODEL)
            folder.mkdir()
            recipe.save(model, folder)
            if "encoder" in vars(recipe):
                recipe.encoder.save(folder / "encoder")
        groups = {"columns": outputs.columns, "arrays": outputs.arrays}
        notes = {"history": job.history, "chosen": job.chosen}
        arrays: dict[str, Any] = {
            "notes": json.dumps(notes | {group: list(some) for group, some in groups.items()}),
            "probabilities": outputs.probabilities,
        } | {f"{g}/{key}": values for g, some in groups.items() for key, values in some.items()}
        result.parent.mkdir(exist_ok=True)
        with replacing(result) as file:
            np.savez(file, allow_pickle=False, **arrays)
        remove(job.folder)


def _restored(result: Path, job: Job, shape: tuple[int, int]) -> Outputs:
    """A finished fold's outputs. Its history and choices go into the job."""
    try:
        with np.load(result, allow_pickle=False) as stored:
            notes = json.loads(str(stored["notes"]))
            groups = {g: {k: stored[f"{g}/{k}"] for k in notes[g]} for g in ("columns", "arrays")}
            job.history[:] = notes["history"]
            job.chosen.update(notes["chosen"])
            return Outputs(stored["probabilities"].reshape(shape), **groups)
    except (BadZipFile, EOFError, KeyError, MemoryError, TypeError, ValueError) as error:
        raise FileError(result, "it is damaged. Delete it to train that fold again.") from error
