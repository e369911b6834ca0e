"""Train the embedding extractor on frames, and write out the embeddings."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from corpuskit_recipes.core.classifier import balanced_loss, crops, each_output, probabilities
from corpuskit_recipes.core.examples import Array, Rows
from corpuskit_recipes.core.loop import seeded, train_network
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.core.scores import validation_scores
from corpuskit_recipes.wdee.config import WdeeConfig
from corpuskit_recipes.wdee.networks import Pipeline, encoder, head, reversed_gradient


def train_extractor(
    model: Pipeline,
    arrays: Sequence[Array],
    classes: int,
    languages: NDArray[np.intp],
    config: WdeeConfig,
    job: Job,
) -> None:
    """Every frame is to give its utterance's emotion, and with several languages its language."""
    extractor, device, count = model.extractor, job.hardware.device, int(languages.max()) + 1
    assert extractor is not None
    with seeded(job, "heads"):
        heads = nn.ModuleDict({"emotion": head(config, classes)})
        if count > 1 and config.language_task:
            heads["language"] = nn.Sequential(encoder(config), head(config, count))
        if count > 1 and config.reversal:
            heads["adversary"] = head(config, count)
    emotion_loss, language_loss = balanced_loss(job.labels, job), balanced_loss(languages, job)

    def step(rows: Rows) -> Tensor:
        frames = crops(arrays, rows, config.crop_frames, device)
        shared = extractor.trunk(model.standardise(frames))
        embedding = extractor.emotion(shared)
        loss = emotion_loss(heads["emotion"](embedding), rows)
        if "language" in heads:
            loss = loss + language_loss(heads["language"](shared), rows)
        if "adversary" in heads:
            against = reversed_gradient(embedding, config.reversal)
            loss = loss + language_loss(heads["adversary"](against), rows)
        return loss

    def validate() -> dict[str, float]:
        said = probabilities(
            lambda clip: heads["emotion"](model.embed(clip)).mean(1), arrays, job.validation, device
        )
        return validation_scores(job.labels[job.validation], said)

    trained = nn.ModuleList([extractor, heads]).to(device)
    train_network(trained, config.extractor, job, "extractor", step, validate)


def embeddings(model: Pipeline, arrays: Sequence[Array], job: Job) -> list[Array]:
    """Those of the job's examples, on disk, as a corpus's may not fit in memory."""
    rows = job.table.index.to_numpy()
    lengths = np.zeros(len(arrays), np.intp)
    lengths[rows] = [len(arrays[row]) or 1 for row in rows]
    job.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=job.folder.parent) as file:
        held = np.memmap(file, np.float32, "w+", shape=(lengths.sum(), len(model.rescale.mean)))
    parts = np.split(np.asarray(held), lengths.cumsum()[:-1])
    for place, embedding in each_output(model.embed, arrays, rows, job.hardware.device):
        parts[rows[place]][:] = embedding
    return parts
