"""The commands that measure corpora."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import corpuskit
from corpuskit.cli.output import columns, say
from corpuskit.cli.root import CorpusNames, Only, Scheduler, Workers, app, selected
from corpuskit.errors import UsageError, counted
from corpuskit.measures.registry import MEASURES, measure_named, parsed_settings, settings_of

Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting. Repeatable.")
]


@app.command()
def measure(
    name: Annotated[str, Argument(metavar="NAME", help=f"One of {', '.join(MEASURES)}.")],
    corpora: Annotated[
        list[str] | None,
        Argument(metavar="[CORPUS]...", help="With none, the measure's settings are listed."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="A .csv or .parquet file.")] = None,
    settings: Settings = None,
    only: Only = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Measure every utterance, and write a table with its metadata and the settings."""
    import inspect

    import pandas as pd

    from corpuskit.measures.tables import check_table_target, missing_in, write_table

    function = measure_named(name)
    if not corpora and not out:
        say(f"{inspect.getdoc(function)}\n\nSettings, for --set NAME=VALUE, and their defaults:")
        columns([(one.name, one.default) for one in settings_of(function).values()], "  ")
        return
    if not corpora or not out:
        raise UsageError(f"Name a corpus and a file: corpuskit measure {name} CORPUS --out FILE")
    chosen = parsed_settings(function, settings or ())
    check_table_target(out, overwrite=overwrite)
    opened = [selected(corpus, only) for corpus in corpora]
    with corpuskit.on_cluster(scheduler):
        tables = [function(corpus, workers=workers, **chosen) for corpus in opened]
    write_table(pd.concat(tables, ignore_index=True), out)
    for corpus, table in zip(opened, tables, strict=True):
        label = f"{corpus.name}{' (SYNTHETIC)' * corpus.synthetic}"
        say(f"{label}: {counted(len(table), 'row')} of {counted(len(corpus), 'utterance')}.")
        for phrase in missing_in(table):
            say(f"  {phrase}")
    say(f"Wrote {out}")


@app.command()
def formants(
    corpora: CorpusNames,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report and its tables.")],
    ceiling: Annotated[
        str | None,
        Option(metavar="HZ|sex|speaker", help="[default: by speaker for vowels, else by sex]"),
    ] = None,
    tier: Annotated[
        str | None, Option(metavar="NAME", help="Where vowels are labelled. [default: recognised]")
    ] = None,
    vowels: Annotated[
        str | None, Option(metavar="A,B,...", help="Their labels. [default: every vowel]")
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="EMOTION", help="To compare with. [default: neutral]")
    ] = None,
    voice: Annotated[
        bool, Option(help="Jitter, shimmer and HNR too, which take half the time.")
    ] = True,
    settings: Settings = None,
    only: Only = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Report formants by emotion and language, with vowel plots and a mixed model."""
    from corpuskit.measures.comparison.result import PAGE

    given = {"ceiling": ceiling, "tier": tier, "vowels": vowels}
    texts = [f"{name}={value}" for name, value in given.items() if value]
    chosen = parsed_settings(measure_named("formants"), [*texts, *(settings or ())])
    opened = [selected(corpus, only) for corpus in corpora]
    with corpuskit.on_cluster(scheduler):
        found = corpuskit.compare_formants(
            opened, out, reference=reference, voice=voice, workers=workers, **chosen
        )
    say(f"{found!r}\n\nThe report is {out / PAGE}")
