"""The speed of `corpuskit ratings`, on SYNTHETIC ratings. Usage: ratings.py WORK [PART...]"""

import sys
import time
from functools import partial
from pathlib import Path

import corpuskit_annotation as annotation
import numpy as np
import pandas as pd
import panels
from timing import cost, figure, median_seconds, ratio, run, shown
from usual_ratings import stepwise_p

COMMAND = (sys.executable, "-m", "corpuskit", "ratings")


def saved(table: pd.DataFrame, path: Path) -> Path:
    if not path.exists():
        (table.to_excel if path.suffix == ".xlsx" else table.to_csv)(path, index=False)
    return path


def in_python(ratings: Path, scl90: Path, out: Path) -> None:
    read = annotation.read_ratings(ratings)
    scores = annotation.read_scl90(scl90, read.raters)
    annotation.write_report(annotation.analyse(read, scl90=scores), out)


def report(work: Path) -> None:
    usual = (sys.executable, Path(__file__).with_name("usual_ratings.py"))
    for items, suffix in ((60, ".csv"), (2415, ".csv"), (2415, ".xlsx")):
        ratings = saved(panels.ratings(items, 20, 20), work / f"ratings-{items}{suffix}")
        scl90 = saved(panels.questionnaire(20), work / f"scl90{suffix}")
        contenders = {
            "usual script": partial(run, *usual, ratings, scl90, work / "usual"),
            "command": partial(run, *COMMAND, ratings, "--scl90", scl90, "--out", work / "pad"),
            "Python, once imported": partial(in_python, ratings, scl90, work / "pad"),
        }
        times = {name: median_seconds(one, 3) for name, one in contenders.items()}
        what = f"corpuskit ratings, {items:,} items, {suffix[1:]}"
        ratio(what, "the usual script", times["usual script"], times["command"])
        figure(f"{what}: in Python, once imported", shown(times["Python, once imported"]))


def permutations(work: Path, count: int = 2000) -> None:
    rng = np.random.default_rng(0)
    x, y = pd.DataFrame(rng.gamma(2, size=(20, 9))), pd.DataFrame(rng.beta(2, 12, (20, 6)))
    ours = median_seconds(partial(annotation.permutation_test, x, y, permutations=count))
    start = time.perf_counter()
    orders = [np.arange(20), *(rng.permutation(20) for _ in range(count))]
    p = np.array([[stepwise_p(x, y[one].iloc[order]) for one in y] for order in orders])
    theirs = time.perf_counter() - start
    ratio(f"{count:,} permutations", "a loop over statsmodels", theirs, ours)
    found = annotation.permutation_test(x, y, permutations=count)["p_corrected"].min()
    print(f"  least corrected p: {found:.3f} and {(p.min(axis=1) <= p[0].min()).mean():.3f}")


def million(work: Path) -> None:
    table = panels.ratings(200_000, 5000, 5)
    scl90 = saved(panels.questionnaire(5000), work / "scl90-5000.csv")
    for suffix in (".csv", ".xlsx"):
        ratings = saved(table, work / f"million{suffix}")
        spent = cost(*COMMAND, ratings, "--scl90", scl90, "--out", work / "million")
        figure(f"corpuskit ratings, a million, {suffix[1:]}", str(spent))


if __name__ == "__main__":
    (work := Path(sys.argv[1], "ratings")).mkdir(parents=True, exist_ok=True)
    for part in (report, permutations, million):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(work)
