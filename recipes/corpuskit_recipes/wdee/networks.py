"""The embedding extractor (Figures 2 and 3), the ResNet (section 4.2.2) and the LSTM (Table 11)."""

from __future__ import annotations

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from corpuskit_recipes.core.classifier import Standardise
from corpuskit_recipes.wdee.config import WdeeConfig

_CHANNELS = (16, 16, 16, 32, 32, 64, 64, 128)
_STEM_ROWS = 16
_LSTM_WIDTH = 256


class Extractor(nn.Module):
    """SL-WDEE, or with ``shared`` CL-WDEE, whose emotion encoder has one more layer."""

    def __init__(self, features: int, config: WdeeConfig, *, shared: bool) -> None:
        super().__init__()
        # Stacking a frame with its neighbours and multiplying by a matrix is a convolution.
        self.context = nn.Conv1d(
            features, config.hidden, 2 * config.context + 1, padding=config.context
        )
        self.dropout = nn.Dropout1d(config.dropout)
        self.emotion = encoder(config) if shared else nn.Linear(config.hidden, config.width)

    def trunk(self, frames: Tensor) -> Tensor:
        hidden: Tensor = self.context(self.dropout(frames.mT)).mT
        return hidden.sigmoid()

    def forward(self, frames: Tensor) -> Tensor:
        embedding: Tensor = self.emotion(self.trunk(frames))
        return embedding


def encoder(config: WdeeConfig) -> nn.Module:
    """The emotion or the language encoder of Figure 3."""
    hidden = config.hidden
    return nn.Sequential(nn.Linear(hidden, hidden), nn.Sigmoid(), nn.Linear(hidden, config.width))


def head(config: WdeeConfig, classes: int) -> nn.Module:
    return nn.Sequential(nn.Sigmoid(), nn.Linear(config.width, classes))


def reversed_gradient(values: Tensor, weight: float) -> Tensor:
    """The same values, whose gradient is multiplied by ``-weight``."""
    return values.detach() - weight * (values - values.detach())


class Block(nn.Module):
    def __init__(self, before: int, after: int, stride: tuple[int, int]) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(_unit(before, after, stride), _unit(after, after, (1, 1)))
        self.skip = nn.Identity() if stride == (1, 1) else nn.Conv2d(before, after, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        summed: Tensor = self.convolutions(maps) + self.skip(maps)
        return summed


def _unit(before: int, after: int, stride: tuple[int, int]) -> nn.Module:
    convolution = nn.Conv2d(before, after, (3, 7), stride, padding=(1, 3))
    return nn.Sequential(convolution, nn.LeakyReLU(), nn.BatchNorm2d(after))


class ResNet(nn.Module):
    """Seven blocks over (feature, time), after a convolution that gives any input one shape."""

    def __init__(self, features: int, classes: int, window: int) -> None:
        super().__init__()
        self.window = window
        # Across all features, since unlike a spectrogram's bands they have no order.
        self.stem = nn.Conv1d(features, _CHANNELS[0] * _STEM_ROWS, 3, 2, padding=1)
        blocks = (
            Block(before, after, (1, 1) if place < 2 else (2, 4))
            for place, (before, after) in enumerate(pairwise(_CHANNELS))
        )
        self.layers = nn.Sequential(
            *blocks,
            nn.AdaptiveMaxPool2d(1),
            nn.Flatten(),
            nn.Linear(_CHANNELS[-1], _CHANNELS[-1]),
            nn.LeakyReLU(),
            nn.Linear(_CHANNELS[-1], classes),
        )

    def forward(self, frames: Tensor) -> Tensor:
        """The mean over overlapping windows as long as the training crops.

        The blocks divide time by 1,024, so longer input would reach weights that only met padding.
        """
        length, device = frames.shape[1], frames.device
        spare = max(0, length - self.window)
        starts = torch.linspace(0, spare, 1 + math.ceil(4 * spare / self.window), device=device)
        places = (starts.long()[:, None] + torch.arange(self.window, device=device)) % length
        maps = self.stem(frames[:, places].flatten(0, 1).mT).mT.unflatten(2, (_STEM_ROWS, -1))
        logits: Tensor = self.layers(maps.permute(0, 3, 2, 1))
        return logits.view(len(frames), len(starts), -1).mean(1)


class Lstm(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, _LSTM_WIDTH, batch_first=True)
        self.layers = nn.Sequential(
            nn.Linear(_LSTM_WIDTH, _LSTM_WIDTH), nn.ReLU(), nn.Linear(_LSTM_WIDTH, classes)
        )

    def forward(self, frames: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.lstm(frames)[0].mean(1))
        return logits


class Pipeline(nn.Module):
    """All that is needed to classify. The heads that trained the extractor are not part of it."""

    def __init__(self, features: int, classes: int, config: WdeeConfig, *, shared: bool) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        self.extractor = Extractor(features, config, shared=shared) if config.embed else None
        width = config.width if config.embed else features
        self.rescale = Standardise(width)
        resnet = config.network == "resnet"
        self.classifier = nn.Sequential(
            nn.Dropout(config.dropout * config.embed),
            ResNet(width, classes, config.crop_frames) if resnet else Lstm(width, classes),
        )

    def embed(self, frames: Tensor) -> Tensor:
        standard = self.standardise(frames)
        embedding: Tensor = standard if self.extractor is None else self.extractor(standard)
        return embedding

    def forward(self, frames: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.rescale(self.embed(frames)))
        return logits
