"""The table of training language against test language."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from corpuskit_recipes.core.recipe import Section, Tested
from corpuskit_recipes.core.scores import ua
from corpuskit_recipes.runs.protocol import Parts, Protocol


def languages_of(protocol: Protocol) -> dict[str, list[Parts]]:
    """The folds again, with training cut to one language, for those that every fold can train."""
    spoken = protocol.examples.table["language"].fillna("").to_numpy()
    found = {}
    for language in sorted(set(spoken) - {""}):
        own = spoken == language
        folds = [
            Parts(f.train[own[f.train]], f.validation[own[f.validation]], f.test)
            for f in protocol.folds
        ]
        if all(len(set(protocol.labels[f.train])) > 1 and len(f.validation) for f in folds):
            found[language] = folds
    return found if len(found) > 1 else {}


def language_section(
    protocol: Protocol, folds: list[Tested], run: Callable[[str, Parts], Tested]
) -> Section:
    results = {
        language: [run(f"fold {n}, {language} only", one) for n, one in enumerate(parts, 1)]
        for language, parts in languages_of(protocol).items()
    } | {"all": folds}
    rows = np.concatenate([fold.rows for fold in folds])
    spoken = protocol.examples.table["language"].iloc[rows].reset_index(drop=True)
    scores = {}
    for trained, tested in results.items():
        said = np.concatenate([fold.outputs.probabilities for fold in tested]).argmax(1)
        for language, own in spoken.groupby(spoken).indices.items():
            scores[trained, language] = ua(protocol.labels[rows[own]], said[own])
    table = pd.Series(scores).unstack(sort=False).map("{:.1%}".format)
    return Section(
        "Training language against test language",
        "UA on the same test utterances. Where each language has a corpus of its own, a change of "
        "language is also one of actors, texts and microphone.",
        table.add_prefix("tested on ").rename_axis("trained on"),
        metrics={f"ua_{trained}_to_{tested}": value for (trained, tested), value in scores.items()},
    )
