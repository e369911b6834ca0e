"""SYNTHETIC ratings and questionnaires of any size, around the STEM-E2VA paper's Table 8."""

import numpy as np
import pandas as pd

CENTRES = {
    "happy": (5.71, 5.77, 5.68),
    "pleasure": (5.26, 5.42, 5.33),
    "anger": (2.04, 6.06, 5.99),
    "indifference": (2.81, 3.95, 4.14),
    "grief": (1.59, 2.92, 1.65),
    "sadness": (2.38, 2.24, 2.45),
}


def ratings(items: int, raters: int, each: int, seed: int = 0) -> pd.DataFrame:
    """Honest raters, who differ in bias, in noise and, in a sparse design, in how much they did."""
    rng = np.random.default_rng(seed)
    if each == raters:
        rater = np.tile(np.arange(raters), items)
    else:
        work = rng.lognormal(0, 1, raters)
        draws = rng.choice(raters, (items, 4 * each), p=work / work.sum())
        rater = np.concatenate([pd.unique(np.r_[row, :each])[:each] for row in draws])
    item = np.repeat(np.arange(items), each)
    emotion = np.arange(items) % len(CENTRES)
    true = np.array(list(CENTRES.values()))[emotion] + rng.normal(0, 0.4, (items, 3))
    bias, noise = rng.normal(0, 0.3, (raters, 3)), rng.uniform(0.7, 1.1, (raters, 1))
    heard = true[item] + bias[rater] + noise[rater] * rng.normal(size=(len(item), 3))
    table = pd.DataFrame(heard.round().clip(1, 7).astype(int), columns=["P", "A", "D"])
    table.insert(0, "emotion", np.array(list(CENTRES))[emotion[item]])
    table.insert(0, "rater", np.array([f"r{n:02}" for n in range(raters)])[rater])
    table.insert(0, "item", np.array([f"u{n:06}" for n in range(items)])[item])
    return table


def questionnaire(raters: int, seed: int = 0) -> pd.DataFrame:
    """Answers on 0 to 4 that have nothing to do with the ratings."""
    rng = np.random.default_rng(seed)
    answers = rng.binomial(4, rng.beta(3, 12, (raters, 1)), (raters, 90))
    table = pd.DataFrame(answers, columns=[f"Q{n + 1}" for n in range(90)])
    table.insert(0, "rater", [f"r{n:02}" for n in range(raters)])
    return table
