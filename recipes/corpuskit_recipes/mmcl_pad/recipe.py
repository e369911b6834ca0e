"""MMCL-PAD as a recipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from corpuskit import Corpus
from corpuskit.errors import UsageError, counted
from corpuskit.report.wording import joined
from corpuskit_recipes.core.examples import Array, Examples, Rows
from corpuskit_recipes.core.hardware import Hardware, attention_for_any_length
from corpuskit_recipes.core.loop import seeded
from corpuskit_recipes.core.recipe import Job, Outputs, Recipe, Section, Tested
from corpuskit_recipes.core.weights import load_network, save_network
from corpuskit_recipes.mmcl_pad import cost, ratings, sections
from corpuskit_recipes.mmcl_pad.config import STREAMS, MmclPadConfig, Pad
from corpuskit_recipes.mmcl_pad.context import Context, can_fine_tune
from corpuskit_recipes.mmcl_pad.encoders import Adapted, FineTuned
from corpuskit_recipes.mmcl_pad.fusion import Attention
from corpuskit_recipes.mmcl_pad.inputs import Batch, Inputs, articulators, convolutions, kinematics
from corpuskit_recipes.mmcl_pad.network import Network
from corpuskit_recipes.mmcl_pad.stages import Stages


class MmclPad(Recipe[MmclPadConfig, Inputs, Network]):
    config_type = MmclPadConfig

    @classmethod
    def defaults(
        cls, given: dict[str, Any], corpora: Sequence[Corpus], hardware: Hardware
    ) -> dict[str, Any]:
        def common(stream: str) -> bool:
            return all(2 * len(one.usable(stream)) >= len(one) for one in corpora)

        streams = given.get("streams") or list(filter(common, STREAMS)) or ["audio"]
        return {
            "preset": "paper" if hardware.device.type == "cuda" else "light",
            "streams": streams,
            "pad": ratings.found(Pad(**given.get("pad", {})), corpora),
            "ema": {"sensors": ("ema" in streams and articulators(corpora)) or None},
        }

    @classmethod
    def streams(cls, config: MmclPadConfig) -> tuple[str, ...]:
        return config.ordered_streams

    @property
    def encoder_layers(self) -> tuple[int, ...]:
        return tuple(self.config.layers) if self.config.frozen else ()

    def announce(self, examples: Examples, models: int, say: Callable[[str], None]) -> None:
        config, pad = self.config, self.config.pad
        streams = joined([STREAMS[name] for name in config.ordered_streams])
        encoder = f"{config.encoder} {'frozen' if config.frozen else 'fine-tuned'}"
        say(f"The {config.preset} preset, on {streams}{f', with {encoder}' * bool(config.sounds)}.")
        rated = int(np.isfinite(ratings.unit_labels(examples.table, pad)[:, 0]).sum())
        if pad.labels in ratings.COLUMNS and pad.scale:
            scale = f"{pad.scale[0]:g} to {pad.scale[1]:g}"
            say(f"PAD: {pad.labels} mean ratings from {scale}, for {counted(rated, 'utterance')}.")
        elif rated:
            say(f"PAD: each emotion's vector from the paper, for {counted(rated, 'utterance')}.")
        else:
            say("No PAD labels: the temperature is fixed, and only the emotion is predicted.")
        if config.frozen or not config.sounds:
            return
        if not can_fine_tune(self.encoder.model.config):
            raise UsageError(
                f"{config.encoder} cannot be fine-tuned here: only wav2vec2 and HuBERT models "
                "without adapters can. Use it frozen, with --config light."
            )
        if self.hardware.device.type == "cpu":
            weights = sum(one.numel() for one in self.encoder.model.encoder.parameters())
            # About so much of a corpus is left for training.
            speech_s = 0.7 * examples.table["duration"].sum() / self.hardware.processes
            if (hours := models * cost.cpu_hours(config, weights, speech_s)) > 0.5:
                span = counted(round(hours / 24), "day") if hours > 48 else f"{hours:.1f} hours"
                say(f"On this CPU that will take {span} or more. --config light takes minutes.")

    def inputs(self, examples: Examples) -> Inputs:
        config = self.config

        def frames(stream: str) -> list[Array]:
            if stream == "ema":
                return [clip for one in examples.corpora for clip in kinematics(one, config.ema)]
            if config.frozen:
                return self.encoder.outputs(examples, stream, stride=config.stride)
            return convolutions(self.encoder, examples, stream)

        streams = {name: frames(name) for name in config.ordered_streams}
        durations = examples.table["duration"].to_numpy()
        inputs = Inputs(streams, durations, config.window_s, self.hardware.device)
        return inputs.loaded(cost.bytes_for_inputs(self.hardware))

    @attention_for_any_length()
    def fit(self, inputs: Inputs, job: Job) -> Network:
        with seeded(job, "network"):
            network = self.network()
        Stages(network, self.config, len(self.classes), inputs, job).run()
        return network

    @attention_for_any_length()
    def predict(self, model: Network, inputs: Inputs, rows: Rows) -> Outputs:
        config, streams = self.config, self.config.ordered_streams

        def vectors(batch: Batch) -> Tensor:
            tokens = model.tokens(batch)
            return torch.cat([model.fusion(tokens).vector, *(one.mean() for one in tokens)], 1)

        with torch.no_grad():
            with self.hardware.autocast():
                both = inputs.averaged(rows, streams, vectors)
                arrays = {"fused": both[:, : model.fusion.size]}
                arrays["encoded"] = both[:, model.fusion.size :]
                if isinstance(model.fusion, Attention) and streams[1:]:
                    maps = model.fusion.maps(model.tokens(inputs.opening(rows[:1], streams)))
                    pairs = zip(streams[1:], maps, strict=True)
                    arrays |= {f"attention {name}": one[0] for name, one in pairs}
            probabilities = model.emotion(arrays["fused"]).softmax(1)
            unit = model.pad(arrays["fused"]) * model.pad_moments.deviation + model.pad_moments.mean
        columns = {}
        if config.pad.labels in ratings.COLUMNS and config.pad.scale:
            rated = np.interp(unit.T.cpu().numpy(), (0, 1), config.pad.scale)
            columns = dict(zip(ratings.DIMENSIONS, rated, strict=True))
        plain = {name: one.float().cpu().numpy() for name, one in arrays.items()}
        return Outputs(probabilities.cpu().numpy(), columns, plain)

    def save(self, model: Network, folder: Path) -> None:
        save_network(model, folder)

    def load(self, folder: Path) -> Network:
        if self.config.sounds:
            _ = self.encoder  # Its weights are no part of the network's.
        return load_network(lambda weights: self.network(), folder)

    def sections(self, examples: Examples, folds: list[Tested]) -> list[Section]:
        return [
            *sections.pad_errors(examples.table, folds, self.config.pad),
            *sections.embeddings(folds, self.classes, self.config.seed),
            *sections.attention(examples.table, folds[0], self.config),
        ]

    def network(self) -> Network:
        config = self.config

        def sound() -> nn.Module:
            encoder = self.encoder
            if config.frozen:
                return Adapted(len(encoder.layers), encoder.width, config.width, config.dropout)
            return FineTuned(
                Context(deepcopy(encoder.model), compiled=config.compile), config.width
            )

        return Network(config, len(self.classes), sound).to(self.hardware.device)
