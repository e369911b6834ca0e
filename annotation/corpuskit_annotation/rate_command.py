"""``corpuskit rate``. It imports what it needs when it runs, so that ``--help`` is immediate."""

import re
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

import corpuskit_annotation as annotation
from corpuskit.cli.output import columns, say
from corpuskit.cli.root import CorpusName, Only, selected
from corpuskit.errors import UsageError, counted

if TYPE_CHECKING:
    from corpuskit_annotation import RatingServer

Number = int | None
Text = str | None
Texts = list[str] | None


def _show_wording(asked: bool) -> None:
    if asked:
        from corpuskit_annotation.collecting.wording import FILE

        sys.stdout.buffer.write(FILE.read_bytes())
        raise Exit


def rate(
    corpus: CorpusName,
    rater: Annotated[Texts, Option(metavar="NAME", help="Add a rater. Repeatable.")] = None,
    raters: Annotated[
        Number, Option(metavar="N", help="Or have N raters: r01, r02, ... [default: 3]")
    ] = None,
    task: Annotated[
        Texts, Option(metavar="pad|listening|category", help="Repeatable. [default: pad]")
    ] = None,
    per_clip: Annotated[
        Number, Option(metavar="K", help="Raters for each clip. [default: all]")
    ] = None,
    only: Only = None,
    everything: Annotated[bool, Option("--all", help="Undo an earlier --only.")] = False,
    language: Annotated[
        Text, Option(metavar="en|zh", help="To start in. [default: the browser's]")
    ] = None,
    seed: Annotated[
        Number, Option(metavar="N", help="For the raters' orders. [default: drawn]")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="More settings, and wording.")
    ] = None,
    study: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where answers are kept. [default: beside named corpora]"),
    ] = None,
    port: Annotated[
        Number, Option(metavar="N", help="[default: the study's last, or 8750]")
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="To reach phones, this computer's on their network.")
    ] = "127.0.0.1",
    url: Annotated[
        Text, Option(metavar="ADDRESS", help="What links start with, as behind a proxy.")
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Only write the answers so far.")
    ] = None,
    new_lead_link: Annotated[
        bool, Option("--new-lead-link", help="End the lead's link, and make another.")
    ] = False,
    show_wording: Annotated[
        bool,
        Option("--show-wording", callback=_show_wording, help="Only print the wording, as TOML."),
    ] = False,
) -> None:
    """Collect ratings in a browser. Run it again to go on: a study keeps its settings."""
    given = {"tasks": task, "per_clip": per_clip, "language": language, "seed": seed}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if export:
        if settings or rater or raters or only or everything or config or new_lead_link:
            raise UsageError("--export writes all answers and changes nothing. It takes --study.")
        _export(corpus, study, export)
        return
    if rater and raters is not None:
        raise UsageError("Give --rater NAME or --raters N, not both.")
    if only and everything:
        raise UsageError("Give --only or --all, not both.")
    for option, values in (("--rater", rater), ("--task", task)):
        for several in filter(re.compile(r"\w,\w").search, values or ()):
            each = " ".join(f"{option} {one}" for one in several.split(","))
            raise UsageError(f"{option} takes one at a time: {each}")
    with (
        annotation.rate(
            selected(corpus, only) if only or everything else corpus,
            raters=rater or raters,
            study=study,
            config=config,
            host=host,
            port=port,
            url=url,
            new_lead_link=new_lead_link,
            **settings,
        ) as server,
        suppress(KeyboardInterrupt),
    ):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        _announce(server)
        server.wait()
    say(f"\nStopped, with {counted(server.progress().raters['done'].sum(), 'answer')} saved.")


def _announce(server: "RatingServer") -> None:
    from corpuskit_annotation.collecting.clips import LONGEST_SECONDS
    from corpuskit_annotation.collecting.database import fact
    from corpuskit_annotation.collecting.lead import overview

    study, links = server.study, server.links
    now, design = overview(study), study.design
    each = counted(design.per_clip, "rater") if design.per_clip else "every rater"
    so_far = counted(sum(row["done"] for row in now["raters"]), "answer")
    say("This is a new study." if study.is_new else f"Going on with the study, which has {so_far}.")
    say(f"Rating {counted(now['clips'], 'clip')} of {study.corpus.name}, each by {each}.")
    say(f"Questions: {', '.join(design.questions)}.")
    more = [f"{counted(design.practice, 'clip')} for practice"] * bool(design.practice)
    more += [f"{100 * design.repeats:g}% of theirs a second time"] * bool(design.repeats)
    if more:
        say(f"Raters also get {', and '.join(more)}.")
    with study.viewing() as db:
        only = fact(db, "only")
    chosen = len(study.corpus) if only is None else study.corpus.utterances.index.isin(only).sum()
    if rest := len(study.corpus) - chosen:
        say(f"Left out: {counted(rest, 'utterance')} not selected. Pass --all to take them in.")
    if rest := chosen - now["clips"]:
        cause = f"without usable audio, or over {LONGEST_SECONDS} s"
        say(f"Left out: {counted(rest, 'utterance')} {cause}.")
    if now["short"]:
        say(f"There are too few raters for {counted(now['short'], 'clip')}. Add more.")
    say("\nSend each rater their own link:")
    active = [row for row in now["raters"] if row["active"]]
    columns(
        [(r["rater"], f"{r['done']:,} of {r['total']:,}", links[r["rater"]]) for r in active], "  "
    )
    say(f"\nFor you alone, with progress and the export:\n  {server.lead_link}\n")
    if server.local and server.url.endswith(f":{server.port}/"):
        say("The links work only on this computer. For phones, pass --host with its address.")
    elif server.url.startswith("http:"):
        say("The connection is not encrypted: use it only on a network that you trust.")
    say(f"Answers are kept in {study.folder}. For labels and a report, at any time:")
    say(f"  {now['command']}\nPress Ctrl+C to stop.")
    sys.stdout.flush()


def _export(corpus: str, study: Path | None, out: Path) -> None:
    from corpuskit.files import replacing
    from corpuskit.formats.table import csv_bytes

    if out.exists():
        raise UsageError(f"{out} exists already: name a new file.")
    if out.suffix.lower() != ".csv" or not out.parent.is_dir():
        raise UsageError(f"{out}: name a .csv file, in a folder that exists.")
    answers = annotation.study_answers(corpus, study=study)
    with replacing(out) as file:
        file.write(csv_bytes(answers))
    say(f"Wrote {counted(len(answers), 'answer')} to {out}.")
