"""Search a folder's bytes and tables for what should be gone, without corpuskit's help."""

import numpy as np
import pandas as pd
import soundfile

PIECE = 32


def pieces(path, start=0.0, stop=None, every=499):
    """Short runs of a sound file's samples, as the store holds them."""
    samples, rate = soundfile.read(path, dtype="int16")
    part = samples[round(start * rate) : stop and round(stop * rate)]
    return runs(part, every)


def runs(values, every=499):
    found = (np.ascontiguousarray(values[i : i + PIECE]) for i in range(0, len(values), every))
    return [one.tobytes() for one in found if len(one) == PIECE and len(np.unique(one)) > 8]


def everything(*folders):
    """Every file's name and bytes, and the cells of Parquet files, which are compressed."""
    parts = []
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        parts.append(path.name.encode())
        if path.is_file():
            parts.append(path.read_bytes())
        if path.suffix == ".parquet":
            parts.append(pd.read_parquet(path).to_csv().encode())
    return b"\n".join(parts)


def held(needles, *folders):
    """The share of the needles that are somewhere in the folders."""
    haystack = everything(*folders)
    needles = [one.encode() if isinstance(one, str) else one for one in needles]
    return sum(one in haystack for one in needles) / len(needles)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def seen(corpus):
    """All that a user can get from a corpus, in a form that compares."""
    tables = ("utterances", "status", "findings", "overrides", "rating_history", "tiers")
    state = {name: getattr(corpus, name).to_csv(index=name in tables[:2]) for name in tables}
    state |= {name: split.table.to_csv(index=False) for name, split in corpus.splits.items()}
    for utt in corpus:
        for stream in {"audio", "egg"} & set(utt.streams):
            sound = getattr(utt, stream)
            state[utt.id, stream] = sound.values.tobytes(), float(sound.time[0])
        if "ema" in utt.streams:
            state[utt.id, "ema"] = utt.ema.position.values.tobytes()
    return state
