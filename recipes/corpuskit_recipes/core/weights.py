"""Tensors on disk, as safetensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn

from corpuskit.errors import FileError
from corpuskit.files import replacing

Network = TypeVar("Network", bound=nn.Module)

WEIGHTS = "weights.safetensors"


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    plain = {name: one.detach().to("cpu", copy=True).contiguous() for name, one in tensors.items()}
    with replacing(path) as file:
        file.write(safetensors.torch.save(plain))


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(path.read_bytes())
    except SafetensorError as error:
        raise FileError(path, f"it is damaged ({error}).") from error


def save_network(network: nn.Module, folder: Path) -> None:
    write_tensors(folder / WEIGHTS, network.state_dict())


def load_network(build: Callable[[dict[str, Tensor]], Network], folder: Path) -> Network:
    """``build`` is shown the weights, from which it can tell the widths of the inputs."""
    weights = read_tensors(folder / WEIGHTS)
    try:
        network = build(weights)
        network.load_state_dict(weights)
    except (KeyError, RuntimeError) as error:
        raise FileError(folder / WEIGHTS, "these weights do not fit the run's config.") from error
    return network.eval()
