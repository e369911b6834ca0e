"""Run an encoder on one unpadded clip, a layer at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_BLOCK_FRAMES = 16


def whisper_layers(model: Any, preprocessor: Any, samples: Tensor) -> Iterator[Tensor]:
    """Whisper is usually given 30 s, padded. Here it gets the clip's own positions and no more."""
    with torch.autocast(samples.device.type, enabled=False):
        window = torch.hann_window(preprocessor.n_fft, device=samples.device)
        spectra = torch.stft(
            samples, len(window), preprocessor.hop_length, window=window, return_complex=True
        )[:, :-1]
        filters = torch.from_numpy(preprocessor.mel_filters).to(samples)
        mel = (filters.T @ (spectra.real**2 + spectra.imag**2)).clamp(min=1e-10).log10()
        mel = (mel.clamp(min=mel.max() - 8) + 4) / 4
    hidden = functional.gelu(model.conv2(functional.gelu(model.conv1(mel[None])))).mT
    hidden = model.embed_positions.weight[: hidden.shape[1]] + hidden.contiguous()
    for layer in model.layers:
        yield hidden[0]
        hidden = layer(hidden, None)
    yield model.layer_norm(hidden)[0]


def wav2vec2_layers(model: Any, preprocessor: Any, samples: Tensor) -> Iterator[Tensor]:
    """The same for wav2vec2, HuBERT and WavLM."""
    if preprocessor.do_normalize:
        samples = (samples - samples.mean()) * (samples.var(correction=0) + 1e-7).rsqrt()
    encoder, late_norm = model.encoder, model.config.do_stable_layer_norm
    hidden = model.feature_projection(convolved(model, samples)[None])
    hidden = (hidden[0] if isinstance(hidden, tuple) else hidden).float()
    hidden = hidden + encoder.pos_conv_embed(hidden)
    hidden = hidden if late_norm else encoder.layer_norm(hidden)
    bias = None
    for layer in encoder.layers:
        yield hidden[0]
        if model.config.model_type == "wavlm":
            hidden, bias = layer(hidden, position_bias=bias)[:2]
        else:
            hidden = layer(hidden)
    yield (encoder.layer_norm(hidden) if late_norm else hidden)[0]


def convolved(model: Any, samples: Tensor) -> Tensor:
    """What ``model.feature_extractor`` gives for one clip, as (frame, channel).

    Its first layers are 3,200 frames by 512 channels a second, and moving them through memory
    costs more than the arithmetic. So they are matrix products over blocks that stay in the cache.
    """
    first, *rest = model.feature_extractor.conv_layers
    patches = samples.unfold(0, *first.conv.kernel_size, *first.conv.stride)
    weight, bias = first.conv.weight[:, 0].float(), first.conv.bias
    norm = getattr(first, "layer_norm", None)
    if isinstance(norm, nn.GroupNorm):
        weight, bias = _with_group_norm(weight, norm, patches)
    reach, step = 1, 1
    for layer in rest:
        reach += (layer.conv.kernel_size[0] - 1) * step
        step *= layer.conv.stride[0]
    kernels = [layer.conv.weight.mT.flatten(1) for layer in rest]
    blocks = []
    size = len(patches) if samples.is_cuda else _BLOCK_FRAMES * step
    for start in range(0, len(patches) - reach + 1, size):
        with torch.autocast(samples.device.type, enabled=False):
            hidden = functional.linear(patches[start : start + size + reach - step], weight, bias)
        hidden = _activated(first, hidden)
        for layer, kernel in zip(rest, kernels, strict=True):
            width, conv = hidden.shape[1], layer.conv
            rows = hidden.flatten().unfold(0, width * conv.kernel_size[0], width * conv.stride[0])
            hidden = _activated(layer, functional.linear(rows, kernel, conv.bias))
        blocks.append(hidden)
    return torch.cat(blocks)


def _activated(layer: Any, hidden: Tensor) -> Tensor:
    norm = getattr(layer, "layer_norm", None)
    activated: Tensor = layer.activation(norm(hidden) if isinstance(norm, nn.LayerNorm) else hidden)
    return activated


def _with_group_norm(weight: Tensor, norm: nn.GroupNorm, patches: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean and variance over the clip follow from those of the patches."""
    exact, patches = weight.double(), patches.double()
    variance = (exact @ patches.T.cov(correction=0) * exact).sum(1)
    exact = exact * (norm.weight * (variance + norm.eps).rsqrt())[:, None]
    return exact.float(), (norm.bias - exact @ patches.mean(0)).float()
