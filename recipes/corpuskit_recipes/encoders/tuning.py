"""A copy of a frozen encoder, arranged for the hardware that runs it."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from corpuskit_recipes.core.hardware import Hardware

_ONEDNN = torch.ops.mkldnn


def tuned(model: Any, hardware: Hardware, on_units: Callable[..., None]) -> Any:
    """``on_units`` is a hook that is given each feed-forward block's activations."""
    shared = {id(one): nn.Parameter(one.data, False) for one in model.parameters()}
    model = deepcopy(model, shared).to(hardware.device)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module):
            # Else the weight is normalised again for every clip. The copy shares its class with
            # the original, so the parametrization itself must stay.
            conv = nn.Conv1d(
                module.in_channels,
                module.out_channels,
                module.kernel_size,
                padding=module.padding,
                groups=module.groups,
                device="meta",
            )
            conv.weight, conv.bias = nn.Parameter(module.weight, False), module.bias
            model.encoder.pos_conv_embed.conv = conv
    if hardware.mixed(training=False):
        first = getattr(model, "feature_extractor", None) and model.feature_extractor.conv_layers[0]
        for module in model.modules():
            if isinstance(module, nn.Linear | nn.Conv1d) and not (first and module is first.conv):
                module.bfloat16()
        if hardware.device.type == "cpu" and Hardware(hardware.device).mixed(training=False):
            _pack_linears(model)
    for name, module in model.named_modules():
        if name.endswith((".fc2", ".output_dense")):
            module.register_forward_pre_hook(on_units)
    return model


class _Packed(nn.Module):
    """A linear layer in oneDNN's own layout, which ``nn.Linear`` makes again for every clip."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias  # WavLM's attention reads these.
        self.packed = _ONEDNN._reorder_linear_weight(linear.weight, 128)

    def forward(self, frames: Tensor) -> Tensor:
        product: Tensor = _ONEDNN._linear_pointwise(
            frames.to(self.weight.dtype), self.packed, self.bias, "none", [], ""
        )
        return product


def _pack_linears(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear):
            model.set_submodule(name, _Packed(module))
