"""What a table says about each hearing: a repeat or practice, of which take, with what replays."""

from __future__ import annotations

import re
from collections.abc import Collection

import pandas as pd

from corpuskit.errors import FileError, listing
from corpuskit.formats.cells import BLANKS, decimal, plain

PRESENTATION, RECORDING, REPLAYS = ABOUT_TRIALS = ("presentation", "recording_hash", "replays")
FIRST, REPEAT, PRACTICE = "first", "repeat", "practice"
OUTDATED = "outdated_"
"""Goes before ``first`` or ``repeat`` once the utterance has been recorded again."""
FOR_THE_RECORD = ("order", "answered_at", "corrections")
"""The columns of a study's export that no analysis needs."""

_PRESENTATIONS = (FIRST, REPEAT, PRACTICE, OUTDATED + FIRST, OUTDATED + REPEAT)
_ROLES = {
    **{plain(name): name for name in ABOUT_TRIALS},
    **dict.fromkeys(["replay", "replaycount", "重播次数", "重听次数", "回放次数"], REPLAYS),
}


def parted(
    name: str, cells: pd.DataFrame, taken: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table without its columns about trials, and those. The user has ``taken`` some headings.

    Such a heading over other values is a lab's own column, unless the table is a study's export.
    """
    taken = set(map(plain, taken))
    headings = {_ROLES[plain(h)]: h for h in cells if plain(h) in _ROLES.keys() - taken}
    about = {}
    for role, heading in headings.items():
        column = cells[heading].str.normalize("NFKC").str.lower()
        column = column.mask(column.isin(BLANKS), "")
        wrong = column[column.isin([one for one in column.unique() if not _fits(role, one)])]
        if wrong.empty:
            about[role] = column
        elif RECORDING in headings:
            hint = f" Choices: {listing(_PRESENTATIONS)}." * (role == PRESENTATION)
            cause = f"{heading} cannot be {cells.at[wrong.index[0], heading]!r}.{hint}"
            raise FileError(name, f"row {wrong.index[0]}: {cause}")
    gone = [headings[role] for role in about]
    if RECORDING in about:
        gone += [h for h in cells if plain(h) in set(map(plain, FOR_THE_RECORD)) - taken]
    return cells.drop(columns=gone), pd.DataFrame(about, cells.index)


def _fits(role: str, cell: str) -> bool:
    if role == REPLAYS:
        return not cell or ((number := decimal(cell)) is not None and 0 <= number < 1e6)
    if role == RECORDING:
        return bool(re.fullmatch(r"([0-9a-f]{32}(@.+)?)?", cell))
    return cell in ("", *_PRESENTATIONS)


def heirs(described: pd.DataFrame, recordings: pd.Series) -> pd.Series:
    """For distinct pairs of ``item`` and recording, the id that the recording has now. NaN if none.

    ``recordings`` are a corpus's, by id. A recording that was renamed is followed.
    """
    same = described[RECORDING] == described["item"].map(recordings).astype("str")
    free = recordings.drop(described.loc[same, "item"]).drop_duplicates(keep=False)
    moved = described.loc[~same, RECORDING].drop_duplicates()
    ids = moved.map(pd.Series(free.index, free.array)).astype("str")
    return described["item"].where(same, ids)
