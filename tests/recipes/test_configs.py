"""Settings from names, files and sets."""

import json
from pathlib import Path

import corpuskit_recipes as recipes
import pandas as pd
import pytest
from quick import QUICK, command

from corpuskit.errors import CorpuskitError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epochs = 3", "no setting epochs. Did you mean extractor.epochs, classifier.epochs"),
        ("width = 999", "width cannot be 999"),
        ("[classifier]\nlearning_rate = nan", "classifier.learning_rate cannot be nan"),
        ("layer = ", "not valid TOML"),
    ],
)
def test_a_wrong_config_is_named(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(CorpuskitError, match=f"mine.toml: .*{message}"):
        recipes.config_of("wdee", "mine.toml")


def test_configs_lie_over_the_papers_values():
    Path("mine.toml").write_text("[classifier]\r\nepochs = 3\r\n", encoding="utf-16")
    config = recipes.config_of("wdee", ["no-context", "mine.toml"])
    assert (config.context, config.classifier.epochs) == (0, 3)
    assert (config.classifier.learning_rate, config.encoder) == (1e-4, "microsoft/wavlm-base-plus")


@pytest.mark.parametrize("recipe", QUICK)
def test_every_named_config_is_valid(recipe):
    from corpuskit_recipes.runs.configs import catalogue

    named, sets = catalogue(recipe).values()
    assert all(recipes.config_of(recipe, name) for name in named)
    assert {name for names in sets.values() for name in names} <= set(named)


@pytest.mark.usefixtures("no_page")
def test_a_set_of_configs_is_tabulated(english, svm):
    said = command("ablate", "ef-ken", "ablations", english.path, "--out", "all", "--folds", "1",
                   *(f"--set={name}.{key}={values}" for name, grid in QUICK["ef-ken"].items()
                     for key, values in grid.items()))  # fmt: skip
    table = pd.read_csv("all/ablations.csv", index_col="run")
    assert table["test"].to_dict() == {"paper": "A", "unbalanced": "A", "valence": "B"}
    assert (
        table.at["valence", "ua"] == json.loads(Path("all/valence/metrics.json").read_text())["ua"]
    )
    assert "same letter" in said
    assert list(recipes.compare(["all", svm]).index) == [*table.index, "svm"]
