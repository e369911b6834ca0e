"""One vector for an utterance, from all of its frames in several layers."""

from __future__ import annotations

from functools import partial

import torch

from corpuskit_recipes.core.examples import Array, Examples
from corpuskit_recipes.encoders.encoder import Encoder
from corpuskit_recipes.layer_pool.views import View, prepared

# Part of every key: raise it when the vectors or the views change.
_REVISION = 1


def pooled(
    encoder: Encoder, examples: Examples, view: View | None = None, draw: int = 0
) -> list[Array]:
    """For each layer: its output's mean and deviation, and its feed-forward units' means.

    Those units are four times as many, cost nothing more, and are the better features.
    """
    compute = partial(_vector, encoder, view, draw)
    vectors = encoder.derived(examples, "audio", f"pooled {_REVISION} {view} {draw}", compute)
    return [vector[None] for vector in vectors]


def _vector(encoder: Encoder, view: View | None, draw: int, sound: Array) -> Array:
    pieces = []
    with encoder.units() as units:
        for frames in encoder.pieces(prepared(sound, view, draw)):
            means = torch.stack([units[layer - 1].float().mean(0) for layer in encoder.layers])
            pieces.append(torch.cat([frames.mean(0), frames.std(0, correction=0), means], 1))
            units.clear()
    return torch.stack(pieces).mean(0).cpu().numpy()
