"""Each stream's cached frames, and batches of windows of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

import corpuskit
from corpuskit import Corpus
from corpuskit.errors import UsageError, listing
from corpuskit_recipes.core.examples import RATE, Array, Examples, Rows, shared_sensors
from corpuskit_recipes.encoders.families import convolved
from corpuskit_recipes.mmcl_pad.clips import Counts, Packed, sent
from corpuskit_recipes.mmcl_pad.config import Ema

if TYPE_CHECKING:
    from corpuskit_recipes.encoders.encoder import Encoder

Batch = dict[str, Packed]

FEATURES_PER_SENSOR = 4

_WINDOWS_AT_ONCE = 32
_SHORTEST, _LONGEST = RATE // 25, 30 * RATE


@dataclass(frozen=True)
class Inputs:
    frames: dict[str, list[Array]]
    durations: NDArray[np.float64]
    window_s: float
    device: torch.device
    resident: dict[str, tuple[Tensor, Counts]] = field(default_factory=dict)
    """A stream's frames on the device, and where each utterance's start."""

    def loaded(self, most_bytes: int) -> Inputs:
        """With all frames on the device, if they fit. Else each batch is copied from the cache."""
        if sum(clip.nbytes for clips in self.frames.values() for clip in clips) > most_bytes:
            return self
        resident = {}
        for name, clips in self.frames.items():
            lengths = np.array([len(clip) for clip in clips])
            frames = torch.from_numpy(np.concatenate(clips)).to(self.device)
            resident[name] = frames, lengths.cumsum() - lengths
        return replace(self, resident=resident)

    def random(self, rows: Rows, streams: Sequence[str]) -> Batch:
        """One window of each, placed by torch's generator."""
        shares = np.minimum(1, self.window_s / self.durations[rows])
        return self._cut(rows, streams, torch.rand(len(rows)).numpy() * (1 - shares), shares)

    def opening(self, rows: Rows, streams: Sequence[str]) -> Batch:
        shares = np.minimum(1, self.window_s / self.durations[rows])
        return self._cut(rows, streams, 0 * shares, shares)

    def averaged(
        self, rows: Rows, streams: Sequence[str], compute: Callable[[Batch], Tensor]
    ) -> Tensor:
        """For each row, the mean of ``compute``'s vectors over the even windows that cover it."""
        counts = np.ceil(self.durations[rows] / self.window_s).astype(int)
        owners = np.repeat(np.arange(len(rows)), counts)
        shares = 1 / counts[owners]
        starts = np.concatenate([np.arange(count) for count in counts]) * shares
        order = np.argsort(self.durations[rows[owners]] * shares, kind="stable")
        parts = np.array_split(order, -(-len(order) // _WINDOWS_AT_ONCE))
        vectors = torch.cat(
            [compute(self._cut(rows[owners[at]], streams, starts[at], shares[at])) for at in parts]
        ).float()
        vectors = vectors * self.tensor(shares[order, None].astype(np.float32))
        total = vectors.new_zeros(len(rows), vectors.shape[1])
        return total.index_add_(0, self.tensor(owners[order]), vectors)

    def tensor(self, values: NDArray[np.generic]) -> Tensor:
        return sent(values, self.device)

    def _cut(
        self,
        rows: Rows,
        streams: Sequence[str],
        starts: NDArray[np.float64],
        shares: NDArray[np.float64],
    ) -> Batch:
        """Windows are shares of an utterance, since each stream has its own rate."""

        batch = {}
        for name in streams:
            clips = [self.frames[name][row] for row in rows]
            whole = np.array([len(clip) for clip in clips])
            first = (starts * whole).astype(int)
            lengths = np.rint(shares * whole).astype(int).clip(1, whole - first)
            if name in self.resident:
                frames, offsets = self.resident[name]
                index = np.repeat(offsets[rows] + first - lengths.cumsum() + lengths, lengths)
                index += np.arange(len(index))
                batch[name] = Packed(frames.index_select(0, self.tensor(index)), lengths)
            else:
                windows = zip(clips, first, lengths, strict=True)
                batch[name] = Packed.of([clip[at : at + n] for clip, at, n in windows], self.device)
        return batch


def convolutions(encoder: Encoder, examples: Examples, stream: str) -> list[Array]:
    """What wav2vec2's frozen convolutions make of each clip, as (frame, channel).

    Each goes alone and unpadded, since their group norm would span the padding.
    """

    def compute(samples: Array) -> Array:
        samples = np.pad(samples, (0, max(0, _SHORTEST - len(samples))))
        (samples,) = encoder.preprocessor(samples, sampling_rate=RATE).input_values
        pieces = torch.tensor(samples, device=encoder.hardware.device).tensor_split(
            -(-len(samples) // _LONGEST)
        )
        with torch.no_grad(), encoder.hardware.autocast(training=False):
            frames = torch.cat([convolved(encoder.front, piece) for piece in pieces])
        return frames.float().cpu().numpy()

    flat = encoder.derived(examples, stream, "convolutions", compute)
    return [one.reshape(-1, encoder.model.config.conv_dim[-1]) for one in flat]


def articulators(corpora: Sequence[Corpus]) -> list[str]:
    """The sensors that the corpora share, without the references on the head."""
    if not (shared := shared_sensors(corpora)):
        return []
    first = next(utterance for one in corpora for utterance in one.usable("ema"))
    measured = corpuskit.features(first, "kinematic-frames").columns
    return [name for name in shared if f"{name}_speed" in measured]


def kinematics(corpus: Corpus, ema: Ema) -> list[Array]:
    """Each sensor's displacement and speed, averaged to ``ema.rate``. A lost sensor lies still."""
    frames = corpuskit.features(corpus, "kinematic-frames", sensors=ema.sensors)
    seen, clips = np.zeros(len(frames.columns), bool), []
    for clip in frames.values():
        seen |= ~np.isnan(clip).all(0)
        values = torch.from_numpy(
            np.nan_to_num(clip) if len(clip) else np.zeros_like(clip, shape=(1, len(seen)))
        )
        tokens = max(1, round(len(clip) * min(1, ema.rate / frames.rate)))
        clips.append(functional.adaptive_avg_pool1d(values.T, tokens).T.numpy())
    if lacking := np.array(ema.sensors)[~seen[::FEATURES_PER_SENSOR]].tolist():
        raise UsageError(f"{corpus.name} has no track of {listing(lacking)}, which the model uses.")
    return clips
