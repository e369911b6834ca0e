"""The commands that delete for good. Each shows what would go, and asks."""

import sys
from functools import partial
from typing import Annotated, Literal

from typer import Argument, Option, confirm

import corpuskit
from corpuskit.cli.output import say
from corpuskit.cli.root import CorpusName, app
from corpuskit.errors import UsageError

DryRun = Annotated[bool, Option("--dry-run", help="Only show what would go.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Speaker = Annotated[str, Argument(metavar="SPEAKER", help="As in the speaker column.")]


@app.command()
def reclaim(
    corpus: Annotated[
        str | None, Argument(metavar="[CORPUS]", help="Without one, the caches of all corpora.")
    ] = None,
    unused_days: Annotated[
        float, Option(min=0, metavar="N", help="Cache files go when unused this long. 0 is all.")
    ] = 30,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Delete replaced recordings, old tables and old caches."""
    work = corpuskit.reclaim_caches if corpus is None else partial(corpuskit.reclaim, corpus)
    work = partial(work, unused_days=unused_days)
    say(repr(result := work(dry_run=dry_run or not yes)))
    if result.freed and not (yes or dry_run):
        _ask("Delete these for good?")
        say(repr(work()))


@app.command("remove-speaker")
def remove_speaker(
    corpus: CorpusName,
    speaker: Speaker,
    overlaps: Annotated[
        Literal["silence", "keep"] | None,
        Option(help="For samples that others' utterances hold too."),
    ] = None,
    files: Annotated[bool, Option("--files", help="List the speaker's source files.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Delete a speaker from a corpus and its cache, for good."""
    work = partial(corpuskit.remove_speaker, corpus, speaker, overlaps=overlaps)
    say(repr(result := work(dry_run=dry_run or not yes)))
    if files:
        say("\n".join(["", "Source files:", *map(str, result.source_files)]))
    if not (yes or dry_run):
        _ask(f"Remove {speaker!r} for good?")
        say(repr(work()).partition("\n")[0])


@app.command("readmit-speaker")
def readmit_speaker(corpus: CorpusName, speaker: Speaker) -> None:
    """Let ingest store a removed speaker again."""
    corpuskit.readmit_speaker(corpus, speaker)
    say(f"The next ingest will store {speaker} again.")


def _on_terminal() -> bool:
    return sys.stdin.isatty()


def _ask(question: str) -> None:
    if not _on_terminal():
        raise UsageError("Nothing was deleted. To go ahead without being asked, add --yes.")
    confirm(f"\n{question}", abort=True)
