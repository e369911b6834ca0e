"""One step of MMCL-PAD's stage 2 through the shared loop, alone or under torchrun."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from corpuskit_recipes.core.config import Schedule
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.loop import train_network
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.mmcl_pad.clips import Packed
from corpuskit_recipes.mmcl_pad.config import Contrast
from corpuskit_recipes.mmcl_pad.encoders import Adapted
from corpuskit_recipes.mmcl_pad.network import Contrastive


def one_step(folder):
    """The loss, then the gradients. Two processes share these seven rows unevenly."""
    torch.manual_seed(0)
    hardware, rows, labels = Hardware.of("cpu"), np.arange(7), np.array([0, 0, 1, 1, 2, 2, 0])
    loss = Contrastive({name: Adapted(2, 5, 8, 0) for name in ("audio", "egg")}, 8, Contrast())
    clips = {name: [torch.randn(4 + i, 2, 5).numpy() for i in rows] for name in loss.encoders}
    pad, before = torch.rand(7, 3), torch.nn.utils.parameters_to_vector(loss.parameters())

    def step(rows):
        batch = {
            k: Packed.of([some[i] for i in rows], hardware.device) for k, some in clips.items()
        }
        return loss(batch, torch.tensor(labels[rows]), pad[rows], rows)

    job = Job("step", pd.DataFrame(), labels, rows, rows[:0], 0, hardware, folder)
    train_network(
        loss, Schedule(epochs=1, batch=7, learning_rate=1, optimizer="sgd"), job, "", step
    )
    gradients = before - torch.nn.utils.parameters_to_vector(loss.parameters())
    return np.array([job.history[0]["loss"], *gradients.tolist()])


if __name__ == "__main__":
    np.save(f"rank{Hardware.of('cpu').rank}.npy", one_step(Path(sys.argv[1])))
    torch.distributed.destroy_process_group()
