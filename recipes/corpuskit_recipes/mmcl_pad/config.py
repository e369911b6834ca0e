"""MMCL-PAD's settings. The defaults are the paper's, and its four stages are Table 10's."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from corpuskit_recipes.core.config import Config, Schedule, Settings

Stream = Literal["audio", "egg", "ema"]

STREAMS = {"audio": "audio", "egg": "EGG", "ema": "EMA"}


class Pad(Settings):
    labels: Literal["clipped", "raw", "categories", "none"] | None = None
    """Mean ratings, or Table 8's vector for each emotion. Unset: clipped, else raw, else none."""
    scale: tuple[float, float] | None = None
    """The ends of the rating scale. Unset: the first of 1-5, 1-7 and 1-9 that holds the ratings."""
    weight: NonNegativeFloat = 1.0
    """Of the squared error, in units of the labels' variance, beside the emotion's loss."""


class Contrast(Settings):
    loss: Literal["iacl", "iacl-pad", "mmcl", "mmcl-pad"] = "mmcl-pad"
    temperature: float = Field(default=0.07, ge=1e-3)
    weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (1.0, 1.0, 1.0)
    """Eq. 12's lambdas: within audio, within EGG, and between them."""
    width: PositiveInt = 128
    """Of the projection heads' output."""


class Ema(Settings):
    sensors: list[str] | None = Field(default=None, min_length=1)
    """Unset: the articulators' that the corpora share."""
    rate: float = Field(default=50.0, gt=0, le=1000)
    """Tokens a second."""
    width: PositiveInt = 256
    layers: PositiveInt = 2


def _stage(epochs: int, batch: int, rate: float, decay: float, step: int) -> Schedule:
    return Schedule(
        epochs=epochs,
        batch=batch,
        learning_rate=rate,
        weight_decay=decay,
        decay="step",
        step_epochs=step,
    )


def _light_stage(epochs: int, batch: int, rate: float, **more: Any) -> Schedule:
    return Schedule(
        epochs=epochs, batch=batch, learning_rate=rate, weight_decay=1e-3, decay="cosine", **more
    )


_LIGHT = {
    "encoder": "facebook/wav2vec2-base-960h",
    "frozen": True,
    "width": 128,
    "dropout": 0.2,
    "contrast": Contrast(width=64),
    "ema": Ema(rate=12.5, width=64, layers=1),
    "stage1": _light_stage(10, 16, 2e-3),
    "stage2": _light_stage(10, 128, 1e-3, keep="last"),
    "stage3": _light_stage(12, 16, 1e-3),
    "stage4": _light_stage(40, 16, 1e-3),
}


class MmclPadConfig(Config):
    preset: Literal["paper", "light"] | None = None
    """Whose values the other settings default to. Unset: paper on a CUDA GPU, else light."""
    streams: list[Stream] | None = Field(default=None, min_length=1)
    """Unset: those that are usable in half or more of each corpus."""
    encoder: str = "facebook/wav2vec2-large-xlsr-53"
    frozen: bool = False
    """Train a mix of the encoder's layers and an adapter, and not the encoder."""
    layers: list[NonNegativeInt] = []
    """Those in the mix. None named means all."""
    stride: PositiveInt = 4
    """So many of a frozen encoder's frames are averaged into a token."""
    width: PositiveInt = 768
    heads: PositiveInt = 8
    dropout: float = Field(default=0.1, ge=0, lt=1)
    fusion: Literal["attention", "concatenation", "mult", "misa"] = "attention"
    window_s: float = Field(default=10.0, ge=0.1)
    """A longer utterance is trained on a random window, and tested on the mean of even ones."""
    encoder_rate: NonNegativeFloat = 0.01
    """In stage 3, wav2vec2's learning rate as a share of the rest's."""
    chunk: NonNegativeInt = 0
    """The most frames that go through wav2vec2 at once. 0 fits them to the memory."""
    compile: bool = True
    """On a CUDA GPU, compile wav2vec2's layers."""
    pad: Pad = Pad()
    contrast: Contrast = Contrast()
    ema: Ema = Ema()
    stage1: Schedule = _stage(100, 32, 1e-4, 1e-4, 50)
    stage2: Schedule = _stage(100, 128, 1e-3, 1e-3, 60).model_copy(
        update={"optimizer": "sgd", "momentum": 0.8, "keep": "last"}
    )
    stage3: Schedule = _stage(80, 64, 1e-3, 1e-3, 40)
    stage4: Schedule = _stage(300, 64, 1e-3, 1e-3, 50)

    @model_validator(mode="before")
    @classmethod
    def _under_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return _LIGHT | given if given.get("preset") == "light" else given

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        for name, width in (("width", self.width), ("ema.width", self.ema.width)):
            if width % self.heads:
                raise ValueError(f"{name} ({width}) must be a multiple of heads ({self.heads}).")
        if self.fusion in ("mult", "misa") and len(self.ordered_streams) == 1:
            raise ValueError(f"{self.fusion} fuses two or more streams, and there is only one.")
        if self.pad.scale and self.pad.scale[0] >= self.pad.scale[1]:
            raise ValueError("pad.scale is the lowest rating and then the highest, as in [1, 7].")
        return self

    @property
    def ordered_streams(self) -> tuple[str, ...]:
        """The first gives the fusion its keys and values."""
        return tuple(name for name in STREAMS if name in (self.streams or ()))

    @property
    def sounds(self) -> tuple[str, ...]:
        return tuple(name for name in self.ordered_streams if name != "ema")

    @property
    def contrasted(self) -> tuple[str, ...]:
        """The streams of stage 2."""
        return self.sounds[:1] if self.contrast.loss.startswith("iacl") else self.sounds
