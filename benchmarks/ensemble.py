"""EF-KEN's fit beside the same ensemble in scikit-learn alone, on one fold of a corpus.

    python benchmarks/ensemble.py CORPUS

Both search the same grids on the same validation speakers, use every core, and refit. Each
starts its own worker processes.
"""

import sys
import time
import warnings
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.ef_ken.recipe import EfKen
from corpuskit_recipes.runs.protocol import protocol_of
from joblib.externals.loky import get_reusable_executor
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.class_weight import compute_sample_weight
from timing import ratio

import corpuskit


def usual(features: np.ndarray, job: Job, config: object, test: np.ndarray) -> np.ndarray:
    rows, count = np.r_[job.train, job.validation], len(job.train)
    scaler, labels = MinMaxScaler(clip=True).fit(features[rows]), job.labels[rows]
    scaled, weights = scaler.transform(features[rows]), compute_sample_weight("balanced", labels)
    members = {
        "logistic": LogisticRegression(max_iter=500),
        "forest": RandomForestClassifier(random_state=0),
        "boosting": GradientBoostingClassifier(random_state=0),
        "perceptron": MLPClassifier(random_state=0),
    }
    for name, member in members.items():
        search = GridSearchCV(
            member,
            dict(getattr(config, name)),
            scoring="neg_log_loss",
            cv=[(np.arange(count), np.arange(count, len(rows)))],
            refit=False,
            n_jobs=-1,
        )
        member.set_params(**search.fit(scaled, labels, sample_weight=weights).best_params_)
    vote = VotingClassifier(list(members.items()), voting="soft", n_jobs=-1)
    return vote.fit(scaled, labels, sample_weight=weights).predict(scaler.transform(features[test]))


def main(name: str) -> None:
    config = recipes.config_of("ef-ken", {"folds": 1})
    protocol = protocol_of([corpuskit.load(name)], [], ["audio"], config, None)
    recipe, (fold,) = EfKen(config, protocol.classes, Hardware.of("cpu")), protocol.folds
    features, table = recipe.inputs(protocol.examples), protocol.examples.table
    job = Job("fold", table, protocol.labels, fold.train, fold.validation, 0, recipe.hardware, None)

    def ours() -> np.ndarray:
        model = recipe.fit(features, job)
        return recipe.predict(model, features, fold.test).probabilities.argmax(1)

    times, scores = [], []
    for work in (ours, lambda: usual(features, job, config, fold.test)):
        start = time.perf_counter()
        scores.append(balanced_accuracy_score(protocol.labels[fold.test], work()))
        times.append(time.perf_counter() - start)
        get_reusable_executor(reuse=True).shutdown(wait=True)
    ratio(
        f"EF-KEN's fit, {Path(name).name} (UA {scores[0]:.1%})",
        f"scikit-learn (UA {scores[1]:.1%})",
        times[1],
        times[0],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1])
