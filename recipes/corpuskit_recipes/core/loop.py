"""The training loop of every network: mixed precision, seeds, several processes, resuming."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from corpuskit.errors import FileError, UsageError
from corpuskit.files import digest
from corpuskit.progress import progress
from corpuskit_recipes.core.config import Schedule
from corpuskit_recipes.core.examples import Rows
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.core.weights import read_tensors, write_tensors

Step = Callable[[Rows], Tensor]
"""From this process's share of a batch to its mean loss. It runs under autocast.

One that has called ``backward`` itself returns the loss detached.
"""
Validate = Callable[[], dict[str, float]]
"""Scores on the validation rows: ``loss``, and ``ua`` if there are classes."""

CHECKPOINT_EVERY_S = 20.0


@dataclass
class _Progress:
    epoch: int = 0
    best_epoch: int = 0
    best_score: list[float] = field(default_factory=lambda: [-math.inf])
    history: list[dict[str, Any]] = field(default_factory=list)


@contextmanager
def seeded(job: Job, *purpose: object) -> Iterator[np.random.Generator]:
    """Random numbers that depend on nothing that came before, so that resuming changes nothing.

    Build networks under it. The caller's own torch generator is left as it was.
    """
    seed = int(digest(repr((job.seed, job.name, *purpose)))[:15], 16)
    with torch.random.fork_rng([job.hardware.device] * (job.hardware.device.type == "cuda")):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def train_network(
    network: nn.Module,
    schedule: Schedule,
    job: Job,
    stage: str,
    step: Step,
    validate: Validate | None = None,
    *,
    rates: Mapping[Any, float] | None = None,
) -> None:
    """Train the parameters that require gradients on ``job.train``, and leave it in eval mode.

    Called again after a kill, it goes on from its last checkpoint, or loads its result.
    ``rates`` gives some of its modules a share of the learning rate.
    """
    optimizer = _optimizer(network, rates or {}, schedule)
    path = job.folder / f"{digest(stage)}.safetensors"
    state, best = _restored(path, network, optimizer) if path.exists() else (_Progress(), {})
    due = time.monotonic() + CHECKPOINT_EVERY_S
    with progress(f"{job.name}: {stage}", schedule.epochs - state.epoch) as advance:
        while not _finished(state, schedule):
            loss = _epoch(network, optimizer, schedule, job, stage, state.epoch, step)
            state.epoch += 1
            network.eval()
            with torch.no_grad(), job.hardware.autocast(), seeded(job, stage, "validation"):
                scores = validate() if validate and len(job.validation) else {}
            state.history.append(
                {"stage": stage, "epoch": state.epoch, "loss": loss}
                | {f"validation_{name}": value for name, value in scores.items()}
            )
            score = [scores.get("ua", 0.0), -scores["loss"]] if scores else [float(state.epoch)]
            if _agreed(score > state.best_score, job):
                state.best_epoch, state.best_score = state.epoch, score
                if schedule.keep == "best" and scores:
                    best = {k: v.to("cpu", copy=True) for k, v in network.state_dict().items()}
            if finished := _finished(state, schedule):
                network.load_state_dict(best or network.state_dict())
                optimizer.state.clear()
                best = {}
            now = time.monotonic()
            if not job.hardware.rank and (finished or now >= due):
                _checkpoint(path, network, optimizer, state, best)
                # A large network's are spaced out, so that writing is a twentieth of the time.
                took = time.monotonic() - now
                due = now + took + CHECKPOINT_EVERY_S * max(1, took)
            advance(1)
    network.eval().zero_grad()
    job.history.extend(state.history)
    if schedule.keep == "best" and validate:
        job.chosen[f"{stage} epoch"] = state.best_epoch


def _finished(state: _Progress, schedule: Schedule) -> bool:
    stale = 0 < schedule.patience <= state.epoch - state.best_epoch
    return stale or state.epoch >= schedule.epochs


def _optimizer(
    network: nn.Module, rates: Mapping[nn.Module, float], schedule: Schedule
) -> torch.optim.Optimizer:
    shares = {one: share for module, share in rates.items() for one in module.parameters()}
    groups: dict[float, list[nn.Parameter]] = {}
    for one in network.parameters():
        if one.requires_grad:
            groups.setdefault(shares.get(one, 1.0), []).append(one)
    parameters = [{"params": some, "share": share} for share, some in groups.items()]
    options: Any = {"lr": schedule.learning_rate, "weight_decay": schedule.weight_decay}
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(parameters, momentum=schedule.momentum, fused=True, **options)
    kind = torch.optim.Adam if schedule.optimizer == "adam" else torch.optim.AdamW
    return kind(parameters, betas=(schedule.momentum, 0.999), fused=True, **options)


def _epoch(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    schedule: Schedule,
    job: Job,
    stage: str,
    epoch: int,
    step: Step,
) -> float:
    hardware = job.hardware
    with seeded(job, stage, epoch) as rng:
        # Batches of even size, so that the last is never a single example.
        batches = np.array_split(rng.permutation(job.train), -(-len(job.train) // schedule.batch))
    if len(batches[-1]) < hardware.processes:
        raise UsageError(f"A batch of {len(batches[-1])} is too small for so many processes.")
    network.train()
    total = torch.zeros((), device=hardware.device)
    with seeded(job, stage, epoch, hardware.rank):
        for i, batch in enumerate(batches):
            for group in optimizer.param_groups:
                group["lr"] = group["share"] * _learning_rate(schedule, epoch + i / len(batches))
            optimizer.zero_grad()
            share = np.array_split(batch, hardware.processes)[hardware.rank]
            with hardware.autocast():
                loss = step(share)
            if loss.requires_grad:
                loss.backward()
            loss = loss.detach()  # Else its graph would outlive the start of the next step.
            if hardware.processes > 1:
                loss = _averaged(network, loss, len(share) / len(batch))
            optimizer.step()
            total += loss
    for buffer in network.buffers() if hardware.processes > 1 else ():
        dist.broadcast(buffer, 0)
    if not math.isfinite(mean := float(total) / len(batches)):
        raise UsageError(
            f"The loss of {stage} became {mean} in epoch {epoch + 1}. Lower its learning_rate."
        )
    return mean


def _learning_rate(schedule: Schedule, epochs: float) -> float:
    if schedule.decay == "step":
        return float(schedule.learning_rate * 0.1 ** (epochs // schedule.step_epochs))
    if schedule.decay == "cosine":
        return schedule.learning_rate * (1 + math.cos(math.pi * epochs / schedule.epochs)) / 2
    return schedule.learning_rate


def _averaged(network: nn.Module, loss: Tensor, weight: float) -> Tensor:
    """Give every process the gradients and the loss of the whole batch."""
    loss = loss.float().clone()
    tensors = [loss, *(one.grad for one in network.parameters() if one.grad is not None)]
    for work in [dist.all_reduce(one.mul_(weight), async_op=True) for one in tensors]:
        work.wait()
    return loss


def _agreed(verdict: bool, job: Job) -> bool:
    """The first process's, since rounding could make others stop at another epoch."""
    if job.hardware.processes == 1:
        return verdict
    shared = torch.tensor(int(verdict), device=job.hardware.device)
    dist.broadcast(shared, 0)
    return bool(shared)


def _checkpoint(
    path: Path,
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    state: _Progress,
    best: dict[str, Tensor],
) -> None:
    record = bytearray(json.dumps(asdict(state)).encode())
    tensors = {"progress/": torch.frombuffer(record, dtype=torch.uint8)}
    parts = {"network": network.state_dict(), "best": best, **optimizer.state_dict()["state"]}
    for part, values in parts.items():
        tensors |= {f"{part}/{name}": one for name, one in values.items() if one is not None}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_tensors(path, tensors)


def _restored(
    path: Path, network: nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[_Progress, dict[str, Tensor]]:
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in read_tensors(path).items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = tensor
    moments = {int(part): values for part, values in parts.items() if part.isdecimal()}
    try:
        network.load_state_dict(parts["network"])
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        # The fused optimizers would write past the end of a moment that is too small.
        for weight, state in optimizer.state.items():
            shapes = dict.fromkeys(state, weight.shape) | {"step": ()}
            if any(one.shape != shapes[name] for name, one in state.items()):
                raise ValueError("The optimizer's state does not fit the weights.")
        reached = _Progress(**json.loads(parts["progress"][""].numpy().tobytes()))
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise FileError(path, "it is damaged. Delete it to train that stage again.") from error
    return reached, parts.get("best", {})
