"""The commands for models. They import what they need when run, so that --help is immediate."""

import os
import shlex
import sys
import tomllib
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import corpuskit
import corpuskit_recipes as recipes
from corpuskit.cli.output import columns, say
from corpuskit.cli.root import CorpusNames, Only, Scheduler, selected
from corpuskit.errors import UsageError, counted
from corpuskit_recipes.registry import RECIPES

if TYPE_CHECKING:
    import pandas as pd

Texts = list[str] | None

RecipeName = Annotated[str, Argument(metavar="RECIPE", help=f"One of {', '.join(RECIPES)}.")]
Configs = Annotated[
    Texts,
    Option("--config", metavar="NAME|FILE.toml", help="Settings over the defaults. Repeatable."),
]
Settings = Annotated[
    Texts, Option("--set", metavar="KEY=VALUE", help="One setting, over those. Repeatable.")
]
EncoderName = Annotated[
    str | None, Option(metavar="NAME", help="A model on the Hugging Face hub, or a folder.")
]
SplitName = Annotated[
    str | None,
    Option(metavar="BY", help="speaker (the default), text, random, official, or a stored split."),
]
Folds = Annotated[
    str | None, Option(metavar="N|FILE.csv", help="How many folds, or a table of ids and folds.")
]
Tests = Annotated[
    Texts, Option(metavar="CORPUS", help="Train on all of the others and score this. Repeatable.")
]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="auto takes a CUDA GPU.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run that is there.")]
Table = Annotated[Path | None, Option(metavar="FILE.csv", help="Write the table here.")]


def train(
    recipe: RecipeName,
    corpora: CorpusNames,
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the model and its report.")],
    config: Configs = None,
    settings: Settings = None,
    encoder: EncoderName = None,
    split: SplitName = None,
    folds: Folds = None,
    test: Tests = None,
    only: Only = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Train and score an emotion model. After an interruption, the same command goes on."""
    with corpuskit.on_cluster(scheduler):
        run = recipes.train(
            recipe,
            [selected(name, only) for name in corpora],
            out=out,
            test=test or (),
            device=device,
            overwrite=overwrite,
            **_options(config, settings, encoder, split, folds),
        )
    if _first_process():
        say(f"\n{run.summary}")
        say(f"The report is {run.report}. Next: corpuskit predict {shlex.quote(str(out))} INPUT")


def ablate(
    recipe: RecipeName,
    name: Annotated[str, Argument(metavar="SET", help="One of the recipe's sets of configs.")],
    corpora: CorpusNames,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs and their table.")],
    config: Configs = None,
    settings: Settings = None,
    encoder: EncoderName = None,
    split: SplitName = None,
    folds: Folds = None,
    test: Tests = None,
    only: Only = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Train each config of a set on the same split, and tabulate the runs."""
    with corpuskit.on_cluster(scheduler):
        table = recipes.ablate(
            recipe,
            name,
            [selected(one, only) for one in corpora],
            out=out,
            test=test or (),
            device=device,
            overwrite=overwrite,
            **_options(config, settings, encoder, split, folds),
        )
    if _first_process():
        say()
        _show_runs(table)


def predict(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder that train wrote.")],
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="Sound files, folders of them, or corpora.")
    ],
    out: Table = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
) -> None:
    """Say which emotion each recording has. Without --out, the table is printed as CSV."""
    from corpuskit.formats.table import csv_bytes

    with corpuskit.on_cluster(scheduler):
        table = recipes.predict(run, inputs, out=out, device=device)
    if out is None:
        say(csv_bytes(table.round(6).reset_index()).decode("utf-8-sig").rstrip("\n"))
    else:
        say(f"Wrote {counted(int(table['emotion'].count()), 'prediction')} to {out}.")


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or folders of runs.")],
    out: Table = None,
) -> None:
    """Tabulate the scores of runs."""
    _show_runs(recipes.compare(runs, out=out))


def _options(
    config: Texts, settings: Texts, encoder: str | None, split: str | None, folds: str | None
) -> dict[str, Any]:
    count = int(folds) if folds and folds.isdecimal() else None
    flags = {"encoder": encoder, "split": split, "folds": count}
    given = {key: value for key, value in flags.items() if value is not None}
    return {
        "config": [*(config or ()), *map(_setting, settings or ()), given],
        "folds": folds if count is None else None,
        "say": _say_now,
    }


def _setting(text: str) -> dict[str, Any]:
    """``table.key=value``, where a value that is not TOML is a string."""
    key, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, not {text!r}.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = value
    nested: dict[str, Any] = reduce(lambda v, k: {k: v}, reversed(key.strip().split(".")), parsed)
    return nested


def _say_now(line: str) -> None:
    """Also into a cluster job's log, which is otherwise written in blocks."""
    say(line)
    sys.stdout.flush()


def _first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _show_runs(table: "pd.DataFrame") -> None:
    first, more = table.columns.get_loc("ua"), table.columns.get_loc("wa")
    scores = table.columns[first:]
    shown = table.astype(dict.fromkeys(scores, float)).drop(columns="shares_speakers")
    for name in scores:
        style = "{:.1%}" if name[:2] in ("ua", "wa") else "{:.3f}"
        shown[name] = shown[name].map(style.format).where(shown[name].notna(), "")
    shown.loc[table["shares_speakers"].ne(False), "split"] += "*"
    columns([["run", *shown.columns[:more]], *shown.iloc[:, :more].itertuples()])
    if len(rest := shown.iloc[:, more:].T):
        say()
        columns([["", *rest.columns], *rest.itertuples()])
    if table["shares_speakers"].ne(False).any():
        say("* Speakers are, or may be, shared between training and test.")
    if table["test"].nunique() > 1:
        say("Only runs with the same letter under test were tested on the same utterances.")
