"""Draft a commented layout from the names in a folder, and a look into a few of its files."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from os.path import commonprefix
from pathlib import PurePosixPath

from corpuskit.dataset.vocabulary import ID_COLUMNS, SPEAKER_COLUMNS
from corpuskit.errors import FileError, counted, listing
from corpuskit.formats import table
from corpuskit.formats.ema import open_sweep
from corpuskit.ingest.draft_names import Naming, naming_of
from corpuskit.ingest.survey import Survey, survey
from corpuskit.ingest.take import SourceFile
from corpuskit.store.location import corpus_name

_MOST_TABLES = 10


@dataclass(frozen=True)
class _Group:
    """The files of one stream: what all their paths share, and the rest of each name."""

    folder: str
    before: str
    after: str
    suffix: str
    cores: list[str]

    def pattern(self, id: str) -> str:
        return f"{self.folder}{self.before}{id}{self.after}{self.suffix}"


def draft_layout(source: str, files: Mapping[str, SourceFile]) -> str | None:
    """None if the folder holds no recording."""
    found = survey(files)
    groups = {kind: _group(kind, names, found) for kind, names in found.streams.items() if names}
    anchor = next((kind for kind in ("audio", "ema") if kind in groups), None)
    if anchor is None:
        return None
    # A prefix that every stream has, such as a lone speaker's code, is part of the id.
    if (
        len({group.before for kind, group in groups.items() if kind != "egg" or len(groups) < 3})
        == 1
    ):
        groups = {kind: _group(kind, found.streams[kind], found, strip=False) for kind in groups}
    cores = {core.casefold() for core in groups[anchor].cores}
    depth = groups[anchor].folder.count("/") + 1
    folders = ["/".join(name.split("/")[:-depth]) for name in found.streams[anchor]]
    naming = naming_of(groups[anchor].cores, folders)
    lines = [
        "# A draft, from the folder's names. Check each line; docs/layouts.md has all the keys.",
        f"name = {_toml(corpus_name(source))}",
        "# Files with one id are one utterance. Each {field} becomes a column.",
        f"id = {_toml('{folder}_' * naming.by_folder + naming.template)}",
        "\n[files]",
    ]
    by_sound = False
    for kind, group in groups.items():
        named = 2 * len(cores & {core.casefold() for core in group.cores}) >= min(
            len(cores), len(group.cores)
        )
        own = naming.template if naming.by_folder else "{id}"
        remark = f"{len(group.cores):,} such as {found.streams[kind][0]}"
        if named or kind == anchor:
            lines.append(f"{kind} = {_toml(group.pattern(own))}  # {_remark(remark)}")
        elif kind in ("egg", "video"):
            by_sound |= kind == "egg"
            pattern = f"{group.folder}*{group.suffix}"
            lines.append(f"{kind} = {_toml(pattern)}  # {_remark(remark)}, paired by their sound")
        else:
            lines.append(
                f"# {kind} = {_toml(group.pattern(own))}  # Names differ: {_remark(remark)}"
            )
    if found.longest_s > 60 and "tiers" in groups:
        pattern = groups["tiers"].pattern(naming.template)
        lines.append(
            f"# cuts = {_toml(pattern)}  # To cut long takes into their labelled intervals"
        )
    lines += _fields(naming)
    lines += ["\n[egg]", 'pair = "sound"'] * by_sound
    lines += _sheet(found, files) + _sensors(found, files)
    return "\n".join(lines) + "\n"


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _remark(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _group(kind: str, names: list[str], found: Survey, *, strip: bool = True) -> _Group:
    paths = [PurePosixPath(name) for name in names]
    parents = {path.parent.name.casefold() for path in paths}
    alone = len({name.rpartition("/")[0] for some in found.streams.values() for name in some}) == 1
    folder = (
        f"{paths[0].parent.name}/" if len(parents) == 1 and "" not in parents and not alone else ""
    )
    stems = [path.stem for path in paths]
    before = re.match(r"(?:[^\W\d_]+[ _.-])*", commonprefix(stems))  # noqa: RUF071
    after = re.match(r"(?:[^\W\d_]+[ _.-])*", commonprefix([stem[::-1] for stem in stems]))  # noqa: RUF071
    head, tail = before[0] if before and strip else "", after[0][::-1] if after else ""
    if min(map(len, stems)) <= len(head + tail):
        head = tail = ""
    suffixes = {path.suffix for path in paths}
    # Extensions tell streams apart where nothing else in the path does.
    needed = kind == "ema" or ".mat" in suffixes or (kind in ("audio", "egg") and found.by_suffix)
    suffix = suffixes.pop() if needed and len(suffixes) == 1 else ""
    cores = [stem[len(head) : len(stem) - len(tail)] for stem in stems]
    return _Group(folder, head, tail, suffix, cores)


def _fields(naming: Naming) -> list[str]:
    lines = [
        "\n[fields]",
        "# Rename a field to speaker, emotion or text where it is one, here and in the id.",
    ]
    for name, values in naming.values.items():
        lines.append(
            f"# {name} takes {counted(len(values), 'value')}: {_remark(listing(values, 8))}"
        )
        if name == "emotion":
            pairs = (f"{_toml(code)} = {_toml(word)}" for code, word in naming.emotions.items())
            lines.append(f"emotion = {{ {', '.join(pairs)} }}")
    lines.append("\n[labels]")
    if naming.by_top:
        lines.append(f'{naming.by_top} = "{{top}}"  # The first folder of each path')
    return [*lines, '# language = "en"']


def _sheet(found: Survey, files: Mapping[str, SourceFile]) -> list[str]:
    for name in found.tables[:_MOST_TABLES]:
        with suppress(FileError):
            rows = table.read_table(files[name].path, keys=(*ID_COLUMNS, *SPEAKER_COLUMNS))
            for by, keys in (("id", ID_COLUMNS), ("speaker", SPEAKER_COLUMNS)):
                if table.find_column(rows, keys):
                    remark = f"Its columns: {_remark(listing(rows, 8))}"
                    file = _toml(PurePosixPath(name).name)
                    return ["\n[sheet]", f"file = {file}  # {remark}", f'by = "{by}"']
    return ["\n# [sheet]", '# file = "metadata.csv"  # A row for each utterance, with an id column']


def _sensors(found: Survey, files: Mapping[str, SourceFile]) -> list[str]:
    for name in found.streams["ema"][:3]:
        with suppress(FileError):
            values, about = open_sweep(files[name].path)
            if about.sensors:
                return [f"\n# The files name their sensors: {_remark(listing(about.sensors, 12))}"]
            live = replace(about, values=values[:1000]).live_channels()
            return [
                "\n[ema]",
                "# These channels are in use. Name them, and say which are on the head:",
                f"# sensors = {{ {', '.join(f'ch{channel} = {channel}' for channel in live)} }}",
                "# reference = []",
            ]
    return []
