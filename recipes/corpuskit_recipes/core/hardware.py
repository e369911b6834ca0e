"""Where the work runs, at what precision, and among how many processes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch.nn.attention import SDPBackend, sdpa_kernel

from corpuskit.errors import UnknownNameError, UsageError

_DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str = "auto"
    rank: int = 0
    processes: int = 1

    @classmethod
    def of(cls, device: str = "auto", precision: str = "auto") -> Hardware:
        """Under torchrun, this joins the other processes, each on a GPU of its own."""
        if device not in _DEVICES:
            raise UnknownNameError("device", device, _DEVICES)
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError("PyTorch finds no CUDA GPU here. Use --device cpu.")
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return cls(torch.device(device), precision)
        if device == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        if not dist.is_initialized():
            dist.init_process_group("nccl" if device == "cuda" else "gloo")
        return cls(torch.device(device), precision, dist.get_rank(), dist.get_world_size())

    def mixed(self, *, training: bool) -> bool:
        """Whether to multiply in bfloat16. On a CPU it pays only for the large frozen encoders."""
        if self.precision != "auto":
            return self.precision == "bfloat16"
        if self.device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        native: bool = torch.cpu._is_avx512_bf16_supported()
        return native and not training

    def autocast(self, *, training: bool = True) -> torch.autocast:
        enabled = self.mixed(training=training)
        return torch.autocast(self.device.type, torch.bfloat16, enabled)

    def wait(self) -> None:
        """For the other processes to get here."""
        if self.processes > 1:
            dist.barrier()


@contextmanager
def attention_for_any_length() -> Iterator[None]:
    """Without cuDNN's, which takes up to a second to prepare for each new length."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield


@contextmanager
def one_thread_each() -> Iterator[None]:
    """For work that is already spread over threads, each of which would start as many again."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
