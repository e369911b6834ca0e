"""wav2vec2's transformer layers, on clips laid end to end with no padding between them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.mmcl_pad.clips import Counts


def edges_of(lengths: Counts) -> NDArray[np.int32]:
    return np.append(0, lengths).cumsum(dtype=np.int32)


class Layer(nn.Module):
    """Takes over the weights of a transformers layer, with query, key and value as one matrix."""

    def __init__(self, source: Any, *, norm_first: bool) -> None:
        super().__init__()
        attention = source.attention
        parts = attention.q_proj, attention.k_proj, attention.v_proj
        self.qkv_weight = nn.Parameter(torch.cat([part.weight for part in parts]))
        self.qkv_bias = nn.Parameter(torch.cat([part.bias for part in parts]))
        self.heads, self.attention_dropout = attention.num_heads, attention.dropout
        self.out = nn.Sequential(attention.out_proj, source.dropout)
        self.feed_forward = source.feed_forward
        self.first_norm, self.second_norm = source.layer_norm, source.final_layer_norm
        self.norm_first = norm_first

    def forward(self, tokens: Tensor, edges: Tensor, longest: int) -> Tensor:
        """Clip ``i`` is ``tokens[edges[i] : edges[i + 1]]``; none is longer than ``longest``."""
        if self.norm_first:
            tokens = tokens + self._attend(self.first_norm(tokens), edges, longest)
            return torch.add(tokens, self.feed_forward(self.second_norm(tokens)))
        kind = tokens.dtype
        tokens = self.first_norm(tokens + self._attend(tokens, edges, longest)).to(kind)
        result: Tensor = self.second_norm(tokens + self.feed_forward(tokens))
        return result.to(kind)

    def _attend(self, tokens: Tensor, edges: Tensor, longest: int) -> Tensor:
        qkv = functional.linear(tokens, self.qkv_weight, self.qkv_bias)
        qkv = qkv.unflatten(1, (3, self.heads, -1))
        dropout = self.attention_dropout if self.training else 0.0
        if torch.compiler.is_compiling():
            # The public varlen_attn wraps this kernel, but without its dropout.
            mixed = torch.ops.aten._flash_attention_forward(
                *qkv.unbind(1), edges, edges, longest, longest, dropout, False, False
            )[0]
        else:
            index = edges[:-1, None] + torch.arange(longest, device=edges.device)
            real = index < edges[1:, None]
            query, key, value = qkv[index.where(real, 0)].permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(
                query, key, value, real[:, None, None], dropout
            ).transpose(1, 2)[real]
        found: Tensor = self.out(mixed.flatten(1))
        return found


@cache
def _compiled() -> Callable[..., Tensor]:
    """One program serves every layer of both encoders, and every size of batch."""
    return torch.compile(Layer.forward, dynamic=True, fullgraph=True)


def through(
    layers: nn.ModuleList, tokens: Tensor, edges: Tensor, longest: int, *, compiled: bool
) -> Tensor:
    forward: Callable[..., Tensor] = _compiled() if compiled else Layer.forward
    for layer in layers:
        tokens = forward(layer, tokens, edges, longest)
    return tokens
