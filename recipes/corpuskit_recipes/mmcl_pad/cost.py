"""What fine-tuning wav2vec2 takes of memory and of time."""

from __future__ import annotations

import timeit
from collections.abc import Sequence

import torch
from torch import nn

from corpuskit.errors import UsageError
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.mmcl_pad.config import MmclPadConfig
from corpuskit_recipes.mmcl_pad.context import Context

_FRAMES_PER_S = 50
_CPU_BYTES = 4 << 30
_SPARE_BYTES = 2 << 30
_FEWEST_FRAMES = 500


def bytes_for_inputs(hardware: Hardware) -> int:
    """How much of a corpus's frames may stay on a GPU."""
    return torch.cuda.mem_get_info()[0] // 8 if hardware.device.type == "cuda" else 0


def frames_that_fit(network: nn.Module, contexts: Sequence[Context], hardware: Hardware) -> int:
    """How many each encoder can keep the activations of, while the others keep as many."""
    room = _CPU_BYTES
    if hardware.device.type == "cuda":
        free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved()
        # Beside each weight: its gradient, a part's gradient, and Adam's two moments.
        weights = sum(one.nbytes for one in network.parameters())
        room = free - torch.cuda.memory_allocated() - 4 * weights - _SPARE_BYTES
    each = sum(one.frame_bytes for one in contexts) * (1 if hardware.mixed(training=True) else 2)
    if room < 0:
        raise UsageError(
            f"The GPU has {-room / 2**30:.1f} GB too little free memory to fine-tune this encoder. "
            "Name a smaller one with --encoder, or use --config light."
        )
    return max(_FEWEST_FRAMES, room // each)


def cpu_hours(config: MmclPadConfig, weights: int, speech_s: float) -> float:
    """For one model, at the speed of this processor's matrix products: a lower bound."""
    views = len(config.contrasted) + ("audio" in config.contrasted)
    passes = len(config.sounds) * (config.stage1.epochs + config.stage3.epochs)
    operations = 6 * weights * speech_s * _FRAMES_PER_S * (passes + views * config.stage2.epochs)
    matrix = torch.ones(size := 512, size)
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5))
    return operations / (2 * size**3 / seconds) / 3600
