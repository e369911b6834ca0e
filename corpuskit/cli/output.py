"""What the commands print."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from corpuskit.errors import listing

if TYPE_CHECKING:
    import pandas as pd

    from corpuskit.demo.run import Demo
    from corpuskit.ingest.results import Checked, Ingested

__all__ = ["columns", "printable", "say"]

_MOST_LINES = 40


def printable(text: str) -> str:
    """Without control characters, which a file name or label could use to drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def say(text: str = "") -> None:
    print(printable(text))


def columns(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def findings(table: pd.DataFrame, *, most: int | None) -> None:
    """Each finding, errors first; or if there are more than ``most``, their counts by check."""
    if table.empty:
        return
    say()
    if most is None or len(table) <= most:
        shown = table.sort_values("severity", kind="stable")
        columns(
            shown[["severity", "utterance", "stream", "check", "message"]].to_numpy().tolist(), "  "
        )
        return
    ids = table.groupby(["severity", "stream", "check"])["utterance"].unique()
    columns(
        [
            (*key, f"{len(some):,}", ", ".join(some[:3]) + ", ..." * (len(some) > 3))
            for key, some in ids.items()
        ],
        "  ",
    )


def leftovers(table: pd.DataFrame, *, most: int | None) -> None:
    """Every unreadable file, and up to ``most`` of the others."""
    unreadable, rest = table[table["unreadable"]], table[~table["unreadable"]]
    for title, rows, shown in (("Could not be read", unreadable, None), ("Left over", rest, most)):
        if len(rows):
            say(f"\n{title} ({len(rows):,}):")
            for cause, sources in rows[:shown].groupby("cause", sort=False)["source"]:
                # Such as every video, when an extra is missing.
                alike = most is not None and len(sources) > _MOST_LINES // 4
                for source in [listing(sources, _MOST_LINES)] if alike else sources:
                    say(f"  {source}: {cause}")
            if shown is not None and len(rows) > shown:
                say(f"  and {len(rows) - shown:,} more; `corpuskit check --all` lists them.")


def checked(result: Checked, everything: bool) -> None:
    say(repr(result))
    speakers = result.utterances["speaker"].value_counts().sort_index()
    say(f"Speakers: {listing((f'{name} ({count:,})' for name, count in speakers.items()), 30)}")
    findings(result.findings, most=None if everything else 5 * _MOST_LINES)
    leftovers(result.leftovers, most=None if everything else _MOST_LINES)


def ingested(result: Ingested, name: str) -> None:
    say(f"{result!r}\n\n{result.corpus!r}")
    findings(result.corpus.findings, most=0)
    leftovers(result.leftovers, most=_MOST_LINES // 2)
    say(f"\nNext: corpuskit report {shlex.quote(name)} --out report.html")


def demo(result: Demo) -> None:
    recordings = shlex.quote(str(result.recordings))
    say(f"Wrote a SYNTHETIC recording with planted faults to {recordings}\n\n{result.corpus!r}")
    findings(result.corpus.findings, most=None)
    for text in result.further:
        say(f"\n{text}")
    say(
        f"\nThe corpus's report is {result.report}. Try next:\n"
        f"  corpuskit check {recordings}\n"
        f"  corpuskit info demo {result.corpus.usable()[0].id}\n"
        "  python -c \"import corpuskit; print(corpuskit.load('demo')[0].ema)\"\n"
        "  corpuskit check YOUR_FOLDER"
    )
