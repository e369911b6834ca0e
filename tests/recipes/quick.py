"""Configs that train in a moment, and ways to read what they give."""

import pandas as pd
from typer.testing import CliRunner

from corpuskit.cli import add_outer_commands, app

SVM = {"features": "ef-ken"}
QUICK = {
    "layer-pool": {"views": ["lower"]},
    "ef-ken": {
        "forest": {"n_estimators": [10]},
        "boosting": {"n_estimators": [5, 10], "learning_rate": [0.3]},
        "perceptron": {"hidden_layer_sizes": [16], "alpha": [0.01]},
        "logistic": {"C": [1, 10]},
    },
    "wdee": {
        "crop_s": 0.3,
        "hidden": 16,
        "width": 8,
        "dropout": 0.0,
        "extractor": {"epochs": 15, "learning_rate": 0.01},
        "classifier": {"epochs": 8, "learning_rate": 0.001},
    },
    "baselines": SVM,
}
CASES = {name: (name, {}) for name in QUICK} | {
    "lstm": ("wdee", {"input": "lld", "embed": False, "network": "lstm"}),
    "dnn": ("baselines", {"model": "dnn", "network": {"epochs": 10}}),
    "cnn": ("baselines", {"model": "cnn", "features": "log-mel", "crop_frames": 40}),
}


def quick(case, encoder):
    recipe, changes = CASES[case]
    named = {"encoder": encoder} if recipe in ("layer-pool", "wdee") else {}
    return recipe, [QUICK[recipe], changes, named]


def predictions(run):
    return pd.read_csv(run.path / "predictions.csv", index_col="id")


def command(*words):
    add_outer_commands()
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False).stdout
