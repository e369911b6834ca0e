"""ELAN's annotation files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from corpuskit.errors import FileError
from corpuskit.formats.markup import parse_xml
from corpuskit.formats.source import read_whole, wrong_format

_MOST_BYTES = 256 << 20

Times = tuple[float, float]
Slots = dict[str | None, float | None]


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """Annotations with no times of their own share their parent's evenly, as ELAN draws them."""
    document = parse_xml(path, read_whole(path, _MOST_BYTES))
    if document.tag != "ANNOTATION_DOCUMENT":
        raise wrong_format(path, "an ELAN file")
    media = next(document.iterfind("HEADER/MEDIA_DESCRIPTOR"), None)
    origin = 0 if media is None else _milliseconds(path, media.get("TIME_ORIGIN")) or 0
    slots: Slots = {
        slot.get("TIME_SLOT_ID"): _milliseconds(path, slot.get("TIME_VALUE"))
        for slot in document.iter("TIME_SLOT")
    }
    tiers = document.findall("TIER")
    times: dict[Element, Times] = {}
    by_id: dict[str | None, Times] = {}
    for tier in _parents_first(path, tiers):
        own = _aligned(tier, slots) | _referring(tier, by_id)
        by_id |= {annotation.get("ANNOTATION_ID"): span for annotation, span in own.items()}
        times |= own
    for tier in tiers:
        name = tier.get("TIER_ID", "")
        for annotation in (*tier.iter("ALIGNABLE_ANNOTATION"), *tier.iter("REF_ANNOTATION")):
            label = annotation.findtext("ANNOTATION_VALUE", "")
            if annotation not in times:
                cause = f"{label!r} of the tier {name!r} has no times: what it refers to is gone."
                raise FileError(path, cause)
            start, stop = times[annotation]
            yield name, (start + origin) / 1000, (stop + origin) / 1000, label


def _milliseconds(path: Path, text: str | None) -> float | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        raise FileError(path, f"{text!r} is not a time in milliseconds.") from None


def _parents_first(path: Path, tiers: list[Element]) -> list[Element]:
    children = defaultdict(list)
    for tier in tiers:
        children[tier.get("PARENT_REF") or None].append(tier)
    ordered = children.pop(None, [])
    for tier in ordered:
        ordered.extend(children.pop(tier.get("TIER_ID"), ()))
    for parent, (tier, *_) in children.items():
        cause = f"the tier {tier.get('TIER_ID')!r} hangs from {parent!r}, which hangs from nothing."
        raise FileError(path, cause)
    return ordered


def _aligned(tier: Element, slots: Slots) -> dict[Element, Times]:
    """Slots that have no time are spread between the nearest ones that do."""
    ends = {
        one: (one.get("TIME_SLOT_REF1"), one.get("TIME_SLOT_REF2"))
        for one in tier.iter("ALIGNABLE_ANNOTATION")
    }
    following = dict(ends.values())
    for first, last in list(following.items()):
        if (start := slots.get(first)) is None:
            continue
        chain = []
        while (stop := slots.get(last)) is None and last in following:
            chain.append(last)
            last = following.pop(last)  # Once each, so that a ring ends.
        if chain and stop is not None:
            step = (stop - start) / (len(chain) + 1)
            slots |= {slot: start + i * step for i, slot in enumerate(chain, 1) if slot in slots}
    return {
        one: (start, stop)
        for one, (first, last) in ends.items()
        if (start := slots.get(first)) is not None and (stop := slots.get(last)) is not None
    }


def _referring(tier: Element, parents: dict[str | None, Times]) -> dict[Element, Times]:
    families: dict[str | None, dict[str | None, Element]] = defaultdict(dict)
    for one in tier.iter("REF_ANNOTATION"):
        families[one.get("ANNOTATION_REF")][one.get("PREVIOUS_ANNOTATION")] = one
    times = {}
    for parent in filter(parents.__contains__, families):
        (start, stop), after, last = parents[parent], families[parent], None
        edges = [*(start + i * (stop - start) / len(after) for i in range(len(after))), stop]
        for i in range(len(after)):
            if (child := after.pop(last, None)) is not None:
                times[child], last = (edges[i], edges[i + 1]), child.get("ANNOTATION_ID")
    return times
