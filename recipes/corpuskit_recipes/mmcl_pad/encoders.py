"""An encoder for each stream: from its cached frames to tokens of the fusion's width."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.core.classifier import moments
from corpuskit_recipes.core.examples import Array, Rows
from corpuskit_recipes.mmcl_pad.clips import Counts, Packed, Padded
from corpuskit_recipes.mmcl_pad.context import Context


class Moments(nn.Module):
    """The training frames' mean and deviation. Unlike ``Standardise``, it lets NaN through."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("deviation", torch.ones(shape))

    def fit(self, clips: Sequence[Array], rows: Rows) -> None:
        mean, deviation = moments(clips, rows)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation.where(deviation > 0, 1))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation


class FineTuned(nn.Module):
    """Section 4.2.1: wav2vec2's transformer over its frozen convolutions."""

    def __init__(self, context: Context, width: int) -> None:
        super().__init__()
        self.context = context
        self.out = nn.Identity() if context.width == width else nn.Linear(context.width, width)

    def forward(self, clips: Packed, shifts: Counts | None = None) -> Padded:
        clips = self.context(clips.with_shifted(shifts))
        return Packed(self.out(clips.values), clips.lengths).padded()


class Adapted(nn.Module):
    """The light preset's: a mix of a frozen encoder's layers, and a small adapter over time."""

    def __init__(self, layers: int, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.moments = Moments(layers, features)
        self.mix = nn.Parameter(torch.zeros(layers))
        self.narrow = nn.Linear(features, width)
        self.dropout = nn.Dropout(dropout)
        self.local = nn.Linear(3 * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, clips: Packed, shifts: Counts | None = None) -> Padded:
        # A few hundred steps at the other weights' rate would hardly move the mix.
        share = (10 * self.mix).softmax(0) / self.moments.deviation.mean(1)
        mixed = share[None].expand(len(clips.values), 1, -1).bmm(clips.values)[:, 0]
        mixed = (mixed - share @ self.moments.mean) / (share @ self.moments.deviation)
        clips = clips.holding(self.narrow(mixed)).with_shifted(shifts)
        tokens = clips.holding(self.dropout(clips.values)).padded()
        # A convolution, but a CPU would prepare a kernel for each new shape of batch.
        neighbours = functional.pad(tokens.values, (0, 0, 1, 1)).unfold(1, 3, 1).flatten(2)
        local = functional.gelu(self.local(neighbours))
        return tokens.holding(self.norm(tokens.values + local))


class Articulation(nn.Module):
    """Section 4.2.2: a GRU, a Transformer and a linear layer over the kinematic features."""

    def __init__(
        self, features: int, hidden: int, layers: int, heads: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        self.moments = Moments(features)
        self.gru = nn.GRU(features, hidden, batch_first=True)
        self.layers = nn.ModuleList(self_attention(hidden, heads, dropout) for _ in range(layers))
        self.out = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, width))

    def forward(self, clips: Packed) -> Padded:
        tokens = clips.holding(self.moments(clips.values)).padded()
        # It runs forwards only, so the padding comes after all that it could change.
        values = with_positions(self.gru(tokens.values)[0])
        for layer in self.layers:
            values = layer(values, src_key_padding_mask=~tokens.mask)
        return tokens.holding(self.out(values))


def self_attention(width: int, heads: int, dropout: float) -> nn.Module:
    return nn.TransformerEncoderLayer(
        width, heads, 4 * width, dropout, batch_first=True, norm_first=True
    )


def with_positions(values: Tensor) -> Tensor:
    """(clip, time, width) plus the Transformer's sines and cosines of time."""
    time, width = (torch.arange(size, device=values.device) for size in values.shape[1:])
    angles = time[:, None] * 1e4 ** -(width // 2 * 2 / len(width))
    return values + (angles + width % 2 * math.pi / 2).sin()
