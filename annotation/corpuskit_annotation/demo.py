"""The demo's SYNTHETIC ratings and questionnaires, with a bad rater and an effect planted."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from corpuskit import Corpus
from corpuskit.formats.table import csv_bytes
from corpuskit_annotation.analysis.run import analyse
from corpuskit_annotation.analysis.storing import store
from corpuskit_annotation.reading.headings import PAD
from corpuskit_annotation.reading.ratings import read_ratings
from corpuskit_annotation.report.conclusions import conclusions
from corpuskit_annotation.report.folder import write_report
from corpuskit_annotation.scl90.read import read_scl90
from corpuskit_annotation.scl90.scoring import FACTORS, ITEMS

BAD_RATER = "r07"
"""Answers at random, and fast."""
PLANTED_FACTOR = "somatization"
"""The higher it is, the more often a rater misjudges the pleasure of happy speech."""

_RATERS = 30
_CENTRES = {
    "neutral": (4.0, 3.8, 4.0),
    "happy": (5.3, 5.6, 5.4),
    "anger": (2.1, 5.9, 5.8),
    "sadness": (2.4, 2.3, 2.4),
}


def invented(corpus: Corpus, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Ratings of the demo's utterances, and each rater's answers to the 90 items."""
    rng = np.random.default_rng(seed)
    emotions, raters = corpus.utterances["emotion"], [f"r{n + 1:02}" for n in range(_RATERS)]
    levels = rng.gamma(4, 0.15, (_RATERS, ITEMS))
    for items in FACTORS.values():
        levels[:, np.array(items) - 1] = rng.gamma(3, 0.25, (_RATERS, 1))
    planted = rng.permutation(np.linspace(0, 2.5, _RATERS))
    levels[:, np.array(FACTORS[PLANTED_FACTOR]) - 1] = planted[:, None]
    answers = rng.binomial(4, np.minimum(levels / 4, 1))
    questionnaire = pd.DataFrame(answers, raters, [f"Q{n + 1}" for n in range(ITEMS)])

    shape = (len(emotions), _RATERS)
    true = np.array([_CENTRES[name] for name in emotions]) + rng.normal(0, 0.3, (shape[0], 3))
    heard = true[:, None] + rng.normal(0, 0.15, (_RATERS, 3)) + rng.normal(0, 0.45, (*shape, 3))
    happy = (emotions == "happy").to_numpy()
    missed = rng.permuted(np.tile(np.arange(happy.sum())[:, None], _RATERS), axis=0)
    slips = rng.choice([-2.2, 2.2], missed.shape) * (missed < planted / 2.5 * 0.9 * happy.sum())
    heard[happy, :, 0] += slips
    times = rng.lognormal(1.5, 0.3, shape)
    bad = raters.index(BAD_RATER)
    heard[:, bad], times[:, bad] = rng.integers(1, 8, (shape[0], 3)), times[:, bad] / 7
    # Listeners find unclear the one take whose microphone was overdriven.
    clear = np.where(corpus.status["audio"] == "usable", 4.2, 1.6) + rng.normal(0, 0.3, shape[0])
    table = pd.MultiIndex.from_product([emotions.index, raters], names=["utterance", "rater"])
    table = table.to_frame(index=False)
    table["emotion"] = table["utterance"].map(emotions)
    table[list(PAD)] = heard.round().clip(1, 7).reshape(-1, 3).astype(int)
    for name, mean in (("clarity", clear), ("expressiveness", rng.uniform(3, 4.8, shape[0]))):
        table[name] = rng.normal(mean[:, None], 0.5, shape).round().clip(1, 5).ravel().astype(int)
    table["response_time"] = times.ravel().round(2)
    return table, questionnaire.rename_axis("rater").reset_index()


def add_to_demo(corpus: Corpus, folder: Path) -> str:
    """Write the two files and their report, store the labels, and say what was found."""
    files = [folder / "synthetic-ratings.csv", folder / "synthetic-scl90.csv"]
    for path, table in zip(files, invented(corpus), strict=True):
        path.write_bytes(csv_bytes(table))
    ratings = read_ratings(files[0], corpus=corpus)
    analysis = analyse(ratings, scl90=read_scl90(files[1], ratings.raters))
    page = write_report(analysis, folder / "synthetic-pad")
    store(analysis, reapply=True)
    return "\n".join(
        [
            "Wrote SYNTHETIC ratings and questionnaires, with a bad rater and an effect planted.",
            *(f"  {one.headline}" for one in conclusions(analysis)),
            f"They are in {files[0]}, and their report is {page}.",
        ]
    )
