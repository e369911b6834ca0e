"""WDEE's settings. What the paper leaves open is sized to train on two cores."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from corpuskit_recipes.core.config import Config, Schedule


class WdeeConfig(Config):
    input: Literal["encoder", "log-mel", "lld"] = "encoder"
    encoder: str = "microsoft/wavlm-base-plus"
    layer: NonNegativeInt = 6
    """The paper's WavLM ends there. For a shallower encoder the default is its last."""
    embed: bool = True
    """Without the embedding, the classifier gets the input's own frames."""
    context: int = Field(default=5, ge=0, le=50)
    """Frames on each side."""
    hidden: int = Field(default=128, ge=1, le=4096)
    width: int = Field(default=64, ge=1, le=256)
    """Of the embedding."""
    language_task: bool = True
    """With several languages: CL-WDEE's second task."""
    reversal: NonNegativeFloat = 0.0
    """The weight of a language classifier on the embedding itself, behind a reversed gradient."""
    network: Literal["resnet", "lstm"] = "resnet"
    crop_s: float = Field(default=1.28, ge=0.1, le=30)
    """Each epoch sees so much of each utterance."""
    dropout: float = Field(default=0.3, ge=0, lt=1)
    """Of the extractor's input and of the embedding."""
    extractor: Schedule = Schedule(
        epochs=20, batch=16, learning_rate=1e-3, decay="cosine", keep="last"
    )
    classifier: Schedule = Schedule(epochs=25, batch=16, learning_rate=1e-4)

    @property
    def crop_frames(self) -> int:
        return round(self.crop_s * (50 if self.input == "encoder" else 100))
