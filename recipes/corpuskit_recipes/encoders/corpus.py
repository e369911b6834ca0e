"""An encoder's outputs for a corpus, for models of one's own."""

from __future__ import annotations

from collections.abc import Sequence

from corpuskit import Corpus
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit_recipes.core.examples import Array, Examples
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.encoders.encoder import Encoder


def encode(
    corpus: Corpus,
    encoder: str,
    *,
    layers: Sequence[int] = (),
    stream: str = "audio",
    stride: int = 1,
    device: str = "auto",
    precision: str = "auto",
) -> dict[str, Array]:
    """By id, each usable stream's (frame, layer, width), at 50 Hz and mapped from the cache.

    ``encoder`` is a hub name or a folder: wav2vec2, HuBERT, WavLM or Whisper. Layer 0 is the input
    of its first Transformer layer, and by default all are given. ``stride`` frames are averaged.
    """
    if stream not in ("audio", "egg"):
        raise UnknownNameError("stream to encode called", stream, ["audio", "egg"])
    if stride < 1:
        raise UsageError(f"stride must be at least 1, not {stride}.")
    examples = Examples([corpus.usable(stream)])
    frozen = Encoder(str(encoder), Hardware.of(device, precision), layers)
    outputs = frozen.outputs(examples, stream, stride=stride)
    return dict(zip(examples.table["id"], outputs, strict=True))
