"""A corpus's windows as a torch Dataset."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.dataset.batches import Batch, Items, Windows
from corpuskit.dataset.shares import Share
from corpuskit.errors import MissingExtraError
from corpuskit.parallel import in_threads

try:
    import torch
    from torch.utils.data import DataLoader, Dataset, Sampler
except ImportError as error:
    raise MissingExtraError("A torch Dataset", "torch") from error

__all__ = ["TorchDataset"]

# The DataLoader's options that mean the same for threads as for processes.
_FOR_THREADS = {"num_workers", "persistent_workers", "pin_memory", "prefetch_factor"}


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
        batch = self.read(_placed(index))
        return batch if np.ndim(index) else {key: value[0] for key, value in batch.items()}

    def read(self, placed: tuple[Items, NDArray[np.float64]]) -> Batch:
        batch = self._windows.read(*placed)
        return {k: v if isinstance(v, list) else torch.from_numpy(v) for k, v in batch.items()}

    def loader(
        self,
        batch_size: int = 64,
        *,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int | None = None,
        rank: int = 0,
        world_size: int = 1,
        **options: Any,
    ) -> DataLoader[Batch]:
        """A DataLoader that reads a batch at a time, and buckets whole utterances by length.

        Each ``rank`` of ``world_size`` gets its own share of an epoch, in equally many batches.
        They shuffle alike, by ``seed`` (0 unless given) and the number of whole epochs so far,
        which ``sampler.set_epoch`` sets. ``options`` go to the DataLoader. Its ``num_workers`` are
        threads, unless a ``collate_fn`` or another option calls for processes.
        """
        seed = 0 if seed is None and world_size > 1 else seed
        plan = _Plan(self._windows, batch_size, shuffle, drop_last, Share(rank, world_size), seed)
        threads = options.get("num_workers") and options.keys() <= _FOR_THREADS
        return (_ThreadLoader if threads else DataLoader)(self, None, sampler=plan, **options)


def _placed(index: int | Sequence[int]) -> tuple[Items, NDArray[np.float64]]:
    """Items, each with the chance that places its window."""
    items = np.atleast_1d(index)
    return items, torch.rand(len(items), dtype=torch.float64).numpy()


class _ThreadLoader(DataLoader[Batch]):
    """Passing a batch between processes takes six times as long as reading it."""

    dataset: TorchDataset

    def __iter__(self) -> Any:
        threads = self.num_workers
        ahead = threads * (self.prefetch_factor or 1)
        jobs = map(_placed, self.sampler)  # Here, as draws in threads would come in any order.
        for batch in in_threads(self.dataset.read, jobs, threads=threads, ahead=ahead):
            if self.pin_memory and torch.cuda.is_available():
                batch = {k: v if isinstance(v, list) else v.pin_memory() for k, v in batch.items()}
            yield batch


@dataclass(eq=False)
class _Plan(Sampler[list[int]]):
    windows: Windows
    size: int
    shuffle: bool
    drop_last: bool
    share: Share
    seed: int | None
    epoch: int = 0

    def __post_init__(self) -> None:
        self._count = len(self._steps(np.random.default_rng(0)))

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[list[int]]:
        seed = int(torch.randint(2**62, ())) if self.seed is None else [self.seed, self.epoch]
        for items in self.share.of(self._steps(np.random.default_rng(seed))):
            yield items.tolist()
        # Not at the start, or a rank that had looked at one batch would shuffle unlike the rest.
        self.epoch += 1

    def _steps(self, rng: np.random.Generator) -> list[list[Items]]:
        ranks = self.share.world_size
        return self.windows.plan(self.size, ranks, rng, self.shuffle, self.drop_last)
