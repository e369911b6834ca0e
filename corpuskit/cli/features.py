"""The command that computes feature sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import corpuskit
from corpuskit.cli.output import say
from corpuskit.cli.root import CorpusName, Only, Scheduler, Workers, app, selected
from corpuskit.errors import counted

_NAMES = "ef-ken, is09, glottal, kinematic; frames: log-mel, lld, kinematic-frames"


@app.command()
def features(
    name: Annotated[str, Argument(metavar="NAME", help=f"{_NAMES}; or FILE.py:FUNCTION.")],
    corpus: CorpusName,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .parquet file; .npz for frames.")],
    stream: Annotated[
        str | None, Option(metavar="NAME", help="audio, egg or ema. [default: the set's own]")
    ] = None,
    sensors: Annotated[
        str | None, Option(metavar="A,B,...", help="For EMA. [default: the articulators']")
    ] = None,
    only: Only = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Compute a feature set for every utterance, and write it to one file."""
    from corpuskit.measures.feature_files import write_features
    from corpuskit.measures.tables import missing_in

    opened = selected(corpus, only)
    named = [one.strip() for one in sensors.split(",")] if sensors else None
    with corpuskit.on_cluster(scheduler):
        result = write_features(
            opened, name, out, overwrite=overwrite, stream=stream, sensors=named, workers=workers
        )
    label = f"{opened.name}{' (SYNTHETIC)' * opened.synthetic}"
    size = counted(len(result.columns), "feature")
    say(f"{label}: {size} of {counted(len(result), 'utterance')}.")
    for phrase in missing_in(result):
        say(f"  {phrase}")
    say(f"Wrote {out}")
