"""Fetch a pretrained speech encoder from a hub name or a folder, whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoFeatureExtractor
from transformers.utils import logging

from corpuskit.errors import UsageError, listing

# Only these classes are ever built, so no code that comes with a model is run.
_CLASSES = {
    "wav2vec2": "Wav2Vec2Model",
    "wavlm": "WavLMModel",
    "hubert": "HubertModel",
    "whisper": "WhisperEncoder",
}
_PREPROCESSORS = ("preprocessor_config.json", "processor_config.json")


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The transformers model, in float32 and without any head or decoder, and its preprocessor."""
    config = pretrained_config(name)
    family = config.model_type
    module = import_module(f"transformers.models.{family}.modeling_{family}")
    with _fetching(name):
        model, loading = getattr(module, _CLASSES[family]).from_pretrained(
            name,
            dtype=torch.float32,
            # Else a config could name code to fetch for it.
            attn_implementation="eager" if family == "wavlm" else "sdpa",
            output_loading_info=True,
            key_mapping={r"^(model\.)?encoder\.": ""} if family == "whisper" else None,
        )
        # transformers fills what a checkpoint lacks with random numbers.
        if missing := set(loading["missing_keys"]) - {"masked_spec_embed"}:
            raise ValueError(f"It lacks weights: {listing(sorted(missing), 3)}.")
        if "masked_spec_embed" in loading["missing_keys"]:
            model.masked_spec_embed.data.zero_()  # Only pretraining's masks use it.
        return model.eval(), _preprocessor(name, config)


def pretrained_config(name: str) -> Any:
    with _fetching(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in _CLASSES:
            raise ValueError(f"It is a {config.model_type} model, not one of {listing(_CLASSES)}.")
    return config


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"Cannot load the encoder {name}. {cause}\n"
            "Name another with --encoder: a model on the Hugging Face hub, or a folder with one."
        ) from error


def _preprocessor(name: str, config: Any) -> Any:
    """A folder that was saved without one gets its family's usual one."""
    from transformers import Wav2Vec2FeatureExtractor, WhisperFeatureExtractor

    if not Path(name).is_dir() or any((Path(name) / one).exists() for one in _PREPROCESSORS):
        return AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
    if config.model_type == "whisper":
        return WhisperFeatureExtractor(feature_size=config.num_mel_bins)
    return Wav2Vec2FeatureExtractor()


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' list of the head's weights, which are left out on purpose."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(_downloads_only)
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


def _downloads_only(bar: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Their bars are the hub's. Those of transformers count weights for a fraction of a second."""
    return bar(*args, **options | {"disable": True})
