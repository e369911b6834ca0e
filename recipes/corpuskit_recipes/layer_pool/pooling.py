"""One vector for an utterance, from all of its frames in several layers."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from corpuskit_recipes.core.examples import Array, Examples
from corpuskit_recipes.encoders.encoder import Encoder
from corpuskit_recipes.layer_pool.views import View, prepared

# Part of every key: raise it when the vectors or the views change.
_REVISION = 1


def pooled(
    encoder: Encoder,
    unit_layers: Sequence[int],
    examples: Examples,
    view: View | None = None,
    draw: int = 0,
) -> list[Array]:
    """The mean and deviation of the encoder's layers, and the mean of some feed-forward units.

    Those units are four times as many as a layer's outputs, cost nothing more, and do better.
    """

    def vector(sound: Array) -> Array:
        pieces = []
        with encoder.units() as units:
            for frames in encoder.pieces(prepared(sound, view, draw)):
                means = (units[layer - 1].float().mean(0) for layer in unit_layers)
                frames = frames.flatten(1)
                pieces.append(torch.cat([frames.mean(0), frames.std(0, correction=0), *means]))
                units.clear()
        return torch.stack(pieces).mean(0).cpu().numpy()

    settings = f"pooled {_REVISION} {list(unit_layers)} {view} {draw}"
    return [one[None] for one in encoder.derived(examples, "audio", settings, vector)]
