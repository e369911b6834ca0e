"""Small, valid, synthetic files of every format that is read."""

import io
import re
import zipfile
from functools import cache

import numpy as np
import openpyxl
import scipy.io
import soundfile

from corpuskit.formats.textgrid import textgrid_text
from corpuskit.ingest.layout import built_in

COLUMNS = ("X", "Y", "Z", "phi", "theta", "RMS", "Extra")

ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0">
<HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="a.wav" TIME_ORIGIN="10"/>
</HEADER>
<TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="20"/>
<TIME_SLOT TIME_SLOT_ID="ts2"/>
<TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="180"/>
</TIME_ORDER>
<TIER TIER_ID="t1" LINGUISTIC_TYPE_REF="timed">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>schön</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3">
<ANNOTATION_VALUE>da</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
</TIER>
<TIER TIER_ID="t2" PARENT_REF="t1" LINGUISTIC_TYPE_REF="parts">
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a2">
<ANNOTATION_VALUE>d</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a4" ANNOTATION_REF="a2" PREVIOUS_ANNOTATION="a3">
<ANNOTATION_VALUE>a</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
</TIER>
</ANNOTATION_DOCUMENT>
"""
LAYOUT = """name = "lab"
id = "{speaker}_{emotion}_{text}"
required = ["audio"]
[files]
audio = "mic/{id}"
ema = ["ema/{id}.pos", "*{id}.txt"]
ignore = ["old/*"]
[fields]
emotion = { ang = "anger", neu = "neutral" }
speaker = 'S\\d{2}'
text = '\\d+'
[labels]
sitting = "{speaker}_{top}"
[lookup.text]
material = { word = "1-3, 7", sentence = "1*" }
[sheet]
file = "people"
by = "speaker"
encoding = "utf-8"
columns = { sex = "Geschlecht" }
[ema]
rate = 250
sensors = { nose = 1, tongue_tip = 2 }
reference = ["nose"]
[checks]
erms_mm = 12.5
"""
EVALUATION = """% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]

[1.25 - 3.50]\tSes01F_impro01_M007\tfru\t[2.5000, 3.0000, 3.5000]
C-E1:\tFrustration; Anger;\t()
C-M1:\tNeutral state;\t()
A-E3:\tval 2; act 3; dom  3;\t()

[4.00 - 5.00]\tSes01F_impro01_F000\texc\t[4.0000, 4.0000, 3.0000]
A-E4:\tval 3; act ; dom  4;\t(tired)
"""
SPOKEN = "Ses01F_impro01_M007 [001.2500-003.5000]: Who told you?\nM: Hm.\n"
ESD = "0001_000020\t打远一看，很美。\t中立\n0001_000021 I am sad Neutral\n"
KETI = "wav_id,발화문,상황,1번 감정,1번 감정세기,나이,성별\n"
KETI += '5e2a,"어, 청소 네가 대신 해 줘!",anger,Angry,1,27,male\n5e2b,슬퍼,sad,Fear,2,46,female\n'
LABLAUT = "signal a\nnfields 1\n#\n    0.020   -1 d\n    0.075   -1 a\t+nas\n    0.180   -1 .\n"
TABLE = [
    ["Session of March"],
    ["id", "speaker", "emotion", "score"],
    ["a", "S01", "愤怒", 1.5],
    ["b", "S02", "neutral", 12],
]


def frames(channels, count=50):
    """A fifth of a second of sensors that sway."""
    sway = np.sin(np.arange(count) / 9)[:, None, None]
    return (np.arange(1, 7 * channels + 1).reshape(channels, 7) % 17 + 1 + sway).astype("<f4")


def separated(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def pos():
    header = "AG50xDATA_V003\n00000128\nNumberOfChannels=2\nSamplingFrequencyHz=250\nnormpos.a=1\n"
    return header.encode().ljust(128, b"\0") + frames(2).tobytes()


def text_export(header):
    rows = [[f"Ch{channel}_{name}" for channel in (1, 2) for name in COLUMNS]] * header
    return separated(rows + [[f"{v:.2f}" for v in one.flat] for one in frames(2, 8)], "\t")


def est(kind):
    header = f"EST_File Track\nDataType {kind}\nByteOrder 01\nNumFrames 8\nNumChannels 4\n"
    header += "BreaksPresent true\nChannel_0 ul_x\nChannel_1 ul_y\nChannel_2 tt_x\nChannel_3 tt_y\n"
    rows = np.c_[np.arange(8) / 500, np.ones(8), frames(1, 8)[:, 0, :4]].round(3)
    body = separated(rows, " ").encode() if kind == "ascii" else rows.astype("<f4").tobytes()
    return f"{header}EST_Header_End\n".encode() + body


def ndi():
    names = ["Id", "Status", "X", "Y", "Z", "Q0", "Qx", "Qy", "Qz"]
    header = [f"Sensor {n} {name}" if name in names[:2] else name for n in (1, 3) for name in names]
    sensors = [0, 55, 4.5, -6.25, 70, 1, 0, 0, 0, 2, 119, *[""] * 7]
    rows = [[n / 100, n, 0, *sensors] for n in (1, 2, 3, 5, 6)]
    return separated([["AudioTime[s]", "MeasId", "WavId", *header], *rows], "\t")


def matlab(value, *, packed=False):
    scipy.io.savemat(file := io.BytesIO(), {"a": value}, do_compression=packed)
    return b"MATLAB 5.0 MAT-file".ljust(116) + file.getvalue()[116:]  # Without the date.


def mview():
    words = np.array([("da", [0.02, 0.04])], [("LABEL", object), ("OFFS", object)])
    fields = [(name, object) for name in ("NAME", "SRATE", "SIGNAL", "SENTENCE", "WORDS")]
    rows = [("AUDIO", 8000.0, noise(400).astype("f4")[:, None], "Da.", words)]
    rows += [(name, 100.0, frames(1, 5)[:, 0, :6], "", np.zeros((0, 0))) for name in ("TT", "UL")]
    return np.array(rows, fields)


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, count)


def sound(format="WAV", subtype=None, seed=0, channels=1):
    values = noise(1600 * channels, seed).reshape(channels, -1).T
    soundfile.write(file := io.BytesIO(), values, 8000, subtype, format=format)
    return re.sub(rb"(?s)(PEAK.{8}).{4}", rb"\1date", file.getvalue(), count=1)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workbook():
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    book.active["D4"].number_format = "000"
    book.save(file := io.BytesIO())
    members = unzipped(file.getvalue())
    # The first has the date in it, and the other is long and never read.
    members["docProps/core.xml"] = members["xl/theme/theme1.xml"] = b"<empty/>"
    return zipped(members)


@cache
def samples():
    """By kind: the files' extension, and a few contents."""
    spans = {"phone": [(0.02, 0.08, "d"), (0.08, 0.18, 'ä"')], "tone": [(0.1, 0.1, "H*")]}
    grid = textgrid_text(spans, 0.2)
    short = [line.rpartition("= ")[2] for line in grid.splitlines() if not line.endswith(":")]
    stem = frames(7, 5)[..., :6].reshape(5, 42)
    table = [["start", "end (ms)", "label"], ["0:00.02", 80, "d"], [0.08, 180, "ä"]]
    others = ("AIFF", "W64", "RF64", "CAF", "NIST", "AU", "MP3")
    kinds = {
        "pos": (".pos", [pos()]),
        "ag500": (".pos", [frames(12, 6).tobytes()]),
        "text export": (".txt", [text_export(True), text_export(False)]),
        "est": (".ema", [est("binary"), est("ascii")]),
        "ndi": (".tsv", [ndi()]),
        "stem mat": (".mat", [matlab(stem), matlab(stem, packed=True)]),
        "mview": (".mat", [matlab(mview()), matlab(mview(), packed=True)]),
        "wav": (".wav", [sound(), sound("WAVEX", "PCM_24"), sound("WAV", "IMA_ADPCM")]),
        "egg": (".egg", [sound(channels=2), sound("WAV", "FLOAT", channels=2), sound(seed=1)]),
        "other sound": (".flac", [sound("FLAC")] * 4 + [sound(format) for format in others]),
        "textgrid": (".TextGrid", [grid, "\n".join(short)]),
        "elan": (".eaf", [ELAN]),
        "lablaut": (".lablaut", [LABLAUT]),
        "span table": (".csv", [separated(table, ","), "0.02\t0.08\td\n0.1\t0.1\tH\n"]),
        "table": (".csv", [separated(TABLE, ";"), ",ann,,bo,\nid,P,A,P,A\na,1,2,1,4\n"]),
        "xlsx": (".xlsx", [workbook()]),
        "iemocap": (".txt", [EVALUATION, EVALUATION, SPOKEN]),
        "esd": (".txt", [ESD]),
        "keti": (".csv", [KETI]),
        "layout": (".toml", [LAYOUT] * 6 + [path.read_bytes() for path in built_in().values()]),
    }
    return {
        kind: (suffix, [one.encode() if isinstance(one, str) else one for one in contents])
        for kind, (suffix, contents) in kinds.items()
    }
