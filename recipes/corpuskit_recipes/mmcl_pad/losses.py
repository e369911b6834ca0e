"""The contrastive losses: IACL, IECL, MMCL and MMCL-PAD (Eqs. 8-15)."""

from __future__ import annotations

import torch
from torch import Tensor, distributed
from torch.nn import functional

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
    (utterances, utterances). The terms of an absent stream are left out.
    """

    def term(anchors: Tensor | None, others: Tensor | None, *, within: bool) -> Tensor | float:
        if anchors is None or others is None:
            return 0.0
        return _contrast(anchors, others, labels, temperature, within=within)

    # Dividing by 0.07 would magnify half precision's rounding fourteen times.
    with torch.autocast(labels.device.type, enabled=False):
        return torch.as_tensor(
            weights[0] * term(audio, audio, within=True)
            + weights[1] * term(egg, egg, within=True)
            + weights[2] * (term(audio, egg, within=False) + term(egg, audio, within=False))
        )


def _contrast(
    anchors: Tensor, others: Tensor, labels: Tensor, temperature: Tensor, *, within: bool
) -> Tensor:
    """Eq. 8 ``within`` a stream, else Eq. 10: the mean over the anchors that have a positive."""
    views = anchors.shape[1], others.shape[1]

    def by_view(pairs: Tensor) -> Tensor:
        return pairs.repeat(*views)

    left, right = (
        functional.normalize(one.transpose(0, 1).flatten(0, 1).to(temperature.dtype), dim=-1)
        for one in (anchors, others)
    )
    logits, positive = left @ right.T / by_view(temperature), by_view(labels[:, None] == labels)
    # Finite, since the gradient of a log-sum-exp over nothing but -inf is NaN.
    nothing = torch.finfo(logits.dtype).min
    if within:
        itself = torch.eye(len(logits), dtype=torch.bool, device=logits.device)
        logits, positive = logits.masked_fill(itself, nothing), positive & ~itself
    counted = positive.any(1)
    each = logits.logsumexp(1) - logits.masked_fill(~positive, nothing).logsumexp(1)
    return each.where(counted, 0.0).sum() / counted.sum().clamp(min=1)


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
