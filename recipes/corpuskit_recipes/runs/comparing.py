"""A table of runs, and sets of configs that are run to fill one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.measures.tables import write_table
from corpuskit_recipes.registry import recipe_type
from corpuskit_recipes.runs.folder import METRICS, RECORD, Run, load_run, refuse_links
from corpuskit_recipes.runs.tables import check_target

if TYPE_CHECKING:
    from corpuskit_recipes.runs.configs import Source
    from corpuskit_recipes.runs.training import Corpora

RunName = str | PathLike[str] | Run


def compare(
    runs: RunName | Sequence[RunName], *, out: str | PathLike[str] | None = None
) -> pd.DataFrame:
    """A row for each run, or for each finished one in a folder of runs.

    Runs with the same letter under ``test`` were tested on the same utterances in the same folds.
    """
    found = []
    for one in [runs] if isinstance(runs, str | PathLike | Run) else runs:
        path = one.path if isinstance(one, Run) else Path(one)
        inside = [] if (path / RECORD).exists() else sorted(path.glob(f"*/{METRICS}"))
        found += [load_run(each) for each in [file.parent for file in inside] or [path]]
    if not found:
        raise UsageError("Name the runs to compare.")
    names = [run.path.resolve().name for run in found]
    names = names if len(set(names)) == len(names) else [str(run.path) for run in found]
    table = pd.DataFrame(map(_row, found), pd.Index(names, name="run"))
    table["test"] = [chr(65 + n % 26) * (1 + n // 26) for n in table["test"].factorize()[0]]
    if out is not None:
        check_target(Path(out), "run,recipe,corpora,")
        write_table(table.reset_index(), Path(out))
    return table


def ablate(
    recipe: str,
    name: str,
    corpora: Corpora,
    *,
    out: str | PathLike[str],
    config: Source | Sequence[Source] = (),
    say: Callable[[str], None] = lambda line: None,
    **options: Any,
) -> pd.DataFrame:
    """Train each config of one of the recipe's sets in a folder of its own, and compare them.

    Each is laid over ``config``, and gets only the utterances that all of them can use.
    The other options are those of ``train``.
    """
    from corpuskit_recipes.runs.configs import catalogue, config_of, listed
    from corpuskit_recipes.runs.training import opened, train

    if name not in (sets := catalogue(recipe)["sets"]):
        raise UnknownNameError(f"set of configs of {recipe} called", name, sets)
    configs = {one: [*listed(config), one] for one in sets[name]}
    # A fault in the last is found here, before the first is trained.
    needs = {recipe_type(recipe).streams(config_of(recipe, one)) for one in configs.values()}
    if len(needs) > 1:
        streams = sorted(set().union(*needs))
        corpora = [one.usable(*streams) for one in opened(corpora)]
        options["test"] = [one.usable(*streams) for one in opened(options.get("test", ()))]
        if lacking := [one.name for one in (*corpora, *options["test"]) if not len(one)]:
            raise UsageError(f"No utterance of {lacking[0]} has all of {listing(streams)} usable.")
    refuse_links(Path(out), [Path(out, one) for one in configs])
    runs = []
    for one, sources in configs.items():
        say(f"\n{one}")
        runs.append(train(recipe, corpora, out=Path(out, one), config=sources, say=say, **options))
    return compare(runs, out=Path(out, f"{name}.csv"))


def _row(run: Run) -> dict[str, Any]:
    record, metrics = run.record, run.metrics
    low, high = metrics["interval"]["ua"] if metrics["interval"] else (None, None)
    row = {
        "recipe": record["recipe"],
        "corpora": " + ".join(one["name"] for one in record["corpora"] if one["trained"]),
        "split": record["split"]["by"],
        "test": record["split"]["hash"] + repr(record["classes"]),
        "shares_speakers": metrics["shares_speakers"],
        "n": metrics["n"],
        "ua": metrics["ua"],
        "ua_low": low,
        "ua_high": high,
        "wa": metrics["wa"],
    }
    return row | {key: value for key, value in metrics["more"].items() if key not in ("run", *row)}
