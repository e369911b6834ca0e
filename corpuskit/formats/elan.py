"""ELAN's annotation files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpuskit.errors import FileError
from corpuskit.formats.source import opened, refuse_oversized

_MOST_BYTES = 256 << 20


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """Annotations with no times of their own share their parent's evenly, as ELAN draws them."""
    import pympi

    with opened(path) as (_, size):
        refuse_oversized(path, size, _MOST_BYTES)
    try:
        document = pympi.Eaf(str(path), suppress_version_warning=True)
        origins = (one.get("TIME_ORIGIN", 0) for one in document.media_descriptors)
        origin, spans = int(next(origins, 0)), _spans(document)
        rows = [
            (name, *spans[id], annotation[2 if id in aligned else 1])
            for name, (aligned, referring, *_) in document.tiers.items()
            for id, annotation in (aligned | referring).items()
        ]
    except Exception as error:  # pympi raises a bare Exception, and whatever its lookups do
        raise FileError(path, f"this is not a readable ELAN file ({error!r}).") from error
    for name, start, stop, label in rows:
        yield name, (start + origin) / 1000, (stop + origin) / 1000, label or ""


def _spans(document: Any) -> dict[str, tuple[float, float]]:
    """In milliseconds, by annotation. Parents' tiers come before their children's."""

    def depth(name: str) -> int:
        parent = document.tiers[name][2].get("PARENT_REF")
        return 1 + depth(parent) if parent else 0

    spans: dict[str, tuple[float, float]] = {}
    slots = dict(document.timeslots)
    for name in sorted(document.tiers, key=depth):
        aligned, referring, *_ = document.tiers[name]
        _place_slots({start: stop for start, stop, *_ in aligned.values()}, slots)
        spans |= {id: (float(slots[one[0]]), float(slots[one[1]])) for id, one in aligned.items()}
        families: dict[str, dict[str | None, str]] = defaultdict(dict)
        for id, (parent, _, previous, _) in referring.items():
            families[parent][previous] = id
        for parent, after in families.items():
            (start, stop), last = spans[parent], None
            step = (stop - start) / len(after)
            for i in range(len(after)):
                last = after[last]
                spans[last] = (
                    start + i * step,
                    stop if i == len(after) - 1 else start + (i + 1) * step,
                )
    return spans


def _place_slots(following: dict[str, str], slots: dict[str, Any]) -> None:
    """Spread the slots that have no time between the nearest ones that do."""
    for first in [one for one in following if slots[one] is not None]:
        chain = [following[first]]
        while slots[chain[-1]] is None and len(chain) <= len(following):
            chain.append(following[chain[-1]])
        for i, slot in enumerate(chain[:-1], 1):
            slots[slot] = slots[first] + (slots[chain[-1]] - slots[first]) * i / len(chain)
