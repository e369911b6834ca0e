"""A batch of sequences, end to end or padded.

Lengths and indices are worked in numpy, so that no shape has to wait for a GPU.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from corpuskit.dataset.buffers import recycled
from corpuskit_recipes.core.examples import Array

Counts = NDArray[np.intp]


def sent(values: Tensor | NDArray[Any], device: torch.device) -> Tensor:
    """Copy to a device without waiting for the work that it has queued."""
    values = torch.as_tensor(values)
    if device.type == "cuda":
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)


@dataclass(frozen=True)
class Packed:
    values: Tensor
    """(frame, ...): the first clip's frames, then the second's."""
    lengths: Counts

    @classmethod
    def of(cls, clips: Sequence[Array], device: torch.device) -> Packed:
        lengths = [len(clip) for clip in clips]
        shape, cuda = (sum(lengths), *clips[0].shape[1:]), device.type == "cuda"
        values = torch.empty(shape, pin_memory=True) if cuda else torch.from_numpy(recycled(shape))
        np.concatenate(clips, out=values.numpy())
        return cls(sent(values, device), np.array(lengths))

    def holding(self, values: Tensor) -> Packed:
        return Packed(values, self.lengths)

    def with_shifted(self, shifts: Counts | None) -> Packed:
        """These clips, and then each again, rolled by its number of frames."""
        if shifts is None:
            return self
        clip, time = self._mask().nonzero()
        starts = self.lengths.cumsum() - self.lengths
        source = starts[clip] + (time - shifts[clip]) % self.lengths[clip]
        rolled = self.values.index_select(0, sent(source, self.values.device))
        return Packed(torch.cat([self.values, rolled]), np.tile(self.lengths, 2))

    def padded(self) -> Padded:
        """With zeros."""
        mask, device = self._mask(), self.values.device
        places = sent(np.flatnonzero(mask), device)
        values = self.values.new_zeros(mask.size, self.values.shape[1])
        values = values.index_copy_(0, places, self.values).view(*mask.shape, -1)
        return Padded(values, sent(mask, device), places)

    def _mask(self) -> NDArray[np.bool_]:
        return np.less(np.arange(self.lengths.max()), self.lengths[:, None])


@dataclass(frozen=True)
class Padded:
    values: Tensor
    """(clip, time, width). The padding is finite, and otherwise anything."""
    mask: Tensor
    """(clip, time): True where a frame is real."""
    places: Tensor
    """Of the real frames among all."""

    def holding(self, values: Tensor) -> Padded:
        return Padded(values, self.mask, self.places)

    def real(self) -> Tensor:
        """The frames without their padding, end to end."""
        return self.values.flatten(0, 1).index_select(0, self.places)

    def mean(self) -> Tensor:
        return self.values.where(self.mask[..., None], 0).sum(1) / self.mask.sum(1, keepdim=True)

    def maximum(self) -> Tensor:
        return self.values.where(self.mask[..., None], -torch.inf).max(1).values
