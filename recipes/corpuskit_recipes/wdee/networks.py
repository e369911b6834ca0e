"""The embedding extractor (Figures 2 and 3), the ResNet (section 4.2.2) and the LSTM (Table 11)."""

from __future__ import annotations

from itertools import pairwise

from torch import Tensor, nn

from corpuskit_recipes.core.classifier import Standardise
from corpuskit_recipes.wdee.config import WdeeConfig

_CHANNELS = (16, 16, 16, 32, 32, 64, 64, 128)
_STEM_ROWS = 32
_LSTM_WIDTH = 256


class Extractor(nn.Module):
    """SL-WDEE, or with ``shared`` CL-WDEE, whose emotion encoder has one more layer."""

    def __init__(self, features: int, config: WdeeConfig, *, shared: bool) -> None:
        super().__init__()
        # Stacking a frame with its neighbours and multiplying by a matrix is a convolution.
        self.context = nn.Conv1d(
            features, config.hidden, 2 * config.context + 1, padding=config.context
        )
        self.emotion = encoder(config) if shared else nn.Linear(config.hidden, config.width)

    def trunk(self, frames: Tensor) -> Tensor:
        hidden: Tensor = self.context(frames.mT).mT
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
    """Seven blocks over (feature, time). The first convolution brings any input to one height."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        rows = -(-features // _STEM_ROWS)
        blocks = (
            Block(before, after, (1, 1) if place < 2 else (2, 4))
            for place, (before, after) in enumerate(pairwise(_CHANNELS))
        )
        self.layers = nn.Sequential(
            nn.Conv2d(1, _CHANNELS[0], (2 * rows + 1, 7), (rows, 2), padding=(rows, 3)),
            *blocks,
            nn.AdaptiveMaxPool2d(1),
            nn.Flatten(),
            nn.Linear(_CHANNELS[-1], _CHANNELS[-1]),
            nn.LeakyReLU(),
            nn.Linear(_CHANNELS[-1], classes),
        )

    def forward(self, frames: Tensor) -> Tensor:
        logits: Tensor = self.layers(frames.mT[:, None])
        return logits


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
        self.classifier = (ResNet if config.network == "resnet" else Lstm)(width, classes)

    def embed(self, frames: Tensor) -> Tensor:
        frames = self.standardise(frames)
        return frames if self.extractor is None else self.extractor(frames)

    def forward(self, frames: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.rescale(self.embed(frames)))
        return logits
