"""Time MMCL-PAD's stage-2 step on a CUDA GPU, beside plain transformers models.

    python benchmarks/contrastive_step.py [--memory] [--tiny]

It needs no download: the weights are random, in wav2vec2-base's shape, and the sounds synthetic.
Ours is stage 2 itself. The plain models run under the same loop, loss and optimizer. Each has its
inputs on the GPU already, and dropout and masking are off.
"""

import argparse
import gc
import statistics
import time
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import pandas as pd
import torch
from corpuskit_recipes.core.examples import RATE, Rows, Sounds
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.loop import train_network
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.encoders.pretrained import quietly
from corpuskit_recipes.mmcl_pad.cost import bytes_for_inputs
from corpuskit_recipes.mmcl_pad.inputs import Inputs, convolutions
from corpuskit_recipes.mmcl_pad.losses import mmcl, temperatures
from corpuskit_recipes.mmcl_pad.network import Contrastive
from corpuskit_recipes.mmcl_pad.ratings import DIMENSIONS, unit_labels
from corpuskit_recipes.mmcl_pad.recipe import MmclPad
from corpuskit_recipes.mmcl_pad.stages import Stages
from corpuskit_recipes.runs.configs import config_of
from timing import ratio
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import Wav2Vec2Config, Wav2Vec2Model

STREAMS, CLASSES, SECONDS, SHIFT_FRAMES = ("audio", "egg"), list("abcdef"), 3.4, 40
DROPOUTS = ("hidden_dropout", "attention_dropout", "activation_dropout", "feat_proj_dropout")
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
TINY |= {"num_attention_heads": 2, "conv_dim": [8] * 7}
STEPS_PER_EPOCH, BATCHES, SMALL_GIB = 12, 2, 12


class Plain(nn.Module):
    """The usual way: three passes of whole models, or two with audio's views ``together``."""

    def __init__(self, model: Any, heads: nn.Module, *, together: bool = False) -> None:
        super().__init__()
        self.encoders = nn.ModuleDict({name: deepcopy(model) for name in STREAMS})
        for encoder in self.encoders.values():
            encoder.freeze_feature_encoder()
        self.heads, self.together = deepcopy(heads), together

    def forward(self, audio: Tensor, egg: Tensor, mask: Tensor | None, *labels: Tensor) -> Tensor:
        views = [audio, self.shifted(audio)]
        if self.together:
            both = self.project(
                "audio", torch.cat(views), None if mask is None else mask.repeat(2, 1)
            )
            projected = both.chunk(2)
        else:
            projected = [self.project("audio", view, mask) for view in views]
        egg = self.project("egg", egg, mask)[:, None]
        return mmcl(torch.stack(projected, 1), egg, labels[0], temperatures(labels[1]))

    def shifted(self, audio: Tensor) -> Tensor:
        return audio.roll(SHIFT_FRAMES * 320, 1)

    def project(self, name: str, sound: Tensor, mask: Tensor | None) -> Tensor:
        hidden = self.encoders[name](sound, mask).last_hidden_state
        if mask is None:
            return self.heads[name](hidden.mean(1))
        real = self.encoders[name]._get_feature_vector_attention_mask(hidden.shape[1], mask)
        return self.heads[name]((hidden * real[..., None]).sum(1) / real.sum(1, keepdim=True))


class Bench:
    def __init__(self, folder: Path, shape: dict[str, Any], batch: int, *, varied: bool) -> None:
        rng, count = np.random.default_rng(0), batch * BATCHES
        self.folder, self.batch, self.varied = folder, batch, varied
        self.hardware = Hardware.of(precision="bfloat16")
        torch.manual_seed(0)
        config = Wav2Vec2Config(layerdrop=0, mask_time_prob=0, **shape)
        with quietly():
            Wav2Vec2Model(config).save_pretrained(folder)
        self.width = config.hidden_size
        self.durations = (
            rng.uniform(1, 2 * SECONDS - 1, count) if varied else np.full(count, SECONDS)
        )
        self.labels = rng.integers(len(CLASSES), size=count)
        self.table = pd.DataFrame(rng.uniform(1, 7, (count, 3)), columns=DIMENSIONS)
        self.recipe = self.recipe_with()
        frames, self.sounds = {}, []
        for name in STREAMS:
            sounds = [self._tone(rng, seconds) for seconds in self.durations]
            frames[name] = convolutions(self.recipe.encoder, Sounds(sounds), name)
            padded = nn.utils.rnn.pad_sequence([*map(torch.from_numpy, sounds)], batch_first=True)
            self.sounds.append(padded.to(self.hardware.device))
        inputs = Inputs(frames, self.durations, 10.0, self.hardware.device)
        self.inputs = inputs.loaded(bytes_for_inputs(self.hardware))
        self.pad = unit_labels(self.table, self.recipe.config.pad)

    @staticmethod
    def _tone(rng: np.random.Generator, seconds: float) -> np.ndarray:
        time = np.arange(round(seconds * RATE), dtype=np.float32) / RATE
        sound = np.sin(float(rng.uniform(500, 3000)) * time * (1 + 0.1 * np.sin(3 * time))) ** 3
        sound += 0.1 * rng.standard_normal(len(time), np.float32)
        return (sound - sound.mean()) / sound.std()

    def recipe_with(self, epochs: int = 1, **settings: Any) -> MmclPad:
        settings |= {"encoder": str(self.folder), "streams": STREAMS, "width": self.width}
        settings |= {"pad": {"labels": "raw", "scale": (1, 7)}}
        settings |= {"stage2": {"batch": self.batch, "epochs": epochs}}
        return MmclPad(config_of("mmcl-pad", settings), CLASSES, self.hardware)

    def job(self) -> Job:
        rows = np.arange(self.batch * STEPS_PER_EPOCH) % len(self.table)
        folder = Path(mkdtemp(dir=self.folder))
        return Job("benchmark", self.table, self.labels, rows, rows[:0], 0, self.hardware, folder)

    def contrastive(self) -> Contrastive:
        config = self.recipe.config
        loss = Contrastive(dict(self.recipe.network().encoders), config.width, config.contrast)
        return loss.to(self.hardware.device)

    def targets(self, rows: Rows) -> tuple[Tensor, Tensor]:
        return self.inputs.tensor(self.labels[rows]), self.inputs.tensor(self.pad[rows])

    def plain_loss(self, plain: Plain, rows: Rows) -> Tensor:
        lengths, index = np.rint(self.durations[rows] * RATE), self.inputs.tensor(rows)
        audio, egg = (sounds[index] for sounds in self.sounds)
        samples = torch.arange(audio.shape[1], device=audio.device)
        mask = samples < self.inputs.tensor(lengths)[:, None] if self.varied else None
        return plain(audio, egg, mask, *self.targets(rows))

    def ours(self, epochs: int, **settings: Any) -> None:
        config = self.recipe_with(epochs, **settings).config
        Stages(self.recipe.network(), config, len(CLASSES), self.inputs, self.job()).contrastive()

    def plain(self, epochs: int, *, together: bool) -> None:
        plain = Plain(self.recipe.encoder.model, self.contrastive().heads, together=together)
        schedule = self.recipe_with(epochs).config.stage2
        plain.to(self.hardware.device)
        train_network(
            plain, schedule, self.job(), "plain", lambda rows: self.plain_loss(plain, rows)
        )


def measured(train: Callable[[], None]) -> tuple[float, str]:
    """Over the last half of the epochs, the median of their mean steps. An epoch ends in a wait."""
    ends, cuda = [], torch.cuda.is_available()

    def note(*_: object) -> None:
        if cuda and (len(ends) + 1) % STEPS_PER_EPOCH == 0:
            torch.cuda.synchronize()
        ends.append(time.perf_counter())

    if cuda:
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    start, before = time.perf_counter(), torch.cuda.memory_reserved()
    with register_optimizer_step_post_hook(note):
        train()
    epochs = np.diff(ends[STEPS_PER_EPOCH - 1 :: STEPS_PER_EPOCH])
    ms = statistics.median(epochs[len(epochs) // 2 :]) / STEPS_PER_EPOCH * 1000
    peak = (torch.cuda.max_memory_reserved() - before) / 2**30 if cuda else float("nan")
    return (
        ms,
        f"{ms:6.1f} ms a step, peak {peak:4.1f} GiB, first step after {ends[0] - start:.0f} s",
    )


def agreement(bench: Bench) -> None:
    """On one batch with the same views: the loss, and the gradient of each first layer."""
    rows, ours = np.arange(bench.batch), bench.contrastive()
    plain = Plain(bench.recipe.encoder.model, ours.heads, together=True).to(bench.hardware.device)
    plain.train().shifted = lambda audio: audio
    plain.encoders["audio"].feature_extractor.register_forward_hook(
        lambda _, __, out: torch.cat([out[: len(rows)], out[len(rows) :].roll(SHIFT_FRAMES, 2)])
    )

    def our_loss() -> Tensor:
        shifts = np.full(len(rows), SHIFT_FRAMES)
        return ours.train()(bench.inputs.opening(rows, STREAMS), *bench.targets(rows), shifts)

    exact = None
    for name, model, loss_of in (
        ("plain, float32", plain, lambda: bench.plain_loss(plain, rows)),
        ("plain, bfloat16", plain, lambda: bench.plain_loss(plain, rows)),
        ("ours, bfloat16", ours, our_loss),
    ):
        model.zero_grad()
        with torch.autocast(bench.hardware.device.type, torch.bfloat16, "bfloat16" in name):
            loss = loss_of()
        loss.backward()
        first = [one for key, one in model.named_parameters() if "layers.0.feed_forward" in key]
        gradient = torch.cat([one.grad.flatten() for one in first])
        exact = gradient if exact is None else exact
        error = (gradient - exact).norm() / exact.norm()
        print(f"  {name:28} loss {loss.item():.5f}, gradient off by {error:.2%}")


def race(bench: Bench, epochs: int, clips: str) -> None:
    ours, line = measured(lambda: bench.ours(epochs))
    print(f"  {'ours':28}{line}")
    for name, together in (("plain, three passes", False), ("plain, views together", True)):
        ms, line = measured(lambda together=together: bench.plain(epochs // 2, together=together))
        print(f"  {name:28}{line}")
        ratio(f"MMCL-PAD's step, {clips}", name, ms / 1e3, ours / 1e3)


def memory(bench: Bench) -> None:
    """The recipe chooses its parts by the memory that is free, so most of that is taken."""
    print(f"  {'the whole GPU':28}{measured(lambda: bench.ours(2))[1]}")
    torch.cuda.empty_cache()
    free = torch.cuda.mem_get_info()[0] - (SMALL_GIB << 30)
    taken = torch.empty(free, dtype=torch.uint8, device="cuda")
    print(f"  {f'{SMALL_GIB} GiB of it':28}{measured(lambda: bench.ours(2))[1]}")
    del taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true", help="also a batch of 128, in parts")
    parser.add_argument("--tiny", action="store_true", help="a toy size, to try it on a CPU")
    options = parser.parse_args()
    if not torch.cuda.is_available() and (options.memory or not options.tiny):
        parser.error("there is no CUDA GPU here, so only --tiny can run.")
    shape, batch, epochs = (TINY, 2, 4) if options.tiny else ({}, 64, 6)
    still = shape | dict.fromkeys(DROPOUTS, 0.0)
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU", torch.__version__)
    with TemporaryDirectory() as folder:
        print(clips := f"{batch} clips of {SECONDS} s")
        bench = Bench(Path(folder, "even"), still, batch, varied=False)
        race(bench, epochs, clips)
        agreement(bench)
        print(clips := f"{batch} clips of 1 to {2 * SECONDS - 1} s")
        race(Bench(Path(folder, "varied"), still, batch, varied=True), epochs, clips)
        if options.memory:
            print(f"{2 * batch} clips of {SECONDS} s, with dropout")
            memory(Bench(Path(folder, "large"), shape, 2 * batch, varied=False))


if __name__ == "__main__":
    main()
