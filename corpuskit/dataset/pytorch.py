"""A corpus's windows as a torch Dataset."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from corpuskit.dataset.batches import Batch, Windows
from corpuskit.errors import MissingExtraError

try:
    import torch
    from torch.utils.data import DataLoader, Dataset, Sampler
except ImportError as error:
    raise MissingExtraError("A torch Dataset", "torch") from error

__all__ = ["TorchDataset"]


class TorchDataset(Dataset[Batch]):
    """Made by ``Corpus.torch_dataset``. An item is one row of a batch, with tensors for arrays.

    Random windows draw from torch's generator, so they differ between epochs and workers, and
    repeat under ``torch.manual_seed``.
    """

    def __init__(self, windows: Windows) -> None:
        self._windows = windows

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int | Sequence[int]) -> Batch:
        """One item, or for a list of indices a whole padded batch."""
        items = np.atleast_1d(index)
        batch = self._windows.read(items, torch.rand(len(items), dtype=torch.float64).numpy())
        tensors = {k: v if isinstance(v, list) else torch.from_numpy(v) for k, v in batch.items()}
        return tensors if np.ndim(index) else {key: value[0] for key, value in tensors.items()}

    def loader(
        self,
        batch_size: int = 64,
        *,
        shuffle: bool = False,
        drop_last: bool = False,
        **options: Any,
    ) -> DataLoader[Batch]:
        """A DataLoader that reads a batch at a time, and buckets whole utterances by length.

        ``options`` go to the DataLoader: ``num_workers``, ``pin_memory`` and so on.
        """
        plan = _Plan(self._windows, batch_size, shuffle, drop_last)
        return DataLoader(self, None, sampler=plan, **options)


class _Plan(Sampler[list[int]]):
    def __init__(self, windows: Windows, size: int, shuffle: bool, drop_last: bool) -> None:
        self._windows, self._size, self._shuffle = windows, size, shuffle
        self._count = (len(windows) + (0 if drop_last else size - 1)) // max(size, 1)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[list[int]]:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        for (items,) in self._windows.plan(self._size, 1, shuffle=self._shuffle, rng=rng)[
            : self._count
        ]:
            yield items.tolist()
