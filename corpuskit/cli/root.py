"""The command line's root, and the arguments that its commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import corpuskit
from corpuskit.cli.output import say

__all__ = ["CorpusName", "CorpusNames", "Encoding", "Only", "Scheduler", "Workers", "selected"]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

CorpusName = Annotated[str, Argument(metavar="CORPUS", help="A corpus's name or folder.")]
CorpusNames = Annotated[list[str], Argument(metavar="CORPUS...", help="Names or folders.")]
Source = Annotated[Path, Argument(metavar="SOURCE", help="The folder of recordings.")]
LayoutName = Annotated[
    str | None,
    Option(metavar="NAME|FILE.toml", help="How the files are named. [default: recognised]"),
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Processes on this machine. [default: all cores]")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on a Dask cluster: tcp://HOST:PORT, or a scheduler file."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The table's encoding. [default: detected]")
]
Only = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Only these: speaker=DP, id=DPMNE01. Repeatable."),
]


def selected(corpus: str, only: list[str] | None) -> corpuskit.Corpus:
    wanted: dict[str, list[str]] = {}
    for condition in only or []:
        column, _, value = condition.partition("=")
        wanted.setdefault(column, []).append(value)
    return corpuskit.load(corpus).select(**wanted)


def add_outer_commands() -> None:
    """Take in the commands that other packages list as ``corpuskit.commands`` entry points."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="corpuskit.commands"):
        app.command(entry.name)(entry.load())


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"corpuskit {version('corpuskit')}")
        raise typer.Exit


@app.callback()
def corpuskit_command(
    version: Annotated[
        bool, Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Synchronized, screened corpora from EMA, EGG, microphone and video recordings."""
