"""Who hears which clip, and when. Clips are numbers here."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest
from random import Random

from corpuskit_annotation.reading.trials import FIRST, PRACTICE, REPEAT

Trial = tuple[int, str]
"""A clip, and its presentation."""

_GAP = 20
"""The fewest other trials between a clip and its repeat, unless the list is short."""


def divided(
    clips: Sequence[int],
    heard: Mapping[str, Collection[int]],
    active: Sequence[str],
    per_clip: int,
    random: Random,
) -> dict[str, list[int]]:
    """The further clips of each active rater, so that each clip has ``per_clip`` raters, or all.

    Each goes to those with the fewest so far. Ties are drawn, so that every pair shares some.
    """
    further: dict[str, list[int]] = {rater: [] for rater in active}
    loads = {rater: len(heard[rater]) for rater in active}
    counts = Counter(clip for own in heard.values() for clip in own)
    for clip in random.sample(clips, len(clips)):
        free = [rater for rater in active if clip not in heard[rater]]
        if per_clip:
            free.sort(key=lambda rater: loads[rater] + random.random())
            del free[max(0, per_clip - counts[clip]) :]
        for rater in free:
            further[rater].append(clip)
            loads[rater] += 1
    return further


def for_practice(emotions: Mapping[int, str | None], random: Random) -> list[int]:
    """All clips, in an order whose start spans the emotions."""
    groups = defaultdict(list)
    for clip in random.sample(list(emotions), len(emotions)):
        groups[emotions[clip]].append(clip)
    return [clip for turn in zip_longest(*groups.values()) for clip in turn if clip is not None]


def continued(
    past: Sequence[Trial],
    practice: Sequence[int],
    clips: Sequence[int],
    offered: Collection[int],
    share: float,
    random: Random,
) -> list[Trial]:
    """What follows a rater's ``past``: practice, then the clips shuffled, with some repeated."""
    kinds = Counter(kind for _, kind in past)
    practised = {clip for clip, kind in past if kind == PRACTICE}
    owed = len(practice) - kinds[PRACTICE] if clips and not kinds[FIRST] else 0
    practice = [clip for clip in practice if clip not in practised][: max(0, owed)]
    trials = [*past, *((clip, PRACTICE) for clip in random.sample(practice, len(practice)))]

    total = kinds[FIRST] + len(clips)
    gap = min(_GAP, total // 3)
    fresh = random.sample(sorted(clips), len(clips))
    # The clips of the practice are rated like any other, but not right after it.
    practised.update(practice)
    if practised & set(fresh[:gap]):
        early = [clip for clip in fresh if clip not in practised][:gap]
        rest = sorted(set(fresh).difference(early))
        fresh = early + random.sample(rest, len(rest))
    wanted = max(0, math.ceil(round(share * total, 6)) - kinds[REPEAT]) if clips else 0
    places = range(min(max(0, gap + 1 - kinds[FIRST]), len(fresh)), len(fresh) + wanted)
    slots = set(random.sample(places, wanted))

    spent = {clip for clip, kind in past if kind == REPEAT}
    pool: list[int] = []
    pooled = due = 0
    for place in range(len(fresh) + wanted):
        due += place in slots
        # At the very end, a repeat that comes early is better than none.
        while pooled < len(trials) and (pooled < len(trials) - gap or not (fresh or pool)):
            clip, kind = trials[pooled]
            if kind == FIRST and clip in offered and clip not in spent:
                pool.append(clip)
            pooled += 1
        if pool and (due or not fresh):
            trials.append((pool.pop(random.randrange(len(pool))), REPEAT))
            due -= 1
        elif fresh:
            trials.append((fresh.pop(0), FIRST))
    return trials[len(past) :]
