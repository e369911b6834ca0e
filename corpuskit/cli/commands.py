"""The commands. Each imports what it needs when it runs, so that ``--help`` is immediate."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import corpuskit
from corpuskit.cli import output
from corpuskit.cli.drafts import drafting
from corpuskit.cli.output import say
from corpuskit.cli.root import (
    CorpusName,
    Encoding,
    LayoutName,
    Only,
    Scheduler,
    Source,
    Workers,
    app,
    selected,
)
from corpuskit.errors import CorpuskitError, UnknownNameError, UsageError


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write.")] = Path(
        "corpuskit-demo"
    ),
) -> None:
    """Make a synthetic recording and ratings, store them as "demo" and write their reports."""
    from corpuskit.demo.run import run_demo

    output.demo(run_demo(folder))


@app.command()
def check(
    source: Source,
    layout: LayoutName = None,
    everything: Annotated[bool, Option("--all", help="List every finding and leftover.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Pair and screen a folder's recordings without storing them."""
    with drafting("check", source), corpuskit.on_cluster(scheduler):
        output.checked(corpuskit.check_folder(source, layout=layout, workers=workers), everything)


@app.command()
def ingest(
    source: Source,
    layout: LayoutName = None,
    name: Annotated[str | None, Option(help="The corpus's name. [default: the layout's]")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the corpus, in place of a name.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Go ahead where another folder's data would be replaced.")
    ] = False,
    repair: Annotated[
        bool, Option("--repair", help="Store damaged shards' recordings again.")
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Add what is new or changed in a folder to a corpus."""
    with drafting("ingest", source), corpuskit.on_cluster(scheduler):
        done = corpuskit.ingest_folder(
            source,
            layout=layout,
            name=name,
            out=out,
            replace=replace,
            repair=repair,
            workers=workers,
        )
    output.ingested(done, str(out or done.corpus.name))


@app.command("list")
def list_corpora() -> None:
    """List the stored corpora."""
    from corpuskit.store.location import home

    rows = []
    for name in corpuskit.corpora():
        try:
            corpus = corpuskit.load(home() / name)
            rows.append((name, f"{len(corpus):,} utterances" + ", synthetic" * corpus.synthetic))
        except CorpuskitError as error:
            rows.append((name, str(error)))
    output.columns(rows)
    say(f"Corpora are kept in {home()}" if rows else f"No corpora in {home()}. Try: corpuskit demo")


@app.command()
def info(
    corpus: CorpusName,
    id: Annotated[str | None, Argument(metavar="[ID]", help="One utterance.")] = None,
    findings: Annotated[bool, Option("--findings", help="List every finding.")] = False,
) -> None:
    """Describe a corpus, or one of its utterances."""
    opened = corpuskit.load(corpus)
    say(repr(opened if id is None else opened[id]))
    if id is None:
        output.findings(opened.findings, most=None if findings else 0)


@app.command()
def report(
    corpus: CorpusName,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")] = Path(
        "report.html"
    ),
    sound: Annotated[
        bool, Option("--sound", help="Include the plotted utterances' voices.")
    ] = False,
    plots: Annotated[int, Option(min=0, metavar="N", help="Plot up to N flagged utterances.")] = 60,
    only: Only = None,
) -> None:
    """Write a self-contained HTML report on a corpus."""
    corpuskit.write_report(selected(corpus, only), out, sound=sound, plots=plots)
    say(f"Wrote {out}")


@app.command()
def verify(corpus: CorpusName) -> None:
    """Check every stored byte against its hash."""
    result = corpuskit.verify(corpus)
    if not result.ok:
        raise CorpuskitError("\n".join(result.problems))
    say(f"{corpus} is whole: {result.files:,} files, {result.bytes / 1e6:,.1f} MB.")


@app.command()
def label(
    corpus: CorpusName,
    table: Annotated[Path, Argument(metavar="TABLE", help="CSV, TSV or xlsx, with an id column.")],
    speakers: Annotated[bool, Option("--speakers", help="The rows are speakers.")] = False,
    key: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that says which row is which.")
    ] = None,
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Pass over rows that the corpus lacks.")
    ] = False,
    encoding: Encoding = None,
) -> None:
    """Add a table's columns to a corpus, by utterance or by speaker."""
    changed = corpuskit.load(corpus).add_labels(
        table,
        by="speaker" if speakers else "utterance",
        key=key,
        encoding=encoding,
        skip_unknown=skip_unknown,
    )
    say(repr(changed))


@app.command()
def override(
    corpus: CorpusName,
    id: Annotated[str | None, Argument(metavar="[ID]")] = None,
    stream: Annotated[
        str | None, Argument(metavar="[STREAM]", help="audio, egg, ema or video.")
    ] = None,
    action: Annotated[
        str, Argument(metavar="[ACTION]", help="keep, exclude, offset or clear.")
    ] = "offset",
    offset: Annotated[
        float | None, Option(metavar="SECONDS", help="The stream's true offset.")
    ] = None,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. Stored with the decision.")] = "",
    sheet: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Many at once: id, stream, action, offset, reason."),
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Overrule the screening of a stream, or set its offset."""
    opened = corpuskit.load(corpus)
    if sheet and not id:
        say(repr(opened.add_overrides(sheet, encoding=encoding)))
    elif id and stream and not sheet:
        say(repr(opened.override(id, stream, action, reason=reason, offset=offset)[id]))
    else:
        raise UsageError("Give an ID, a STREAM and an ACTION, or else --sheet.")


@app.command()
def relink(
    corpus: CorpusName,
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the videos are now.")],
) -> None:
    """Find a corpus's videos again after they have moved."""
    videos = [utt.video for utt in corpuskit.load(corpus).relink_video(folder)]
    found = [video.path.is_file() for video in videos if video]
    say(f"{sum(found):,} of {len(found):,} videos are in place.")


@app.command()
def layouts(name: Annotated[str | None, Argument(metavar="[NAME]")] = None) -> None:
    """List the built-in layouts, or print one to copy and edit."""
    from corpuskit.ingest.layout import built_in

    texts = {known: path.read_text(encoding="utf-8") for known, path in built_in().items()}
    if name is None:
        output.columns(
            [(known, text.partition("\n")[0].lstrip("# ")) for known, text in texts.items()]
        )
    elif name in texts:
        say(texts[name].rstrip())
    else:
        raise UnknownNameError("layout", name, texts)
