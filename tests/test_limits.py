"""Input past a limit of docs/formats.md is refused before it costs memory, and none runs away."""

import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import soundfile
from fuzzing import samples, trials

import corpuskit
from corpuskit.errors import FileError, UsageError
from corpuskit.formats import rows
from corpuskit.formats.audio import read_audio
from corpuskit.formats.table import read_table
from corpuskit.ingest.layout import load_layout
from corpuskit.ingest.patterns import Patterns

MIB, GIB = 1 << 20, 1 << 30
SHEET = "xl/worksheets/sheet1.xml"


def notes(kind):
    def read(path):
        trials.READERS[kind](trials.SourceFile(path.name, str(path), 0, ""), {})

    return read


def refused(read, path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(FileError, match=f"{path.name}: .*{cause}") as caught:
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 40 * MIB
    finally:
        tracemalloc.stop()
    assert len(str(caught.value)) < 1000


@pytest.mark.parametrize(
    ("name", "read", "most"),
    [
        ("a.pos", corpuskit.read_ema, 8 * GIB),
        ("a.txt", corpuskit.read_ema, GIB),
        ("a.ema", corpuskit.read_ema, GIB),
        ("a.mat", corpuskit.read_ema, GIB),
        ("a.TextGrid", corpuskit.read_tiers, 256 * MIB),
        ("a.eaf", corpuskit.read_tiers, 256 * MIB),
        ("a.lablaut", corpuskit.read_tiers, 16 * MIB),
        ("a.csv", corpuskit.read_tiers, 512 * MIB),
        ("a.toml", load_layout, MIB),
        ("esd.txt", notes("esd"), 16 * MIB),
        ("iemocap.txt", notes("iemocap"), 16 * MIB),
        ("keti.csv", notes("keti"), 512 * MIB),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_one_byte_too_many(tmp_path, name, read, most):
    with (path := tmp_path / name).open("wb") as file:
        file.write(samples.matlab(1.0)[:128])
        file.truncate(most + 1)  # Which takes no room.
    refused(read, path, f"over the limit of {most // MIB:,} MiB")
    path.unlink()


def packed_mat(*claims, zeros=0):
    packed = [zlib.compress(struct.pack("<II", 14, claim) + bytes(zeros), 1) for claim in claims]
    return samples.matlab(1.0)[:128] + b"".join(struct.pack("<II", 15, len(p)) + p for p in packed)


def many_elements():
    data = bytearray(samples.matlab(samples.mview()))
    struct.pack_into("<I", data, 164, 2**30)
    return data


def uneven_sensors():
    signals = [np.ones((20_000, 2), "u1"), *[np.ones((1, 16), "u1")] * 40]
    fields = [(name, object) for name in ("NAME", "SRATE", "SIGNAL")]
    return samples.matlab(np.array([(f"s{i}", 100, s) for i, s in enumerate(signals)], fields))


def flac_of(frames):
    data = bytearray(samples.sound("FLAC"))
    data[21] |= frames >> 32
    data[22:26] = struct.pack(">I", frames & 0xFFFFFFFF)
    return data


def many_channels():
    soundfile.write(file := io.BytesIO(), np.zeros((4, 257)), 8000, format="WAV")
    return file.getvalue()


def workbook_with(old, new):
    members = samples.unzipped(samples.workbook())
    assert old in members[SHEET]
    return samples.zipped(members | {SHEET: members[SHEET].replace(old, new)})


def overstated_part():
    data = bytearray(samples.workbook())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 20, 2**31)
    return data


def zip_bomb():
    with zipfile.ZipFile(file := io.BytesIO(samples.workbook()), "a") as archive:
        archive.writestr("xl/more.xml", b" " * (65 * MIB), zipfile.ZIP_DEFLATED)
    return file.getvalue()


ENTITIES = '<!DOCTYPE a [<!ENTITY e0 "ha">{}]>'.format(
    "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
)
LAYOUT = '[files]\naudio = "{id}"\n'
SWOLLEN = {
    "one.mat": (lambda: packed_mat(2**31), "over the limit of 1,024 MiB"),
    "three.mat": (lambda: packed_mat(*[400 * MIB] * 3), "over the limit of 1,024 MiB"),
    "understated.mat": (lambda: packed_mat(100, zeros=48 * MIB), "cannot be unpacked"),
    "variables.mat": (lambda: packed_mat() + struct.pack("<II", 14, 0) * 10_001, "limit of 10,000"),
    "elements.mat": (many_elements, "parts, over the limit of 1,000,000"),
    "uneven.mat": (uneven_sensors, "lengths differ widely"),
    "jump.tsv": (lambda: samples.ndi().replace("\n0.06\t", "\n9000\t"), "jumps by 8999.95 s"),
    "apart.txt": (lambda: "Ch1_X" + "\tCh256_X" * 6 + "\n1\t1\t1\t1\t1\t1\t1" * 3000, "far apart"),
    "wide.txt": (lambda: "1\t" * 7 * 257, "257 channels are over the limit of 256"),
    "wide.ema": (lambda: samples.est("ascii").replace(b"els 4", b"els 4097"), "limit of 4,096"),
    "long.flac": (lambda: flac_of(2**35), "over the limit of 8,192 MiB"),
    "endless.flac": (lambda: flac_of(0), "gives no length"),
    "wide.wav": (many_channels, "257 channels are over the limit of 256"),
    "laughs.eaf": (lambda: f"{ENTITIES}<a>&e9;</a>", "DOCTYPE"),
    "late.eaf": (lambda: f"<!--{' ' * MIB}-->{ENTITIES}<a>&e9;</a>", "no element in its first"),
    "laughs16.eaf": (lambda: f"{ENTITIES}<a>&e9;</a>".encode("utf-16"), "DOCTYPE"),
    "laughs.xlsx": (lambda: workbook_with(b"<worksheet", f"{ENTITIES}<worksheet".encode()), "DOCT"),
    "long.xlsx": (overstated_part, "longer than the whole file"),
    "bomb.xlsx": (zip_bomb, "over the limit of 64 MiB"),
    "wide.csv": (lambda: "id" + "," * 65_536, "65,537 columns are over the limit"),
    "ragged.csv": (lambda: ",".join(f"c{n}" for n in range(5001)) + "\n1" * 10_000, "cells are"),
    "cell.csv": (lambda: "id\n" + "a" * 131_073, "over the limit of 131,072"),
    "line.csv": (lambda: "id\n" + "a," * 8_000_001, "a line is over the limit"),
    "key.toml": (lambda: "a." * 100_000 + "a = 1", "over the limit of 100 parts"),
    "repeats.toml": (lambda: LAYOUT + "[fields]\nid = '(a{9999}){9999}'", "repeats are over"),
    "code.toml": (lambda: LAYOUT + f"[lookup.id.a]\nb = '{'[' * 301}'", "over the limit of 300"),
    "field.toml": (lambda: LAYOUT + f"[fields]\nid = '{'a' * 20_000}'", "over the limit of 20,000"),
    "pattern.toml": (lambda: LAYOUT.replace("{id}", "{id}" * 251), "at most 1000 characters"),
}
READERS = {
    **dict.fromkeys(["mat", "tsv", "txt", "ema"], corpuskit.read_ema),
    **{"flac": read_audio, "wav": read_audio, "eaf": corpuskit.read_tiers},
    **{"xlsx": read_table, "csv": read_table, "toml": load_layout},
}


@pytest.mark.parametrize("name", SWOLLEN)
def test_a_small_file_that_would_swell(tmp_path, name):
    make, cause = SWOLLEN[name]
    contents = make()
    path = trials.write(
        tmp_path / name, contents.encode() if isinstance(contents, str) else contents
    )
    refused(READERS[path.suffix[1:]], path, cause)


def test_cells_are_counted_before_they_are_split(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MOST_CELLS", 1_000_000)
    path = trials.write(tmp_path / "a.csv", b"ab,cd,ef,gh\n" * 750_000)
    refused(read_table, path, "3,000,000 cells are over the limit of 1,000,000")


def test_a_length_that_a_header_only_claims_is_not_set_aside(tmp_path):
    path = trials.write(tmp_path / "a.flac", flac_of(2**31))
    refused(lambda path: trials._audio("wav", path), path, "cut short")
    data = bytearray(samples.sound("MP3"))
    struct.pack_into(">I", data, data.index(b"Xing") + 8, 2**21)
    assert len(read_audio(trials.write(tmp_path / "a.mp3", data))[0]) < 24 * len(data)


@pytest.mark.parametrize(
    "text",
    [
        LAYOUT + "[fields]\n" + r"id = '(\w|\w\w|\w\w\w)*\d{3}'",
        'id = "{a}"\n[files]\naudio = "{a}{b}{c}{d}{e}{f}{g}{h}{a}!{h}"',
    ],
)
def test_a_pattern_that_runs_away_is_stopped(tmp_path, text):
    patterns = Patterns(load_layout(trials.write(tmp_path / "a.toml", text.encode())), "source")
    with pytest.raises(UsageError, match=r"pattern '\{.*takes over 0\.5 s on 'aaa"):
        patterns.match("a" * 200 + "!b.wav")


def test_a_row_far_below_the_rest(tmp_path):
    path = trials.write(tmp_path / "a.xlsx", workbook_with(b'<row r="4"', b'<row r="99999999999"'))
    with pytest.raises(FileError, match="past row 1,048,576"):
        read_table(path)
