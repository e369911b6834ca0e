"""What is done with a damaged file: read it, or ingest it among good ones."""

from pathlib import Path

import numpy as np

import corpuskit
from corpuskit.errors import CorpuskitError, FileError
from corpuskit.formats.audio import read_audio
from corpuskit.formats.blocks import bytes_of
from corpuskit.formats.cells import typed
from corpuskit.formats.mview import read_sound
from corpuskit.formats.table import read_table
from corpuskit.ingest.corpora import READERS
from corpuskit.ingest.draft import draft_layout
from corpuskit.ingest.layout import load_layout
from corpuskit.ingest.patterns import Patterns
from corpuskit.ingest.take import SourceFile, Take
from corpuskit.ingest.walk import walk
from fuzzing.mutations import mutant
from fuzzing.samples import pos, samples, sound

BATCH = 12
"""Damaged files in one ingest."""

STREAMS = {
    **dict.fromkeys(["pos", "ag500", "text export", "est", "ndi", "stem mat"], ("ema",)),
    **dict.fromkeys(["wav", "other sound"], ("audio",)),
    **dict.fromkeys(["textgrid", "elan", "lablaut"], ("tiers",)),
    **dict.fromkeys(["iemocap", "esd", "keti"], ("notes",)),
    **dict.fromkeys(["table", "xlsx"], ("sheet",)),
    "egg": ("egg",),
    "span table": ("cuts",),
    "mview": ("audio", "ema", "tiers"),
    "layout": (),
}
IDS = ["Ses01F_impro01_M007", "Ses01F_impro01_F000", "0001_000020", "0001_000021", "5e2a", "a"]
NAMES = [
    *("lab/mic/S01_ang_03.wav", "ema/S01_ang_03.pos", "a/wav/0001.wav", "wav/03a01Fa.flac"),
    *("0001/Sad/0001_001051.wav", "AudioWAV/1001_DFA_ANG_XX.wav", "wavfiles/DPMNE01.wav"),
    "/".join(["mic", "S01_ang_" * 20, "mic", "S01_ang_" + "1_a" * 70 + ".wav"]),
]


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return path


def read(kind, path):
    """Through each reader that takes such a file. Returns how many of them refused it."""
    refusals = 0
    for stream in STREAMS[kind] or ["layout"]:
        try:
            _READ[stream](kind, path)
        except CorpuskitError as error:
            named = isinstance(error, FileError) and Path(error.path) == path and error.cause
            assert named or "pattern" in str(error), f"The error names no file: {error}"
            assert len(str(error).encode()) < 3000, f"The message is too long: {str(error)[:200]}"
            refusals += 1
    return refusals


def _ema(kind, path):
    ema = corpuskit.read_ema(path)
    assert np.isfinite(ema.time).all() and (np.diff(ema.time) > 0).all(), "Time stands still"


def _audio(kind, path):
    values, _ = read_sound(path, "audio") if kind == "mview" else read_audio(path)
    assert sum(part.nbytes for part in bytes_of(values)), "No samples"


def _tiers(kind, path):
    assert np.isfinite(corpuskit.read_tiers(path)[["start", "stop"]].to_numpy()).all()


def _sheet(kind, path):
    table = read_table(path, keys=["id"])
    for name in table.columns[-2:]:
        typed(table[name], path)


def _notes(kind, path):
    takes = {id.casefold(): Take(id, "", {}, {}) for id in IDS}
    READERS[kind](SourceFile(_notes_name(path), str(path), 0, ""), takes)
    values = [row.get("value", 0) for take in takes.values() for row in take.ratings]
    assert np.isfinite(values).all(), "A rating is not finite"


def _notes_name(path):
    folder = "transcriptions" if b"]:" in path.read_bytes() else "EmoEvaluation"
    return f"{folder}/{path.name}"


def _layout(kind, path):
    patterns = Patterns(load_layout(path), "source")
    for hit in (hit for name in NAMES for hit in patterns.match(name)):
        patterns.labels([hit])


_READ = {"ema": _ema, "audio": _audio, "tiers": _tiers, "cuts": _tiers, "sheet": _sheet}
_READ |= {"egg": _audio, "notes": _notes, "layout": _layout}


def ingest(kind, batch, folder):
    """A good take is stored whole beside damaged files, and each of those is used or listed.

    Only a damaged layout or metadata sheet may stop an ingest, since it describes every take.
    """
    suffix, streams = samples()[kind][0], STREAMS[kind]
    source, layout = folder / "source", folder / "layout.toml"
    if streams in ((), ("sheet",)):
        return _ingest_described(kind, mutant(kind, batch), source, layout)
    own = "damaged/*" if streams == ("notes",) else "damaged/{id}"
    patterns = {"audio": ["mic/{id}"]} | {stream: [own + suffix] for stream in streams}
    patterns["audio"] = sorted({"mic/{id}", *patterns["audio"]})
    text = f'reader = "{kind}"\n' * (streams == ("notes",)) + '[labels]\nspeaker = "{id}"\n'
    text += "[files]\n" + "".join(f"{stream} = {some}\n" for stream, some in patterns.items())
    if streams == ("notes",):
        text = text.replace("damaged/*", "damaged/*/*")
    write(layout, text.encode())
    names = [f"n{number}" for number in range(batch * BATCH, (batch + 1) * BATCH)]
    others = IDS if streams == ("notes",) else [] if "audio" in streams else names
    for seed, id in enumerate([*others, "good"]):
        write(source / f"mic/{id}.wav", sound(seed=seed + 2 * (id == "good")))
    for id in names:
        path = write(source / f"damaged/{id}{suffix}", mutant(kind, int(id[1:])))
        if streams == ("notes",):
            write(path.parent / _notes_name(path), path.read_bytes())
            path.unlink()
    done = corpuskit.ingest_folder(source, layout=layout, out=folder / "corpus", workers=1)
    corpus = done.corpus
    assert corpus["good"].audio.size == 1600 and "good" in corpus.usable("audio")
    told = " ".join([*corpus.utterances.index, *done.leftovers["source"]])
    lost = [id for id in (others or names) if id not in told]
    assert not lost or streams == ("cuts",), f"Neither stored nor listed: {lost}"
    _open(corpus)
    if draft := draft_layout("source", walk(source)[0]):  # Which looks into some of the files.
        load_layout(write(layout, draft.encode()))
    return done.leftovers["unreadable"].any()


def _ingest_described(kind, contents, source, layout):
    if kind == "layout":
        write(layout, contents)
        write(source / "people.csv", b"speaker,Geschlecht\nS01,f\n")
        for name in NAMES[:-1]:
            write(source / name, pos() if name.endswith(".pos") else sound())
    else:
        write(layout, b'[files]\naudio = "{id}"\n[sheet]\nfile = "*"')
        write(source / f"sheet{samples()[kind][0]}", contents)
        write(source / "a.wav", sound())
    try:
        done = corpuskit.ingest_folder(source, layout=layout, out=source.with_name("c"), workers=1)
    except CorpuskitError:
        return True
    _open(done.corpus)
    return False


def _open(corpus):
    """What was stored can be read back."""
    assert len(corpus.status) == len(corpus) and corpus.tiers["start"].notna().all()
    assert corpus.ratings is not None and corpus.name in repr(corpus)
    for utterance in corpus:
        for stream in utterance.streams:
            assert np.isfinite(getattr(utterance, stream).time).all()
