"""Choose the layout that fits a folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from os import PathLike
from pathlib import Path

from corpuskit.dataset.vocabulary import ID_COLUMNS
from corpuskit.errors import FileError, UnrecognisedError, listing
from corpuskit.formats import audio, table
from corpuskit.formats.cells import loose_key, plain
from corpuskit.ingest.corpora import keti
from corpuskit.ingest.draft import draft_layout
from corpuskit.ingest.layout import ANCHORS, Layout, built_in, load_layout
from corpuskit.ingest.patterns import Hit, Patterns
from corpuskit.ingest.take import SourceFile
from corpuskit.ingest.walk import storable
from corpuskit.store.location import corpus_name

_SURE_FIT = 50
_SAMPLE = 300
# These take any sound file, so only a table among the files can speak for them.
_BY_TABLE = ("keti", "plain")
_MOST_OTHER_TABLES = 20
_DESCRIBED = 0.6


def recognise(
    root: Path,
    files: Mapping[str, SourceFile],
    given: str | PathLike[str] | None,
    earlier: Sequence[Layout],
) -> tuple[Layout, Patterns, list[Hit]]:
    """The given layout; else the best of the earlier ones; else the best built-in one."""
    names, source = list(files), storable(root.name)
    if given:
        rounds = [[_plain(source, files) if given == "plain" else load_layout(given)]]
    else:
        # A plain folder's ids depend on whether its names repeat, which new files can change.
        named = load_layout("plain").model_copy
        earlier = [
            _plain(one.name, files) if one == named(update={"name": one.name}) else one
            for one in earlier
        ]
        rounds = [[*earlier], [load_layout(name) for name in built_in() if name not in _BY_TABLE]]
    for layouts in chain(rounds, _by_table(source, files) if not given else []):
        candidates = [(one, Patterns(one, source)) for one in layouts]
        # In a large folder, some of the files are enough to tell layouts apart.
        for sample, enough in (
            (names[:: max(7, len(names) // _SAMPLE | 1)], _SURE_FIT),
            (names, 1),
        ):
            counts = [_fitting(*candidate, sample) for candidate in candidates]
            if max(counts, default=0) >= enough:
                layout, patterns = candidates[counts.index(max(counts))]
                return layout, patterns, [hit for name in names for hit in patterns.match(name)]
    message = f"No recording in {root} fits a layout. It holds: {listing(names, 3)}."
    for one in rounds[0]:
        message += f"\nLooked for: {listing([*one.patterns('audio'), *one.patterns('ema')])}"
    if any(name.lower().endswith(".amp") for name in names):
        message += "\nIts .amp files hold voltages: make .pos files with Carstens's CalcPos."
    raise UnrecognisedError(message, None if given else draft_layout(source, files))


def _sounds(files: Mapping[str, SourceFile]) -> list[str]:
    return [name for name in files if name.lower().endswith(audio.SUFFIXES)]


def _plain(source: str, files: Mapping[str, SourceFile]) -> Layout:
    """Named after its folder. Where names repeat between folders, ids have the folder in them."""
    paths = {name.rpartition(".")[0] for name in _sounds(files)}
    layout = load_layout("plain").model_copy(update={"name": corpus_name(source)})
    if len({path.rpartition("/")[2].casefold() for path in paths}) == len(paths):
        return layout
    patterns = layout.files.model_copy(update={"audio": ["{name}"], "tiers": ["{name}"]})
    return layout.model_copy(update={"id": "{folder}_{name}", "files": patterns})


def _by_table(source: str, files: Mapping[str, SourceFile]) -> Iterator[list[Layout]]:
    """KETI by its headings; or a plain folder, if its tables have a row for most sound files."""
    if any(name.lower().endswith((".pos", ".ema", ".lar", ".egg")) for name in files):
        return
    sounds, described = _sounds(files), set[str]()
    stems = Counter(map(loose_key, sounds))
    tables = [name for name in files if name.lower().endswith(table.SUFFIXES)]
    fruitless = 0
    for name in sorted(tables, key=lambda name: -files[name].size):
        before = len(described)
        with suppress(FileError):
            rows = table.read_table(files[name].path, keys=(*keti.KEYS, *ID_COLUMNS))
            if set(keti.KEYS) <= set(map(plain, rows)):
                yield [load_layout("keti")]
            if key := table.find_column(rows, ID_COLUMNS):
                # A name that two files share, as a microphone's and an EGG's would, needs two rows.
                said = Counter(map(loose_key, rows[key].tolist()))
                described |= {stem for stem, count in said.items() if count >= stems[stem] > 0}
        if (fruitless := fruitless + (len(described) == before)) == _MOST_OTHER_TABLES:
            break
    if sum(stems[stem] for stem in described) >= _DESCRIBED * len(sounds):
        yield [_plain(source, files)]


def _fitting(layout: Layout, patterns: Patterns, names: Collection[str]) -> int:
    """How many of the files make a take by their names alone."""
    kinds = (*ANCHORS, "egg") if layout.egg.pair == "name" else ANCHORS
    return sum(hit.kind in kinds for name in names for hit in patterns.match(name))
