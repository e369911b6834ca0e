"""Train and apply a network that takes (batch, frame, feature) and gives each class's logit.

It is trained on crops of one length and applied to whole clips, so nothing is ever padded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.core.config import Schedule
from corpuskit_recipes.core.examples import Array, Rows
from corpuskit_recipes.core.loop import train_network
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.core.scores import class_weights, validation_scores

_FRAMES_AT_ONCE, _CLIPS_AT_ONCE = 4096, 256
_MOST_CLIPS_MEASURED = 2000


def moments(arrays: Sequence[Array], rows: Rows) -> tuple[Tensor, Tensor]:
    """Each feature's mean and deviation over the frames that have it. A constant's is exactly 0."""
    sums = np.zeros((3, *arrays[rows[0]].shape[1:]))
    for row in rows[:: -(-len(rows) // _MOST_CLIPS_MEASURED)]:
        frames = np.where(known := np.isfinite(arrays[row]), arrays[row], np.float64(0))
        sums += [known.sum(0), frames.sum(0), np.einsum("i...,i...->...", frames, frames)]
    mean, square = sums[1:] / np.maximum(sums[0], 1)
    variance = square - mean**2
    deviation = np.sqrt(np.where(variance > 1e-12 * square, variance, 0))
    return torch.from_numpy(mean), torch.from_numpy(deviation)


class Standardise(nn.Module):
    """To the mean 0 and deviation 1 of the training frames. What is missing becomes the mean."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, arrays: Sequence[Array], rows: Rows) -> None:
        mean, deviation = moments(arrays, rows)
        self.mean.copy_(mean)
        self.scale.copy_(deviation.reciprocal().where(deviation > 0, 0))

    def forward(self, frames: Tensor) -> Tensor:
        return ((frames - self.mean) * self.scale).nan_to_num_(0)


def crops(arrays: Sequence[Array], rows: Rows, frames: int, device: torch.device) -> Tensor:
    """So many frames from a random place in each. A shorter clip is repeated."""
    parts = []
    for row, chance in zip(rows, torch.rand(len(rows)).tolist(), strict=True):
        clip = _with_a_frame(arrays[row])
        start = int(chance * (len(clip) - frames + 1 if len(clip) >= frames else len(clip)))
        parts.append(clip.take(np.arange(start, start + frames), 0, mode="wrap"))
    return torch.from_numpy(np.stack(parts)).to(device)


def each_output(
    network: Callable[[Tensor], Tensor], arrays: Sequence[Array], rows: Rows, device: torch.device
) -> Iterator[tuple[int, Array]]:
    """Each place in ``rows`` with its output, in any order. Clips of one length go together."""
    lengths = pd.Series([len(arrays[row]) or 1 for row in rows])
    for length, places in lengths.groupby(lengths).indices.items():
        size = max(1, min(_FRAMES_AT_ONCE // length, _CLIPS_AT_ONCE))
        for some in np.split(places, range(size, len(places), size)):
            batch = torch.from_numpy(np.stack([_with_a_frame(arrays[row]) for row in rows[some]]))
            with torch.no_grad():
                outputs = network(batch.to(device)).float().cpu().numpy()
            yield from zip(some, outputs, strict=True)


def probabilities(
    network: Callable[[Tensor], Tensor], arrays: Sequence[Array], rows: Rows, device: torch.device
) -> Array:
    found = dict(each_output(lambda batch: network(batch).softmax(-1), arrays, rows, device))
    return np.stack([found[place] for place in range(len(rows))])


def balanced_loss(labels: Rows, job: Job) -> Callable[[Tensor, Rows], Tensor]:
    """Cross-entropy of (batch, class) or (batch, frame, class). Each class has an equal say."""
    weights = class_weights(labels[job.train], labels.max() + 1)[labels]
    target, weight = (
        torch.tensor(one, device=job.hardware.device)
        for one in (labels, weights.astype(np.float32))
    )

    def loss(logits: Tensor, rows: Rows) -> Tensor:
        logs = functional.log_softmax(logits.float(), -1).reshape(len(rows), -1, logits.shape[-1])
        return (
            functional.nll_loss(logs.mean(1), target[rows], reduction="none") * weight[rows]
        ).mean()

    return loss


def train_classifier(
    network: nn.Module,
    arrays: Sequence[Array],
    frames: int,
    schedule: Schedule,
    job: Job,
    stage: str,
) -> None:
    device, loss = job.hardware.device, balanced_loss(job.labels, job)

    def validate() -> dict[str, float]:
        said = probabilities(network, arrays, job.validation, device)
        return validation_scores(job.labels[job.validation], said)

    def step(rows: Rows) -> Tensor:
        return loss(network(crops(arrays, rows, frames, device)), rows)

    train_network(network.to(device), schedule, job, stage, step, validate)


def _with_a_frame(clip: Array) -> Array:
    return clip if len(clip) else np.full((1, clip.shape[1]), np.nan, np.float32)
