"""The layers' forward and backward passes as CUDA graphs.

A large GPU finishes the layers' 1,300 kernels sooner than Python can start them.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.mmcl_pad.clips import Counts, sent
from corpuskit_recipes.mmcl_pad.layers import edges_of, through


class Room(NamedTuple):
    """The largest batch that a graph holds."""

    tokens: int = 0
    clips: int = 0
    longest: int = 0

    def grown(self, lengths: Counts) -> Room:
        tokens, longest = -(-int(lengths.sum()) // 256) * 256, -(-int(lengths.max()) // 128) * 128
        return Room(*map(max, self, (tokens, len(lengths), longest)))

    def edges(self, lengths: Counts) -> NDArray[np.int32]:
        """The clips, then made-up ones that use up the spare tokens, then empty ones."""
        spare = self.clips + self.tokens // self.longest + 1 - len(lengths)
        return edges_of(np.append(lengths, [self.longest] * spare)).clip(max=self.tokens)


class Replay:
    """Each call must have its backward pass before the next, which reuses its memory."""

    def __init__(self) -> None:
        self._room = Room()
        self._graphs: _Graphs | None = None

    def release(self) -> None:
        if self._graphs:
            self._room, self._graphs = Room(), None
            torch.cuda.empty_cache()

    def __call__(self, layers: nn.ModuleList, tokens: Tensor, lengths: Counts) -> Tensor:
        room = self._room.grown(lengths)
        filled = functional.pad(tokens, (0, 0, 0, room.tokens - len(tokens)))
        edges = sent(room.edges(lengths), tokens.device)
        if room != self._room:
            self.release()
            self._room, self._graphs = room, _Graphs(layers, filled, edges, room.longest)
        replayed: Callable[..., Tensor] = _Replayed.apply
        result = replayed(self._graphs, edges, filled, *layers.parameters())
        return result[: len(tokens)]


class _Graphs:
    """Both passes, and the tensors that they read and write.

    ``torch.cuda.make_graphed_callables`` warms up on another stream than it records on. cuBLAS then
    takes its workspace from the first graph's memory, and a second encoder's graph overwrites that.
    """

    def __init__(self, layers: nn.ModuleList, tokens: Tensor, edges: Tensor, longest: int) -> None:
        # The same memory under new names: autograd has tied the old ones to the default stream,
        # which a recording may not touch.
        aliases = {id(one): nn.Parameter(one.detach()) for one in layers.parameters()}
        twin, stream = copy.deepcopy(layers, aliases), _side_stream()
        self.tokens, self.edges = tokens.detach().clone().requires_grad_(), edges.clone()
        self.gradient = torch.zeros_like(self.tokens)

        def forward() -> Tensor:
            return through(twin, self.tokens, self.edges, longest, compiled=True)

        def backward(output: Tensor) -> tuple[Tensor, ...]:
            with torch.autocast("cuda", enabled=False):
                return torch.autograd.grad(output, [self.tokens, *twin.parameters()], self.gradient)

        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            backward(forward())
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        # Threads of NCCL's own go on calling CUDA meanwhile.
        options: Any = {"stream": stream, "capture_error_mode": "thread_local"}
        with torch.cuda.graph(self.forward, **options):
            output = forward()
        with torch.cuda.graph(self.backward, self.forward.pool(), **options):
            self.gradients = backward(output)
        self.output = output.detach()


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


class _Replayed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graphs: _Graphs, edges: Tensor, tokens: Tensor, *_: Tensor) -> Tensor:
        ctx.graphs = graphs
        graphs.edges.copy_(edges)
        graphs.tokens.copy_(tokens)
        graphs.forward.replay()
        return graphs.output.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        ctx.graphs.gradient.copy_(gradient)
        ctx.graphs.backward.replay()
        return None, None, *(one.detach() for one in ctx.graphs.gradients)
