"""Fetch a pretrained speech encoder from a hub name or a folder, whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from transformers import CONFIG_MAPPING, PreTrainedConfig
from transformers.utils import logging

from corpuskit.errors import UsageError, listing
from corpuskit_recipes.core.weights import no_larger_than

# Only these classes are ever built, so no code that comes with a model is run.
_CLASSES = {
    "wav2vec2": "Wav2Vec2Model",
    "wavlm": "WavLMModel",
    "hubert": "HubertModel",
    "whisper": "WhisperEncoder",
}
_PREPROCESSORS = ("preprocessor_config.json", "processor_config.json")
_FAULTS = (OSError, ValueError, TypeError, RuntimeError, ArithmeticError, UnpicklingError)


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The transformers model, in float32 and without any head or decoder, and its preprocessor."""
    config = pretrained_config(name)
    family = config.model_type
    module = import_module(f"transformers.models.{family}.modeling_{family}")
    files = list(Path(name).iterdir()) if Path(name).is_dir() else []
    stored_bytes = sum(one.stat().st_size for one in files if one.is_file())
    with _fetching(name), no_larger_than(stored_bytes) if files else nullcontext():
        if any(one.name == "adapter_config.json" for one in files):
            raise ValueError("It has an adapter, which can name any other model. Merge it first.")
        model, loading = getattr(module, _CLASSES[family]).from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            weights_only=True,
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
    """With the family's own sizes and switches alone. Other keys can name code or other files."""
    with _fetching(name):
        given, _ = PreTrainedConfig.get_config_dict(name)
        if (family := given.get("model_type")) not in _CLASSES:
            found = f"It is a {family} model" if family else "It has no config.json of a model"
            raise ValueError(f"{found}, and only {listing(_CLASSES)} can be used.")
        kind = CONFIG_MAPPING[family]
        own = {one.name for one in fields(kind)} - {one.name for one in fields(PreTrainedConfig)}
        return kind(**{key: given[key] for key in own & given.keys()})


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except (*_FAULTS, SafetensorError, StrictDataclassError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"Cannot load the encoder {name}. {cause}\n"
            "Name another with --encoder: a model on the Hugging Face hub, or a folder with one."
        ) from error


def _preprocessor(name: str, config: Any) -> Any:
    """The family's usual one. All that a model decides is whether the samples are normalised."""
    from transformers import Wav2Vec2FeatureExtractor, WhisperFeatureExtractor

    if config.model_type == "whisper":
        return WhisperFeatureExtractor(feature_size=config.num_mel_bins)
    given = {}
    if not Path(name).is_dir() or any((Path(name) / one).exists() for one in _PREPROCESSORS):
        given, _ = Wav2Vec2FeatureExtractor.get_feature_extractor_dict(name)
    return Wav2Vec2FeatureExtractor(do_normalize=bool(given.get("do_normalize", True)))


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
