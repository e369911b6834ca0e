"""The four stages of Table 10, each a call of the shared loop."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.core.config import Schedule
from corpuskit_recipes.core.examples import Rows
from corpuskit_recipes.core.loop import Step, Validate, seeded, train_network
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.core.scores import class_weights, validation_scores
from corpuskit_recipes.mmcl_pad.config import STREAMS, MmclPadConfig
from corpuskit_recipes.mmcl_pad.context import Context
from corpuskit_recipes.mmcl_pad.cost import frames_that_fit
from corpuskit_recipes.mmcl_pad.encoders import Moments
from corpuskit_recipes.mmcl_pad.inputs import Batch, Inputs
from corpuskit_recipes.mmcl_pad.network import Contrastive, Network
from corpuskit_recipes.mmcl_pad.ratings import unit_labels


class Stages:
    def __init__(
        self, network: Network, config: MmclPadConfig, classes: int, inputs: Inputs, job: Job
    ) -> None:
        self.network, self.config, self.inputs, self.job = network, config, inputs, job
        self.classes = classes
        self.weights = inputs.tensor(class_weights(job.labels[job.train], classes).astype("f4"))
        self.pad = np.full((len(job.labels), 3), np.nan, np.float32)
        self.pad[job.table.index] = unit_labels(job.table, config.pad)
        self.rated = ~np.isnan(self.pad[:, 0])
        self.contexts = [one for one in network.modules() if isinstance(one, Context)]
        for context in self.contexts:
            context.chunk = config.chunk or frames_that_fit(network, self.contexts, job.hardware)

    def run(self) -> None:
        self._standardise()
        for name in self.network.encoders:
            self._alone(name)
        if self.config.contrasted:
            self.contrastive()
        self._joint()
        self._heads()

    def _standardise(self) -> None:
        train = self.job.train
        for name, encoder in self.network.encoders.items():
            if isinstance(moments := getattr(encoder, "moments", None), Moments):
                moments.fit(self.inputs.frames[name], train)
        if self.rated[train].any():
            self.network.pad_moments.fit(list(self.pad[:, None]), train[self.rated[train]])
        else:
            self.network.pad_moments.mean.fill_(torch.nan)

    def _alone(self, name: str) -> None:
        """Stage 1: one encoder, under a linear classifier of its mean."""
        encoder, inputs = self.network.encoders[name], self.inputs
        with seeded(self.job, "classifier", name):
            classifier = nn.Linear(self.config.width, self.classes)

        def logits(batch: Batch) -> Tensor:
            result: Tensor = classifier(encoder(batch[name]).mean())
            return result

        self._train(
            nn.ModuleList([encoder, classifier]),
            self.config.stage1,
            f"stage 1 ({STREAMS[name]})",
            lambda rows: self._emotion_loss(logits(inputs.random(rows, [name])), rows),
            lambda: self._scores(inputs.averaged(self.job.validation, [name], logits)),
        )

    def contrastive(self) -> None:
        """Stage 2."""
        config, inputs, job = self.config, self.inputs, self.job
        encoders = {name: self.network.encoders[name] for name in config.contrasted}
        with seeded(job, "projection heads"):
            loss = Contrastive(encoders, config.width, config.contrast)

        def step(rows: Rows) -> Tensor:
            labels, pad = inputs.tensor(job.labels[rows]), inputs.tensor(self.pad[rows])
            result: Tensor = loss(inputs.random(rows, config.contrasted), labels, pad)
            return result

        def validate() -> dict[str, float]:
            count = -(-len(job.validation) // config.stage2.batch)
            return {
                "loss": float(sum(step(job.validation[i::count]) for i in range(count)) / count)
            }

        self._train(loss, config.stage2, "stage 2", step, validate)

    def _joint(self) -> None:
        """Stage 3: everything together, on both tasks."""
        network, streams = self.network, self.config.ordered_streams

        def step(rows: Rows) -> Tensor:
            vector, penalty = network.fusion(network.tokens(self.inputs.random(rows, streams)))
            loss: Tensor = self._emotion_loss(network.emotion(vector), rows) + penalty
            return loss + self.config.pad.weight * self._pad_loss(network.pad(vector), rows)

        def validate() -> dict[str, float]:
            return self._scores(network.emotion(self._fused(self.job.validation)))

        rates = dict.fromkeys(self.contexts, self.config.encoder_rate)
        self._train(network, self.config.stage3, "stage 3", step, validate, rates)

    def _heads(self) -> None:
        """Stage 4. Nothing under the heads changes, so their inputs are worked out once."""
        network, job, schedule = self.network, self.job, self.config.stage4
        known = np.union1d(job.train, job.validation)
        with torch.no_grad(), job.hardware.autocast():
            vectors = self._fused(known)

        def fused(rows: Rows) -> Tensor:
            return vectors[self.inputs.tensor(known.searchsorted(rows))]

        def pad_loss(rows: Rows) -> Tensor:
            return self._pad_loss(network.pad(fused(rows)), rows)

        self._train(
            network.emotion,
            schedule,
            "stage 4 (emotion)",
            lambda rows: self._emotion_loss(network.emotion(fused(rows)), rows),
            lambda: self._scores(network.emotion(fused(job.validation))),
        )
        if self.rated[job.train].any():

            def validate() -> dict[str, float]:
                return {"loss": float(pad_loss(job.validation))}

            checked = validate if self.rated[job.validation].any() else None
            self._train(network.pad, schedule, "stage 4 (PAD)", pad_loss, checked)

    def _train(
        self,
        module: nn.Module,
        schedule: Schedule,
        stage: str,
        step: Step,
        validate: Validate | None,
        rates: dict[Context, float] | None = None,
    ) -> None:
        module.to(self.job.hardware.device)
        train_network(module, schedule, self.job, stage, step, validate, rates=rates)
        for context in self.contexts:
            context.release()

    def _fused(self, rows: Rows) -> Tensor:
        network = self.network
        return self.inputs.averaged(
            rows,
            self.config.ordered_streams,
            lambda batch: network.fusion(network.tokens(batch)).vector,
        )

    def _emotion_loss(self, logits: Tensor, rows: Rows) -> Tensor:
        labels = self.inputs.tensor(self.job.labels[rows])
        return functional.cross_entropy(logits, labels, self.weights, reduction="none").mean()

    def _pad_loss(self, predicted: Tensor, rows: Rows) -> Tensor:
        """An unrated row adds nothing. It still counts, so that processes' shares add up."""
        wanted: Tensor = self.network.pad_moments(self.inputs.tensor(self.pad[rows]))
        return (predicted - wanted).where(~wanted.isnan(), 0).square().mean()

    def _scores(self, logits: Tensor) -> dict[str, float]:
        probabilities = logits.float().softmax(1).cpu().numpy()
        return validation_scores(self.job.labels[self.job.validation], probabilities)
