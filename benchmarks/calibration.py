"""How often the statistics of `corpuskit ratings` cry wolf, on SYNTHETIC data of known truth."""

import numpy as np
import pandas as pd
from corpuskit_annotation import analyse, permutation_test, read_ratings, stepwise
from panels import ratings

DESIGNS = [(60, 20, 20), (600, 20, 20), (600, 40, 5), (600, 40, 2)]
STUDIES = 200


def permutations_on_noise(studies: int = 2000) -> None:
    rng, rows = np.random.default_rng(0), []
    for seed in range(studies):
        factors = pd.DataFrame(rng.gamma(2, size=(20, 1)) + rng.gamma(2, size=(20, 9)))
        rates = pd.DataFrame(rng.beta(2, 12, (20, 1)) + rng.beta(2, 12, (20, 6)))
        test = permutation_test(factors, rates, permutations=399, seed=seed)
        chosen = any(len(stepwise(factors, rates[one]).params) > 1 for one in rates)
        rows.append((chosen, test["p_permutation"][0] <= 0.05, test["p_corrected"].min() <= 0.05))
    names = ["stepwise finds a model", "one outcome's p", "any corrected p"]
    print(f"Of {studies} studies of noise:\n{pd.DataFrame(rows, columns=names).mean()}\n")


def honest_panels() -> None:
    for items, raters, each in DESIGNS:
        rows = []
        for seed in range(STUDIES):
            found = analyse(read_ratings(ratings(items, raters, each, seed)))
            rates = found.outlier_rates
            shares = (np.average(rates[c], weights=rates["ratings"]) for c in ("rate", "expected"))
            rows.append((*shares, len(found.flags) > 0))
        table = pd.DataFrame(rows, columns=["outliers", "expected", "any flag"])
        gap = (table["outliers"] - table["expected"]).abs().max()
        print(
            f"{items} items, {each} of {raters} raters: {table.mean().round(3).to_dict()}", end=""
        )
        print(f", largest gap {gap:.3f}")


def alpha_intervals(studies: int = 1000) -> None:
    """Items and noise of equal variance, so that alpha is 0.5."""
    rng = np.random.default_rng(0)
    for items, each in ((20, 3), (50, 10), (500, 2)):
        covered = 0
        for _ in range(studies):
            values = pd.DataFrame(rng.normal(size=(items, 1)) + rng.normal(size=(items, each)))
            read = read_ratings(values, dimension="pleasure", scale=(-20, 20))
            row = analyse(read).reliability.iloc[0]
            covered += row["lower"] < 0.5 < row["upper"]
        print(f"{items} items x {each}: alpha's interval covers {covered / studies:.3f}")


if __name__ == "__main__":
    permutations_on_noise()
    honest_panels()
    alpha_intervals()
