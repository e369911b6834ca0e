"""Tensors on disk, as safetensors."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from corpuskit.errors import FileError
from corpuskit.files import replacing

Network = TypeVar("Network", bound=nn.Module)

WEIGHTS = "weights.safetensors"

_MOST_TENSORS = 10_000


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


@contextmanager
def no_larger_than(stored_bytes: int) -> Iterator[None]:
    """Stop building a network that so many bytes could not fill, before it takes the memory."""
    thread, sizes = threading.get_ident(), list[int]()

    def count(module: nn.Module, name: str, parameter: Tensor) -> None:
        if threading.get_ident() == thread:
            sizes.append(parameter.numel())
            # A weight takes two bytes or more, and loading may put it in place a few times.
            if sum(sizes) > 2 * stored_bytes or len(sizes) > _MOST_TENSORS:
                raise RuntimeError("Its config describes a far larger model than its weights.")

    with register_module_parameter_registration_hook(count):
        yield


def load_network(build: Callable[[dict[str, Tensor]], Network], folder: Path) -> Network:
    """``build`` is shown the weights, from which it can tell the widths of the inputs."""
    weights = read_tensors(folder / WEIGHTS)
    try:
        if not all(one.numel() for one in weights.values()):
            raise RuntimeError("An empty tensor can claim any width.")
        with no_larger_than((folder / WEIGHTS).stat().st_size):
            network = build(weights)
        network.load_state_dict(weights)
    except (KeyError, RuntimeError) as error:
        raise FileError(folder / WEIGHTS, "these weights do not fit the run's config.") from error
    return network.eval()
