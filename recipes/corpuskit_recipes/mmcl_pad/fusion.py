"""From the streams' tokens to one vector: the paper's cross-attention, and its baselines."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.mmcl_pad.clips import Padded
from corpuskit_recipes.mmcl_pad.encoders import self_attention, with_positions
from corpuskit_recipes.mmcl_pad.losses import gathered


class Fused(NamedTuple):
    vector: Tensor
    penalty: Tensor | float = 0.0
    """A loss of the fusion's own."""


class Fusion(nn.Module):
    size: int
    """Of the fused vector."""


class Concatenation(Fusion):
    """Table 15's baseline: each stream's mean."""

    def __init__(self, streams: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.size = streams * width

    def forward(self, streams: list[Padded]) -> Fused:
        return Fused(torch.cat([one.mean() for one in streams], 1))


class Attention(Fusion):
    """Eqs. 4-7. The first stream gives the keys and values, and each other one queries it."""

    def __init__(self, streams: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.size = streams * width
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(streams))
        self.attentions = nn.ModuleList(
            nn.MultiheadAttention(width, heads, dropout, batch_first=True)
            for _ in range(streams - 1)
        )

    def forward(self, streams: list[Padded]) -> Fused:
        added: list[Tensor | int] = [
            0,
            *(found for found, _ in self._attend(streams, weights=False)),
        ]
        parts = zip(streams, added, self.norms, strict=True)
        pooled = [one.holding(norm(one.values + more)).maximum() for one, more, norm in parts]
        return Fused(torch.cat(pooled, 1))

    def maps(self, streams: list[Padded]) -> list[Tensor]:
        """For each querying stream, (clip, query, key) weights averaged over the heads."""
        return [weights for _, weights in self._attend(streams, weights=True)]

    def _attend(self, streams: list[Padded], *, weights: bool) -> list[tuple[Tensor, Tensor]]:
        keys, *queries = streams
        return [
            attention(one.values, keys.values, keys.values, ~keys.mask, need_weights=weights)
            for attention, one in zip(self.attentions, queries, strict=True)
        ]


class MulT(Fusion):
    """The Multimodal Transformer of Tsai et al. (2019), pooled by the mean.

    Each stream attends to each other one, and then to itself over what it found in them all.
    """

    def __init__(self, streams: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        joined = (streams - 1) * width
        self.size = streams * joined
        self.crossings = nn.ModuleList(
            _Crossmodal(width, heads, dropout) for _ in range(streams * (streams - 1))
        )
        self.memories = nn.ModuleList(
            self_attention(joined, heads, dropout) for _ in range(streams)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(joined) for _ in range(streams))

    def forward(self, streams: list[Padded]) -> Fused:
        streams = [one.holding(with_positions(one.values)) for one in streams]
        crossings, pooled = iter(self.crossings), []
        for target, memory, norm in zip(streams, self.memories, self.norms, strict=True):
            found = [next(crossings)(target.values, one) for one in streams if one is not target]
            values = memory(torch.cat(found, 2), src_key_padding_mask=~target.mask)
            pooled.append(target.holding(norm(values)).mean())
        return Fused(torch.cat(pooled, 1))


class _Crossmodal(nn.Module):
    """Every layer attends to the source as it came, not to a later state of it."""

    def __init__(self, width: int, heads: int, dropout: float, layers: int = 2) -> None:
        super().__init__()
        self.layers = nn.ModuleList(self_attention(width, heads, dropout) for _ in range(layers))

    def forward(self, values: Tensor, source: Padded) -> Tensor:
        layer: Any
        for layer in self.layers:
            query, keys = layer.norm1(values), layer.norm1(source.values)
            found, _ = layer.self_attn(query, keys, keys, ~source.mask, need_weights=False)
            values = values + layer.dropout1(found)
            wide = layer.dropout(layer.linear1(layer.norm2(values)).relu())
            values = values + layer.dropout2(layer.linear2(wide))
        return values


class Misa(Fusion):
    """MISA (Hazarika et al., 2020): a shared and a private vector for each stream's mean."""

    def __init__(self, streams: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.size = 2 * streams * width
        self.projections = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.LayerNorm(width))
            for _ in range(streams)
        )
        self.shared = nn.Linear(width, width)
        self.private = nn.ModuleList(nn.Linear(width, width) for _ in range(streams))
        self.decoder = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.transformer = self_attention(width, heads, dropout)

    def forward(self, streams: list[Padded]) -> Fused:
        means = [layer(one.mean()) for layer, one in zip(self.projections, streams, strict=True)]
        whole = torch.stack(means, 1)
        shared = self.shared(whole).sigmoid()
        private = [layer(one).sigmoid() for layer, one in zip(self.private, means, strict=True)]
        parts = torch.cat([shared, torch.stack(private, 1)], 1)
        vector = self.transformer(self.norm(parts)).flatten(1)
        if not self.training:
            return Fused(vector)
        rebuilt = functional.mse_loss(self.decoder(shared + parts[:, len(means) :]), whole)
        common, own = (half.unbind(1) for half in gathered(parts.float()).chunk(2, 1))
        unlike = [moment_discrepancy(*pair) for pair in combinations(common, 2)]
        alike = [overlap(*pair) for pair in (*zip(common, own, strict=True), *combinations(own, 2))]
        return Fused(vector, torch.stack(unlike).mean() + 0.3 * torch.stack(alike).sum() + rebuilt)


def moment_discrepancy(one: Tensor, other: Tensor) -> Tensor:
    """How far apart the means and the central moments up to the fifth of two batches are."""

    def moments(values: Tensor) -> Tensor:
        centred = values - values.mean(0)
        return torch.stack([values.mean(0), *((centred**k).mean(0) for k in range(2, 6))])

    return torch.sum((moments(one) - moments(other)).norm(dim=1))


def overlap(one: Tensor, other: Tensor) -> Tensor:
    """MISA's difference loss: 0 when no feature of one batch goes with one of the other."""
    one, other = (functional.normalize(part - part.mean(0), dim=1) for part in (one, other))
    return (one.T @ other).square().mean()


FUSIONS: dict[str, Callable[[int, int, int, float], Fusion]] = {
    "attention": Attention,
    "concatenation": Concatenation,
    "mult": MulT,
    "misa": Misa,
}
