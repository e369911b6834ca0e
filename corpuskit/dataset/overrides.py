"""People's decisions over the screening's: how they are recorded, and how they apply."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import pandas as pd

from corpuskit.errors import UsageError
from corpuskit.keys import within
from corpuskit.store.manifest import Manifest
from corpuskit.store.tables import STREAMS, frame, identities
from corpuskit.store.writer import writing

if TYPE_CHECKING:
    from corpuskit.dataset.catalog import Catalog

ACTIONS = ("keep", "exclude", "offset", "clear")

_KEY = ["utterance", "stream"]


@dataclass(frozen=True)
class Override:
    """One decision on one stream of one utterance."""

    utterance: str
    stream: str
    action: str
    reason: str
    offset: float | None = None


def record(catalog: Catalog, decisions: Iterable[tuple[str, Override]]) -> Manifest:
    """Check all decisions, then add them to the log. Each comes with its place, for errors.

    ``catalog`` is the state that the person saw, so a retake since then outdates the decision.
    """
    decisions = sorted(decisions, key=lambda pair: pair[1].action == "keep")
    seen = catalog.streams[
        within(catalog.streams["utterance"], (one.utterance for _, one in decisions))
    ]
    seen = seen.set_index(_KEY)
    hashes, offsets = identities(seen).to_dict(), seen["offset"].to_dict()
    date = datetime.now(UTC).isoformat(timespec="seconds")
    rows = []
    for place, one in decisions:
        key = (one.utterance, one.stream)
        if problem := _problem(one, key in hashes, offsets.get(key, math.nan)):
            raise UsageError(place + problem)
        if one.offset is not None:
            low, high = catalog.extent(*key)
            if not low < one.offset < high:
                raise UsageError(
                    f"{place}An offset of {one.offset:g} leaves no overlap. It must be a number of "
                    f"seconds between {low:.2f} and {high:.2f}."
                )
            offsets[key] = one.offset
        recordings = _described(hashes, one.utterance, one.stream, one.action)
        rows.append({**asdict(one), "recordings": recordings, "date": date})
    with writing(catalog.folder, seen=catalog.manifest) as writer:
        writer.commit(
            {"overrides": pd.concat([writer.table("overrides"), frame("overrides", rows)])}
        )
        return writer.manifest


def _problem(one: Override, present: bool, offset: float) -> str | None:
    if one.stream not in STREAMS:
        return f"The stream must be one of {', '.join(STREAMS)}, not {one.stream!r}."
    if one.action not in ACTIONS:
        return f"The action must be one of {', '.join(ACTIONS)}, not {one.action!r}."
    if not one.reason.strip():
        return "An override needs a reason."
    if not present:
        return f"{one.utterance} has no {one.stream} to override."
    if (one.action == "offset") != (one.offset is not None):
        return "The action 'offset' needs an offset in seconds, and the other actions take none."
    if one.offset is not None and one.stream == "audio":
        return "The audio is the clock, so it has no offset."
    if one.action == "keep" and one.stream == "egg" and math.isnan(offset):
        return f"The EGG of {one.utterance} could not be aligned. Give it an offset to use it."
    return None


def _described(hashes: dict[tuple[str, str], str], utterance: str, stream: str, action: str) -> str:
    """A verdict is about one recording; an offset is about the microphone's as well."""
    names = [stream, "audio"] if action == "offset" else [stream]
    return " ".join(hashes.get((utterance, name), "") for name in names)


def in_force(log: pd.DataFrame, streams: pd.DataFrame) -> pd.DataFrame:
    """Each stream's last verdict and last offset. ``current`` is False after a retake."""
    hashes = identities(
        streams[within(streams["utterance"], log["utterance"])].set_index(_KEY)
    ).to_dict()
    verdicts = log[log["action"] != "offset"].drop_duplicates(_KEY, keep="last")
    offsets = log[log["action"].isin(["offset", "clear"])].drop_duplicates(_KEY, keep="last")
    last = pd.concat([offsets, verdicts]).query("action != 'clear'")
    now = [_described(hashes, *row) for row in last[[*_KEY, "action"]].itertuples(index=False)]
    return last.assign(current=last["recordings"] == pd.Series(now, last.index, dtype="str"))


def with_offsets(streams: pd.DataFrame, last: pd.DataFrame) -> pd.DataFrame:
    """The streams table with the offsets that people set. Those have no confidence."""
    given = last[last["current"] & (last["action"] == "offset")]
    offset = streams[_KEY].merge(given, how="left", on=_KEY)["offset"]
    return streams.assign(
        offset=offset.fillna(streams["offset"]),
        confidence=streams["confidence"].mask(offset.notna()),
    )


def with_verdicts(findings: pd.DataFrame, last: pd.DataFrame) -> list[pd.DataFrame]:
    """The findings with overruled errors turned into warnings, and the overrides' own findings."""
    current = last[last["current"]]
    errors, alignment = findings["severity"] == "error", findings["check"] == "alignment"
    for action, overruled in (("keep", errors & ~alignment), ("offset", errors & alignment)):
        decided = current[current["action"] == action]
        reason = findings[_KEY].merge(decided, how="left", on=_KEY)["reason"].where(overruled)
        findings = findings.assign(
            severity=findings["severity"].mask(reason.notna(), "warning"),
            message=(findings["message"] + " Overridden: " + reason).fillna(findings["message"]),
        )
    rows = []
    for one in last.itertuples():
        if not one.current:
            message = f"Not applied, as it describes an earlier take: {one.action} ({one.reason})."
            about = {"check": "outdated_override", "severity": "warning", "message": message}
        elif one.action == "exclude":
            about = {"check": "override", "severity": "error", "message": one.reason}
        else:
            continue
        rows.append({"utterance": one.utterance, "stream": one.stream, **about})
    return [findings, frame("findings", rows)]
