"""The contrastive losses: IACL, IECL, MMCL and MMCL-PAD (Eqs. 8-15)."""

from __future__ import annotations

import torch
from torch import Tensor, distributed
from torch.nn import functional

from corpuskit_recipes.mmcl_pad.clips import sent

TEMPERATURE = 0.07


def temperatures(pad: Tensor, *, floor: float = TEMPERATURE) -> Tensor:
    """Eq. 13 for each pair, from PAD on 0-1. A pair with a NaN gets the fixed temperature."""
    return torch.nan_to_num((pad[:, None] - pad).norm(dim=-1)).clamp(min=floor)


def mmcl(
    audio: Tensor | None,
    egg: Tensor | None,
    labels: Tensor,
    temperature: Tensor,
    *,
    weights: tuple[float, float, float] = (1.0, 1.0, 1.0),
) -> Tensor:
    """Eq. 12, or Eq. 15 when the temperatures come from PAD distances.

    ``audio`` and ``egg`` are (utterances, views, width) projections, and ``temperature`` is
    (utterances, utterances). Each of the four terms (Eqs. 8 and 10) is the mean over its anchors
    that have a positive, and 0 if none has.
    """
    # Dividing by 0.07 would magnify half precision's rounding fourteen times.
    with torch.autocast(labels.device.type, enabled=False):
        views = torch.cat([one for one in (audio, egg) if one is not None], 1).transpose(0, 1)
        points = functional.normalize(views.flatten(0, 1).to(temperature.dtype), dim=1)
        repeats = len(views), len(views)
        logits = points @ points.T / temperature.repeat(repeats)
        index = torch.arange(len(points), device=points.device)
        is_egg = index >= (0 if audio is None else audio.shape[1] * len(labels))
        between = is_egg[:, None] != is_egg
        # Both are (within a stream or between the two, anchor, other).
        others = torch.stack([~between & (index[:, None] != index), between])
        positives = others & (labels[:, None] == labels).repeat(repeats)
        # Finite, since the gradient of a log-sum-exp over nothing but -inf is NaN.
        nothing = torch.finfo(logits.dtype).min
        whole, part = logits.where(torch.stack([others, positives]), nothing).logsumexp(3)
        counted = positives.any(2)[:, None] & torch.stack([~is_egg, is_egg])
        terms = (whole - part)[:, None].where(counted, 0).sum(2) / counted.sum(2).clamp(min=1)
        lambdas = torch.tensor([*weights, weights[2]], dtype=terms.dtype)
        return torch.dot(terms.flatten(), sent(lambdas, terms.device))


def gathered(rows: Tensor) -> Tensor:
    """The rows of every process, which may have unlike numbers of them.

    Each process then finds the whole batch's loss, but its gradient reaches only its own rows.
    That is scaled so that the processes' mean, weighted by their rows, is the whole gradient.
    """
    if not distributed.is_initialized():
        return rows
    rank, size = distributed.get_rank(), distributed.get_world_size()
    counts = torch.zeros(size, dtype=torch.long, device=rows.device)
    counts[rank] = len(rows)
    distributed.all_reduce(counts)
    whole = rows.new_zeros(int(counts.sum()), *rows.shape[1:])
    parts = list(whole.split(counts.tolist()))
    parts[rank].copy_(rows.detach())
    distributed.all_reduce(whole)
    if rows.requires_grad:
        parts[rank] = parts[rank] + len(whole) / len(rows) * (rows - rows.detach())
    return torch.cat(parts)
