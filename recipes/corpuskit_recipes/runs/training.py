"""Train a recipe on corpora, into a run's folder."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

import corpuskit
from corpuskit import Corpus
from corpuskit.errors import UsageError, counted, listing
from corpuskit.files import digest
from corpuskit.formats.table import csv_bytes
from corpuskit.report.figures import styled
from corpuskit_recipes.core.hardware import Hardware
from corpuskit_recipes.core.recipe import Section, Tested
from corpuskit_recipes.core.scores import ua
from corpuskit_recipes.registry import recipe_type
from corpuskit_recipes.runs import folder
from corpuskit_recipes.runs.applying import as_table
from corpuskit_recipes.runs.configs import Source, as_toml, config_of, listed, values_of
from corpuskit_recipes.runs.evaluation import evaluate
from corpuskit_recipes.runs.folder import Run
from corpuskit_recipes.runs.folds import Trainer
from corpuskit_recipes.runs.languages import language_section, languages_of
from corpuskit_recipes.runs.protocol import FoldsFile, Parts, Protocol, protocol_of
from corpuskit_recipes.runs.report import write_report

CorpusName = str | PathLike[str] | Corpus
Corpora = CorpusName | Sequence[CorpusName]


def train(
    recipe: str,
    corpora: Corpora,
    *,
    out: str | PathLike[str],
    config: Source | Sequence[Source] = (),
    folds: FoldsFile | None = None,
    test: Corpora = (),
    device: str = "auto",
    overwrite: bool = False,
    say: Callable[[str], None] = lambda line: None,
) -> Run:
    """Train and score a model for each fold, and save one. After a kill, it goes on from there.

    ``config`` is the name of one of the recipe's configs, a TOML file or a dict, or several of
    those. ``folds`` is a table for ``Corpus.split_from``. With ``test``, one model is trained on
    all of ``corpora`` and scored on those. ``say`` is given a line of text at each step.
    """
    out, kind = Path(out), recipe_type(recipe)
    hardware = Hardware.of(device, config_of(recipe, config).precision)
    if not (trained := opened(corpora)):
        raise UsageError("Name a corpus to train on.")
    tests = opened(test)
    defaults = kind.defaults(values_of(recipe, config), [*trained, *tests], hardware)
    settings = config_of(recipe, [defaults, *listed(config)])
    protocol = protocol_of(trained, tests, kind.streams(settings), settings, folds)
    say = (lambda line: None) if hardware.rank else say
    split = csv_bytes(protocol.table[["id", "corpus", "fold", "part"]])
    record = _record(recipe, protocol, len(trained), as_toml(settings), split)
    resumed = folder.holds(out, record["identity"], overwrite=overwrite)
    if resumed and (out / folder.METRICS).is_file():
        say(f"{out} holds this run already, finished.")
        return Run(out)
    say(
        f"{'Going on with' if resumed else 'Training'} {recipe} on {hardware.device.type}: "
        f"{counted(len(protocol.examples), 'utterance')}, {listing(protocol.classes, 12)}; "
        f"{counted(len(protocol.folds), 'fold')} by {protocol.by}."
    )
    if protocol.left_out:
        say(f"Left out: {listing((f'{n:,} {why}' for why, n in protocol.left_out.items()), 12)}.")
    own = kind(settings, protocol.classes, hardware)
    languages = len(languages_of(protocol)) * settings.by_language
    own.announce(
        protocol.examples, len(protocol.folds) * (1 + languages) + (len(protocol.folds) > 1), say
    )
    # Before the folder is made, so that an encoder that cannot be had leaves nothing behind.
    trainer = Trainer(own, protocol, own.inputs(protocol.examples), out)
    with nullcontext() if hardware.rank else folder.claimed(out, record, overwrite=overwrite):
        if not hardware.rank:
            folder.write_bytes(out / folder.CONFIG, as_toml(settings).encode())
            folder.write_bytes(out / folder.SPLIT, split)
        hardware.wait()
        tested, sections = _train_all(trainer, bool(languages), say)
        if not hardware.rank:
            _conclude(trainer, tested, sections)
        hardware.wait()
    return Run(out)


def opened(corpora: Corpora) -> list[Corpus]:
    several = [corpora] if isinstance(corpora, str | PathLike | Corpus) else corpora
    return [one if isinstance(one, Corpus) else corpuskit.load(one) for one in several]


def _record(
    recipe: str, protocol: Protocol, trained: int, config: str, split: bytes
) -> dict[str, Any]:
    corpora = [
        {"name": one.name, "hash": one.hash, "utterances": len(one), "synthetic": one.synthetic}
        | {"trained": i < trained}
        for i, one in enumerate(protocol.examples.corpora)
    ]
    tested = protocol.table.loc[protocol.table["part"] == "test", ["corpus", "id", "fold"]]
    return {
        "recipe": recipe,
        "classes": protocol.classes,
        "corpora": corpora,
        "split": {
            "by": protocol.by,
            "folds": len(protocol.folds),
            "hash": digest(csv_bytes(tested)),
        },
        "left_out": protocol.left_out,
        "versions": {name: version(name) for name in ("corpuskit", "torch", "scikit-learn")},
        "identity": digest(recipe, config, json.dumps(corpora), split),
    }


def _train_all(
    trainer: Trainer, by_language: bool, say: Callable[[str], None]
) -> tuple[list[Tested], list[Section]]:
    protocol = trainer.protocol

    def run(name: str, parts: Parts) -> Tested:
        start = time.monotonic()
        fold = trainer.fold(name, parts, save=parts is protocol.final)
        said = fold.outputs.probabilities.argmax(1)
        score = f"UA {ua(fold.labels, said):.1%} on {len(said):,}" if len(said) else "saved"
        say(f"  {name}: {score} ({time.monotonic() - start:.0f} s)")
        return fold

    tested = [run(f"fold {number}", parts) for number, parts in enumerate(protocol.folds, 1)]
    sections = [language_section(protocol, tested, run)] if by_language else []
    if len(tested) > 1:
        run("final model", protocol.final)
    return tested, sections


def _conclude(trainer: Trainer, tested: list[Tested], sections: list[Section]) -> None:
    protocol, out = trainer.protocol, trainer.out
    about = protocol.examples.table[["id", "corpus", "speaker", "language"]]
    about = about.assign(true=pd.Index(protocol.classes)[protocol.labels])
    parts = (
        about.iloc[fold.rows]
        .reset_index(drop=True)
        .assign(fold=number)
        .join(as_table(fold.outputs, protocol.classes, "predicted"))
        for number, fold in enumerate(tested, 1)
    )
    predictions = pd.concat(parts, ignore_index=True)
    history = pd.DataFrame(
        [{"fold": n} | row for n, fold in enumerate(tested, 1) for row in fold.job.history]
    )
    folder.write_bytes(out / folder.PREDICTIONS, csv_bytes(predictions))
    if len(history):
        folder.write_bytes(out / folder.HISTORY, csv_bytes(history))
    with styled():
        sections += trainer.recipe.sections(protocol.examples, tested)
        metrics: dict[str, Any] = evaluate(predictions, protocol.classes) | {
            "classes": protocol.classes,
            "shares_speakers": protocol.shares_speakers,
            "more": {key: float(v) for one in sections for key, v in one.metrics.items()},
        }
        for scores, fold in zip(metrics["folds"], tested, strict=True):
            scores["chosen"] = fold.job.chosen
        write_report(Run(out), metrics, predictions, history, sections)
    folder.write_json(out / folder.METRICS, metrics)
    folder.remove(out / folder.WORK)
