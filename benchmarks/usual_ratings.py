"""The analysis as a lab would script it: pandas, pingouin, krippendorff, statsmodels, seaborn.

Usage: usual_ratings.py RATINGS SCL90 OUT. It has no permutation test, checks no rater, and takes
only a clean, complete, long table.
"""

import sys
from pathlib import Path

import pandas as pd
import statsmodels.api as sm

PAD = ["P", "A", "D"]


def stepwise_p(x: pd.DataFrame, y: pd.Series, enter: float = 0.05, remove: float = 0.1) -> float:
    """The final model's p. Plain arrays, which statsmodels fits faster than DataFrames."""
    design, outcome, inside = sm.add_constant(x.to_numpy()), y.to_numpy(), []
    while True:
        fit = sm.OLS(outcome, design[:, [0, *inside]]).fit()
        if inside and fit.pvalues[1:].max() > remove:
            del inside[fit.pvalues[1:].argmax()]
            continue
        p = {
            one: sm.OLS(outcome, design[:, [0, *inside, one]]).fit().pvalues[-1]
            for one in range(1, design.shape[1])
            if one not in inside
        }
        if not p or min(p.values()) >= enter:
            return fit.f_pvalue if inside else 1.0
        inside.append(min(p, key=p.get))


def main(ratings: Path, scl90: Path, out: Path) -> None:
    import krippendorff
    import matplotlib.pyplot as plt
    import pingouin
    import seaborn
    from corpuskit_annotation.scl90.scoring import FACTORS

    def read(path: Path) -> pd.DataFrame:
        return pd.read_excel(path) if path.suffix == ".xlsx" else pd.read_csv(path)

    out.mkdir(exist_ok=True)
    table, answers = read(ratings), read(scl90).set_index("rater")
    means = table.groupby(["emotion", "item"])[PAD].mean()
    q1, q3 = (means.groupby("emotion").quantile(q).loc[table["emotion"]] for q in (0.25, 0.75))
    clipped = table[PAD].clip((2.5 * q1 - 1.5 * q3).to_numpy(), (2.5 * q3 - 1.5 * q1).to_numpy())
    rates = (clipped != table[PAD]).groupby([table["rater"], table["emotion"]]).mean()
    labels = means.join(clipped.groupby(table["item"]).mean(), rsuffix="_clipped")
    labels.to_csv(out / "labels.csv")
    rates.to_csv(out / "outlier_rates.csv")
    for name in PAD:
        icc = pingouin.intraclass_corr(table, "item", "rater", name)
        wide = table.pivot(index="rater", columns="item", values=name)
        for level in ("interval", "ordinal"):
            icc[level] = krippendorff.alpha(wide, level_of_measurement=level)
        icc.to_csv(out / f"reliability_{name}.csv")
    factors = pd.DataFrame(
        {name: answers[[f"Q{n}" for n in items]].mean(axis=1) for name, items in FACTORS.items()}
    )
    high = rates.index.get_level_values("emotion").isin(["happy", "pleasure"])
    groups = rates.groupby(["rater", high]).mean().unstack().loc[factors.index]
    pd.Series({name: stepwise_p(factors, y) for name, y in groups.items()}).to_csv(out / "p.csv")

    table.groupby("emotion")[PAD].std().plot.bar().figure.savefig(out / "deviations.svg")
    space = plt.figure().add_subplot(projection="3d")
    for _, rows in means.groupby("emotion"):
        space.scatter(*rows.to_numpy().T, s=4, rasterized=True)
    space.figure.savefig(out / "pad_space.svg")
    seaborn.stripplot(groups.to_numpy(), ax=plt.figure().gca()).figure.savefig(out / "rates.svg")
    figure, axes = plt.subplots(1, 3, sharey=True)
    for ax, name in zip(axes, PAD, strict=True):
        seaborn.violinplot(means.reset_index(), x=name, y="emotion", ax=ax)
        seaborn.stripplot(means.reset_index(), x=name, y="emotion", ax=ax, s=2, rasterized=True)
    figure.savefig(out / "rainclouds.svg")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
