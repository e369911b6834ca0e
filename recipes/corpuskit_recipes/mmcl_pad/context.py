"""The trained part of wav2vec2: everything after its frozen convolutions."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from corpuskit_recipes.mmcl_pad.clips import Counts, Packed, sent
from corpuskit_recipes.mmcl_pad.layers import Layer, edges_of, through
from corpuskit_recipes.mmcl_pad.replay import Replay


def can_fine_tune(config: Any) -> bool:
    extras = ("add_adapter", "adapter_attn_dim", "conv_pos_batch_norm")
    plain = not any(getattr(config, name, None) for name in extras)
    return plain and config.model_type in ("wav2vec2", "hubert")


class Context(nn.Module):
    """From the convolutions' frames to a transformers model's ``last_hidden_state``.

    Over ``chunk`` frames, a batch goes through in parts whose activations are not kept but worked
    out again, a part at a time, once the loss has given their outputs' gradient. So the loss and
    its gradient are still those of the whole batch.
    """

    def __init__(self, model: Any, *, compiled: bool = True) -> None:
        super().__init__()
        encoder = model.encoder
        self.width: int = model.config.hidden_size
        self.norm_first: bool = model.config.do_stable_layer_norm
        self.projection, self.position = model.feature_projection, encoder.pos_conv_embed
        self.norm, self.dropout = encoder.layer_norm, encoder.dropout
        self.layers = nn.ModuleList(
            Layer(one, norm_first=self.norm_first) for one in encoder.layers
        )
        self.frame_bytes = len(self.layers) * (32 * self.width + 5 * model.config.intermediate_size)
        self.chunk: int | None = None
        self._compiled = compiled and find_spec("triton") is not None
        self._replay, self._in_parts = Replay(), False

    def release(self) -> None:
        """Give back the GPU memory that is set aside for batches of the size seen so far."""
        self._replay.release()
        self._in_parts = False

    def forward(self, clips: Packed) -> Packed:
        parts = self._parts(clips.lengths)
        if len(parts) == 1:
            return clips.holding(self._encode(clips))
        self._replay.release()  # It would hold a part's memory for itself.
        self._in_parts = True
        values = clips.values.split([int(lengths.sum()) for lengths in parts])
        pieces = map(Packed, values, parts)
        encoded = [checkpoint(self._encode, one, use_reentrant=False) for one in pieces]
        return clips.holding(torch.cat(encoded))

    def _parts(self, lengths: Counts) -> list[Counts]:
        """The lengths of each part's clips."""
        starts, held = [], 0
        for i, length in enumerate(lengths.tolist()):
            if self.chunk and held and held + length > self.chunk:
                starts.append(i)
                held = 0
            held += length
        return np.split(lengths, starts)

    def _encode(self, clips: Packed) -> Tensor:
        tokens: Tensor = self.projection(clips.values)
        # wav2vec2 returns its normalised input as well, and HuBERT does not.
        tokens = tokens[0] if isinstance(tokens, tuple) else tokens
        padded = clips.holding(tokens).padded()
        positions = padded.holding(convolve(self.position.conv, padded.values)).real()
        tokens = tokens + self.position.activation(positions + self.position.conv.bias.to(tokens))
        if self.norm_first:
            tokens = self.dropout(tokens.to(self.norm.weight.dtype))
        else:
            # Each layer ends in a norm, so half precision holds what passes between them.
            tokens = self.dropout(self.norm(tokens).to(tokens.dtype))
        compiled = self._compiled and _has_flash_attention(tokens.device)
        if compiled and self.training and tokens.requires_grad and not self._in_parts:
            tokens = self._replay(self.layers, tokens, clips.lengths)
        else:
            edges, longest = sent(edges_of(clips.lengths), tokens.device), int(clips.lengths.max())
            tokens = through(self.layers, tokens, edges, longest, compiled=compiled)
        return self.norm(tokens) if self.norm_first else tokens


def _has_flash_attention(device: torch.device) -> bool:
    return (
        device.type == "cuda"
        and torch.is_autocast_enabled("cuda")
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )


def convolve(conv: Any, values: Tensor) -> Tensor:
    """The positional convolution of (clip, time, width) by FFT, without its bias.

    It is grouped and 128 frames wide, and cuDNN spends longer on it than on all the layers.
    """
    clips, time, width = values.shape
    taps, groups = conv.kernel_size[0], conv.groups
    size = -(-max(time + taps // 2, taps) // 64) * 64
    with torch.autocast(values.device.type, enabled=False):
        # conv.weight is the same, by a kernel that is ten times slower for this shape.
        gain, direction = conv.parametrizations.weight.parameters()
        weight = direction * (gain / direction.square().sum((0, 1), keepdim=True).sqrt())
        kernel = torch.fft.rfft(weight.flip(-1), size).unflatten(0, (groups, -1))
        signal = torch.fft.rfft(values.mT.to(weight.dtype), size).unflatten(1, (groups, -1))
        product = torch.einsum("cgif,goif->cgof", signal, kernel).reshape(clips, width, -1)
        result: Tensor = torch.fft.irfft(product, size).narrow(2, (taps - 1) // 2, time)
        return result.mT.to(values.dtype, memory_format=torch.contiguous_format)
