"""The whole model of Figure 8, and the projection heads that serve it in stage 2."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn

from corpuskit_recipes.mmcl_pad.clips import Counts, Padded
from corpuskit_recipes.mmcl_pad.config import Contrast, MmclPadConfig
from corpuskit_recipes.mmcl_pad.encoders import Articulation, Moments
from corpuskit_recipes.mmcl_pad.fusion import FUSIONS
from corpuskit_recipes.mmcl_pad.inputs import FEATURES_PER_SENSOR, Batch
from corpuskit_recipes.mmcl_pad.losses import gathered, mmcl, temperatures
from corpuskit_recipes.mmcl_pad.ratings import DIMENSIONS


class Network(nn.Module):
    """``sound`` makes a new encoder for audio or EGG."""

    def __init__(self, config: MmclPadConfig, classes: int, sound: Callable[[], nn.Module]) -> None:
        super().__init__()
        width, heads, dropout, ema = config.width, config.heads, config.dropout, config.ema
        self.encoders = nn.ModuleDict({name: sound() for name in config.sounds})
        if "ema" in config.ordered_streams:
            features = FEATURES_PER_SENSOR * len(ema.sensors or ())
            encoder = Articulation(features, ema.width, ema.layers, heads, width, dropout)
            self.encoders["ema"] = encoder
        self.fusion = FUSIONS[config.fusion](len(self.encoders), width, heads, dropout)
        self.emotion = _mlp(self.fusion.size, width, classes, dropout)
        self.pad = _mlp(self.fusion.size, width, len(DIMENSIONS), dropout)
        self.pad_moments = Moments(len(DIMENSIONS))
        """The PAD head works in deviations from the training labels' mean."""

    def tokens(self, batch: Batch) -> list[Padded]:
        return [encoder(batch[name]) for name, encoder in self.encoders.items()]


class Contrastive(nn.Module):
    """Stage 2's loss. ``encoders`` are the network's own, and the heads are dropped afterwards."""

    def __init__(self, encoders: dict[str, nn.Module], width: int, settings: Contrast) -> None:
        super().__init__()
        self.encoders = nn.ModuleDict(encoders)
        self.heads = nn.ModuleDict({name: _mlp(width, width, settings.width) for name in encoders})
        self.settings = settings

    def forward(
        self, batch: Batch, labels: Tensor, pad: Tensor, shifts: Counts | None = None
    ) -> Tensor:
        """``pad`` is on 0-1. Audio's second view is rolled by ``shifts``, or at random."""
        whole = gathered if self.training else lambda rows: rows
        if shifts is None and "audio" in batch:
            lengths = batch["audio"].lengths
            shifts = 1 + (torch.rand(len(lengths)).numpy() * (lengths - 1)).astype(int)
        projections = {}
        for name, encoder in self.encoders.items():
            tokens = encoder(batch[name], shifts if name == "audio" else None)
            views = self.heads[name](tokens.mean()).unflatten(0, (-1, len(labels)))
            projections[name] = whole(views.transpose(0, 1).to(pad.dtype))
        if not self.settings.loss.endswith("-pad"):
            pad = torch.zeros_like(pad)
        return mmcl(
            projections.get("audio"),
            projections.get("egg"),
            whole(labels),
            temperatures(whole(pad), floor=self.settings.temperature),
            weights=self.settings.weights,
        )


def _mlp(features: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Module:
    return nn.Sequential(
        nn.Linear(features, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )
