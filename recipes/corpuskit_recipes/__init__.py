"""Emotion models that train on corpuskit's corpora: three papers', baselines, and our own."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from corpuskit.errors import MissingExtraError
from corpuskit.lazy import imported

if TYPE_CHECKING:
    from corpuskit_recipes.encoders.corpus import encode
    from corpuskit_recipes.runs.comparing import ablate, compare
    from corpuskit_recipes.runs.configs import config_of
    from corpuskit_recipes.runs.folder import Run, load_run
    from corpuskit_recipes.runs.predicting import predict
    from corpuskit_recipes.runs.training import train

__all__ = ["Run", "ablate", "compare", "config_of", "encode", "load_run", "predict", "train"]

_MODULES = {
    "encoders.corpus": ("encode",),
    "runs.comparing": ("ablate", "compare"),
    "runs.configs": ("config_of",),
    "runs.folder": ("Run", "load_run"),
    "runs.predicting": ("predict",),
    "runs.training": ("train",),
}
_WITHOUT_EXTRA = ("Run", "compare", "load_run")
_EXTRA = ("lightgbm", "safetensors", "sklearn", "skops", "tomli_w", "torch", "transformers")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in __all__ and name not in _WITHOUT_EXTRA and not all(map(find_spec, _EXTRA)):
            raise MissingExtraError("Training and applying models", "recipes")
        return imported(__name__, _MODULES, name)


def __dir__() -> list[str]:
    return list(__all__)
