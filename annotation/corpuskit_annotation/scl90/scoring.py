"""SCL-90 factors and global indices, from answers on 0 to 4."""

from __future__ import annotations

import numpy as np
import pandas as pd

from corpuskit_annotation.statistics.panel import Floats, ratio

ITEMS = 90
FACTORS = {
    "somatization": (1, 4, 12, 27, 40, 42, 48, 49, 52, 53, 56, 58),
    "obsessive_compulsive": (3, 9, 10, 28, 38, 45, 46, 51, 55, 65),
    "interpersonal_sensitivity": (6, 21, 34, 36, 37, 41, 61, 69, 73),
    "depression": (5, 14, 15, 20, 22, 26, 29, 30, 31, 32, 54, 71, 79),
    "anxiety": (2, 17, 23, 33, 39, 57, 72, 78, 80, 86),
    "hostility": (11, 24, 63, 67, 74, 81),
    "phobic_anxiety": (13, 25, 47, 50, 70, 75, 82),
    "paranoid_ideation": (8, 18, 43, 68, 76, 83),
    "psychoticism": (7, 16, 35, 62, 77, 84, 85, 87, 88, 90),
}

_LEAST_ANSWERED = 0.6


def scored(answers: Floats) -> pd.DataFrame:
    """A row for each row of 90 answers. A score is missing if over 40% of its items are."""
    scores = {name: _mean(answers[:, np.array(items) - 1]) for name, items in FACTORS.items()}
    gsi = _mean(answers)
    positive = np.where(np.isnan(gsi), np.nan, (answers > 0).sum(axis=1))
    indices = {"gsi": gsi, "pst": positive, "psdi": ratio(np.nansum(answers, axis=1), positive)}
    return pd.DataFrame(scores | indices)


def _mean(answers: Floats) -> Floats:
    given = (~np.isnan(answers)).sum(axis=1)
    enough = given >= _LEAST_ANSWERED * answers.shape[1]
    return np.asarray(ratio(np.nansum(answers, axis=1), given * enough))
