"""A frozen encoder's layers for a clip, and for whole corpora through the cache."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from corpuskit.cluster import ClusterError
from corpuskit.errors import UsageError
from corpuskit.files import digest_of
from corpuskit_recipes.core.examples import RATE, Array, Examples
from corpuskit_recipes.core.hardware import Hardware, attention_for_any_length, one_thread_each
from corpuskit_recipes.encoders.families import wav2vec2_layers, whisper_layers
from corpuskit_recipes.encoders.pretrained import load_pretrained, quietly
from corpuskit_recipes.encoders.tuning import tuned

# Part of every key: raise it when the outputs change.
_REVISION = 1
_SHORTEST = RATE // 25
_LONGEST = 30 * RATE
_FRAME = RATE // 50
_LOADING = threading.Lock()


class Encoder:
    """Layer 0 is the input of the first Transformer layer, and layer n the output of the n-th.

    Each clip is run alone and unpadded, so its outputs depend on no other clip.
    """

    def __init__(self, name: str, hardware: Hardware, layers: Sequence[int] = ()) -> None:
        self.model, self.preprocessor = load_pretrained(name)
        self.hardware = hardware
        self._name = str(Path(name).absolute()) if Path(name).is_dir() else name
        self._thread, self._lock = threading.local(), threading.Lock()
        config = self.model.config
        self._whisper = config.model_type == "whisper"
        stack = self.model if self._whisper else self.model.encoder
        depth = len(stack.layers)
        self.layers = tuple(layers) or tuple(range(depth + 1))
        self.width: int = config.hidden_size
        if wrong := [layer for layer in self.layers if not 0 <= layer <= depth]:
            raise UsageError(f"{name} has layers 0 to {depth}, and no layer {wrong[0]}.")
        # One more than is used, as the last layer's output is normalised and the others' are not.
        stack.layers = stack.layers[: max(self.layers) + 1]
        config.num_hidden_layers = len(stack.layers)
        self._longest = config.max_source_positions * _FRAME if self._whisper else _LONGEST

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is sent its name, not its weights."""
        precision = "bfloat16" if self.hardware.mixed(training=False) else "float32"
        return _on_worker, (self._name, precision, self.layers, self.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        """Of everything but the samples that the outputs depend on. A name could be reused."""
        config = self.model.config.to_dict()
        settings = [self.layers, self.hardware.mixed(training=False), _REVISION]
        settings += [getattr(self.preprocessor, "do_normalize", None)]
        settings += [value for key, value in sorted(config.items()) if not _incidental(key)]
        weights = (one.numpy().ravel().data for one in self.model.state_dict().values())
        return digest_of([repr(settings), *weights])

    @cached_property
    def _runner(self) -> Any:
        return tuned(self.model, self.hardware, self._note_units)

    @cached_property
    def front(self) -> Any:
        """wav2vec2's convolutions alone, on the device, as ``convolved`` takes them."""
        convolutions = deepcopy(self.model.feature_extractor).to(self.hardware.device)
        return SimpleNamespace(feature_extractor=convolutions)

    def _note_units(self, _: object, inputs: tuple[Tensor]) -> None:
        if (units := getattr(self._thread, "units", None)) is not None:
            units.append(inputs[0][0])

    @contextmanager
    def units(self) -> Iterator[list[Tensor]]:
        """A list that gets each layer's feed-forward activations as this thread runs ``pieces``."""
        self._thread.units = []
        try:
            yield self._thread.units
        finally:
            self._thread.units = None

    def pieces(self, samples: Array) -> Iterator[Tensor]:
        """(frame, layer, width) for each of the even pieces, up to 30 s, that a clip is cut in."""
        sound = torch.from_numpy(np.pad(samples, (0, max(0, _SHORTEST - len(samples)))))
        run = whisper_layers if self._whisper else wav2vec2_layers
        with self._lock:  # Or each thread would make a copy of its own.
            runner = self._runner
        for piece in sound.to(self.hardware.device).tensor_split(-(-len(sound) // self._longest)):
            with torch.no_grad(), self.hardware.autocast(training=False):
                layers = run(runner, self.preprocessor, piece)
                hidden = list(islice(layers, max(self.layers) + 1))
            yield torch.stack([hidden[layer].float() for layer in self.layers], 1)

    def outputs(self, examples: Examples, stream: str = "audio", *, stride: int = 1) -> list[Array]:
        """(frame, layer, width) for each example, with each ``stride`` frames averaged."""

        def compute(samples: Array) -> NDArray[Any]:
            frames = torch.cat(list(self.pieces(samples))).flatten(1)
            return functional.avg_pool1d(frames.T, stride, ceil_mode=True).T.cpu().numpy()

        flat = self.derived(examples, stream, f"frames {stride}", compute)
        return [one.reshape(-1, len(self.layers), self.width) for one in flat]

    def derived(
        self,
        examples: Examples,
        stream: str,
        settings: str,
        compute: Callable[[Array], NDArray[Any]],
    ) -> list[Array]:
        """``Examples.derived``, for what ``compute`` makes of ``pieces``."""
        with one_thread_each(), attention_for_any_length():
            return examples.derived("encoded", f"{self.fingerprint} {settings}", stream, compute)

    def save(self, folder: Path) -> None:
        """As much of it as is used, as a folder that can be named in its place."""
        weights = self.model.state_dict()
        if all(torch.equal(one.half().float(), one) for one in weights.values()):
            weights = {name: one.half() for name, one in weights.items()}
        with quietly():
            self.model.save_pretrained(folder, state_dict=weights, save_original_format=False)
            self.preprocessor.save_pretrained(folder)


def _on_worker(*description: Any) -> Encoder:
    with _LOADING:  # Its threads share one.
        return _loaded(*description)


@lru_cache(1)
def _loaded(name: str, precision: str, layers: tuple[int, ...], fingerprint: str) -> Encoder:
    """On the worker's GPU if it has one, as the process that sent it may have none."""
    # What ``derived`` sets for its own threads.
    torch.set_num_threads(1)
    torch.backends.cuda.enable_cudnn_sdp(False)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    advice = "Name a folder with the model, which all workers share under the same path."
    try:
        encoder = Encoder(name, Hardware(device, precision), layers)
    except UsageError as error:
        raise ClusterError(f"On a worker: {str(error).splitlines()[0]}\n{advice}") from error
    if encoder.fingerprint != fingerprint:
        raise ClusterError(f"A worker's {name} has other weights or settings than here.\n{advice}")
    return encoder


def _incidental(key: str) -> bool:
    return key.startswith("_") or key in ("architectures", "dtype", "transformers_version")
