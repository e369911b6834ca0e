"""Synthetic ratings for the tests."""

import numpy as np
import pandas as pd
from corpuskit_annotation import Settings, analyse, read_ratings

PAD = ["pleasure", "arousal", "dominance"]
CENTRES = {"happy": (5.6, 5.5, 5.4), "anger": (2.2, 5.9, 5.8), "sadness": (2.4, 2.3, 2.5)}


def panel(items=60, raters=12, each=None, seed=0):
    """Honest raters. With ``each``, an item gets only that many of them."""
    rng = np.random.default_rng(seed)
    bias, rows = rng.normal(0, 0.2, (raters, 3)), []
    for item in range(items):
        emotion = list(CENTRES)[item % 3]
        true = rng.normal(CENTRES[emotion], 0.5)
        for rater in sorted(rng.choice(raters, each or raters, replace=False)):
            heard = rng.normal(true + bias[rater], 0.8).round().clip(1, 7).astype(int)
            rows.append((f"{item:03}", f"r{rater + 1}", emotion, *heard))
    return pd.DataFrame(rows, columns=["item", "rater", "emotion", *PAD])


def long(matrix, dimension="pleasure"):
    """From a column for each rater."""
    table = pd.DataFrame(matrix).rename_axis("item").reset_index()
    return table.melt("item", var_name="rater", value_name=dimension).dropna()


def analysed(table, scale=(1, 7), **settings):
    return analyse(read_ratings(table, scale=scale), settings=Settings(**settings))


def statistics(analysis, dimension="pleasure"):
    return analysis.reliability.query("dimension == @dimension").set_index("statistic")


def answers(raters=12, seed=0):
    """SCL-90 answers on 0 to 4, by rater."""
    values = np.random.default_rng(seed).binomial(4, 0.3, (raters, 90))
    names = pd.Index([f"r{n + 1}" for n in range(raters)], name="rater")
    return pd.DataFrame(values, names, [f"Q{n + 1}" for n in range(90)])
