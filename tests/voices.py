"""Synthetic vowels with known formants, and small corpora of them."""

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import lfilter

import corpuskit

RATE = 16_000
# Round values for a man's vowels, then the higher resonances of a tube 17.5 cm long.
VOWELS = {
    "i": (300, 2250, 3000),
    "e": (480, 1900, 2600),
    "a": (750, 1200, 2500),
    "o": (520, 900, 2450),
    "u": (350, 850, 2300),
}
HIGHER = (3500, 4500, 5500, 6500, 7500)
BANDWIDTHS = (60, 90, 120, 150, 200, 250, 300, 350)


def filtered(source, formants, rate=RATE, scale=1.0):
    """Through a glottal slope and a cascade of resonators."""
    sound = lfilter([1], [1, -0.97], source - source.mean())
    for hertz, width in zip(scale * np.array([*formants, *HIGHER]), BANDWIDTHS, strict=True):
        if hertz < rate / 2:
            radius = np.exp(-np.pi * width / rate)
            poles = [1, -2 * radius * np.cos(2 * np.pi * hertz / rate), radius**2]
            sound = lfilter([sum(poles)], poles, sound)
    return 0.5 * sound / np.abs(sound).max()


def vowel(formants, f0=120, seconds=0.3, rate=RATE, scale=1.0, glide=0.0):
    """``glide`` is the share by which f0 falls."""
    phase = np.cumsum(f0 * np.linspace(1 + glide / 2, 1 - glide / 2, round(seconds * rate))) / rate
    harmonics = np.arange(1, rate / 2 / (f0 * (1 + glide / 2)))
    return filtered(np.cos(2 * np.pi * np.outer(phase, harmonics)).sum(1), formants, rate, scale)


def write_corpus(folder, rows, *, labelled=True, name=None):
    """A row has an id and any labels; and may set f0, f1 (a factor), scale, gain and vowels."""
    folder.mkdir(parents=True)
    sheet, tiers = [], {}
    for number, row in enumerate(rows):
        row = {"f0": 110, "f1": 1, "scale": 1, "vowels": "iau", **row}
        gain = row.pop("gain", 0.4 + 0.17 * (number % 7))
        f0, f1, scale, names = (row.pop(key) for key in ("f0", "f1", "scale", "vowels"))
        parts = [
            np.pad(vowel((f1 * one[0], *one[1:]), f0, 0.2, scale=scale, glide=0.1), 800)
            for one in map(VOWELS.get, names)
        ]
        sound = np.concatenate(parts)
        sound += np.random.default_rng(number).normal(0, 2e-5, len(sound))
        soundfile.write(folder / f"{row['id']}.wav", gain * sound, RATE, "FLOAT")
        starts = 0.3 * np.arange(len(names)) + 0.05
        tiers[row["id"]] = [(at, at + 0.2, one) for at, one in zip(starts, names, strict=True)]
        sheet.append(row)
    pd.DataFrame(sheet).to_csv(folder / "sheet.csv", index=False)
    corpus = corpuskit.ingest_folder(folder, layout="plain", name=name, workers=1).corpus
    return with_tiers(corpus, tiers) if labelled else corpus


def with_tiers(corpus, spans, tier="phones"):
    files = {}
    for id, rows in spans.items():
        files[id] = corpus.path.parent / f"{corpus.name}-{id}.csv"
        pd.DataFrame(rows, columns=["start", "end", "label"]).assign(tier=tier).to_csv(
            files[id], index=False
        )
    return corpus.add_tiers(files)
