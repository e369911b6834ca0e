"""A synthetic corpus in which each stream alone holds one of three numbers.

Their signs make eight classes, in the column ``signs``, and their sizes are the PAD ratings.
"""

import numpy as np
import pandas as pd
from synthetic import OFFSET, write_stem

import corpuskit
from corpuskit.demo.recording import make_sweep


def sweep_of(seed, numbers, syllables):
    """The level of a whistle in the audio and of one in the EGG, and a sway of the lower lip."""
    sweep, (audio, egg, ema) = make_sweep(seed, OFFSET, syllables=syllables), 1.1 + numbers
    sweep.mic += 0.02 * audio * np.sin(0.4 * np.arange(len(sweep.mic)))
    sweep.device[:, 1] += 0.06 * egg * np.sin(0.4 * np.arange(len(sweep.device)))
    sweep.ema[:, 1, 1] += 2 * ema * np.sin(np.arange(len(sweep.ema)) / 15)
    return sweep


def three_stream_corpus(folder, *, speakers=4, each=32, syllables=(3, 4)):
    rng, rows = np.random.default_rng(0), {}
    for seed in range(speakers * each):
        bits = seed >> np.arange(3) & 1
        numbers = (2 * bits - 1) * rng.uniform(0.2, 1, 3)
        id = f"S{chr(65 + seed // each)}FNE{seed % each:02}"
        write_stem(folder / "source", id, sweep_of(seed, numbers, rng.integers(*syllables)))
        rows[id] = ["".join("ab"[bit] for bit in bits), *(4 + 3 * numbers)]
    labels = pd.DataFrame.from_dict(
        rows, "index", columns=["signs", "pleasure", "arousal", "dominance"]
    )
    corpus = corpuskit.ingest_folder(folder / "source", out=folder / "synthetic").corpus
    return corpus.add_labels(labels.reset_index(names="id"))
