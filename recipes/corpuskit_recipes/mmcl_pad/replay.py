"""The layers' forward and backward passes as CUDA graphs.

A large GPU finishes the layers' 1,300 kernels sooner than Python can start them.
"""

from __future__ import annotations

import copy
import gc
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.mmcl_pad.clips import sent
from corpuskit_recipes.mmcl_pad.layers import through


class Room(NamedTuple):
    """The largest batch that a graph holds."""

    tokens: int = 0
    clips: int = 0
    longest: int = 0

    def grown(self, lengths: Tensor) -> Room:
        needed = (
            -(-int(lengths.sum()) // 256) * 256,
            len(lengths),
            -(-int(lengths.max()) // 128) * 128,
        )
        return Room(*map(max, self, needed))

    def edges(self, lengths: Tensor) -> Tensor:
        """The clips, then made-up ones that use up the spare tokens, then empty ones."""
        spare = self.clips + self.tokens // self.longest + 1 - len(lengths)
        lengths = torch.cat([torch.tensor([0]), lengths, torch.full((spare,), self.longest)])
        return lengths.cumsum(0).clamp(max=self.tokens).int()


class Replay:
    """Each call must have its backward pass before the next, which reuses its memory."""

    def __init__(self) -> None:
        self._room = Room()
        self._graphs: Any = None

    def release(self) -> None:
        if self._graphs is not None:
            self._room, self._graphs = Room(), None
            gc.collect()  # PyTorch holds the graphs in a cycle.
            torch.cuda.empty_cache()

    def __call__(self, layers: nn.ModuleList, tokens: Tensor, lengths: Tensor) -> Tensor:
        room = self._room.grown(lengths)
        filled = functional.pad(tokens, (0, 0, 0, room.tokens - len(tokens)))
        edges = sent(room.edges(lengths), tokens.device)
        if room != self._room:
            self.release()
            self._room = room
            self._graphs = _record(layers, filled, edges, room.longest)
        result: Tensor = self._graphs(filled, edges, *layers.parameters())
        return result[: len(tokens)]


def _record(layers: nn.ModuleList, tokens: Tensor, edges: Tensor, longest: int) -> Any:
    # The same memory under new names: autograd has tied the old ones to the default stream,
    # which a recording may not touch.
    twin = copy.deepcopy(
        layers, {id(one): nn.Parameter(one.detach()) for one in layers.parameters()}
    )

    def run(tokens: Tensor, edges: Tensor, *_: Tensor) -> Tensor:
        return through(twin, tokens, edges, longest, compiled=True)

    sample = tokens.detach().requires_grad_(), edges, *twin.parameters()
    with torch.autocast("cuda", torch.get_autocast_dtype("cuda"), cache_enabled=False):
        return torch.cuda.make_graphed_callables(run, sample, num_warmup_iters=1)
