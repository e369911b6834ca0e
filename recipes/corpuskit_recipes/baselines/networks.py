"""The DNN and the CNN. The paper names them and gives no sizes, so these are usual ones."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn

from corpuskit_recipes.core.classifier import Standardise

_DROPOUT = 0.3


class Dnn(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        layers: list[nn.Module] = [nn.Flatten()]
        for before, after in pairwise((features, 512, 256, 128)):
            layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(_DROPOUT)]
        self.layers = nn.Sequential(*layers, nn.Linear(128, classes))

    def forward(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.standardise(vectors))
        return logits


class Cnn(nn.Module):
    """Convolves over time, with a spectrogram's bands or the kinematic features as channels."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        layers: list[nn.Module] = []
        for before, after in pairwise((features, 64, 128, 128)):
            layers += [nn.Conv1d(before, after, 5, 2, padding=2), nn.BatchNorm1d(after), nn.ReLU()]
        self.layers = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(2 * 128, classes))

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.layers(self.standardise(frames).mT)
        logits: Tensor = self.head(torch.cat([maps.mean(2), maps.amax(2)], 1))
        return logits
