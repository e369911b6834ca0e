"""The commands that make a corpus ready for analysis, and take it to other tools."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import corpuskit
from corpuskit.cli import output
from corpuskit.cli.output import say
from corpuskit.cli.root import CorpusName, Only, app, selected
from corpuskit.errors import UsageError, counted, listing

Names = list[str] | None


def _each(values: Names) -> list[str]:
    """Of an option that can be repeated, or hold several with commas."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


@app.command()
def prepare(
    corpus: CorpusName,
    only: Only = None,
    fill: Annotated[float, Option(metavar="SECONDS", help="Bridge gaps up to this.")] = 0.05,
    lowpass: Annotated[float, Option(metavar="HZ", help="0 for no filter.")] = 20,
    reference: Annotated[
        Names, Option(metavar="SENSORS", help="Those on the head. [default: the layout's]")
    ] = None,
    reference_lowpass: Annotated[float, Option(metavar="HZ", help="For those alone.")] = 0,
    bite: Annotated[Names, Option(metavar="ID", help="Each sitting's bite-plate sweep.")] = None,
    bite_sensors: Annotated[Names, Option(metavar="FRONT,LEFT,RIGHT", help="The plate's.")] = None,
    palate: Annotated[Names, Option(metavar="ID", help="Each sitting's palate sweep.")] = None,
    palate_sensor: Annotated[str | None, Option(metavar="SENSOR", help="The probe's.")] = None,
    clear: Annotated[bool, Option("--clear", help="Go back to the raw EMA.")] = False,
) -> None:
    """Fill, head-correct, level and smooth EMA, as a view of the raw samples."""
    opened = selected(corpus, only)
    if clear:
        changed = corpuskit.unprepare_ema(opened)
    else:
        changed = corpuskit.prepare_ema(
            opened,
            fill=fill,
            lowpass=lowpass,
            reference=_each(reference) if reference else None,
            reference_lowpass=reference_lowpass,
            bite=bite or (),
            bite_sensors=_each(bite_sensors),
            palate=palate or (),
            palate_sensor=palate_sensor,
        )
    say(repr(changed))
    output.findings(changed.findings.query("stream == 'ema'"), most=0)


@app.command()
def tiers(
    corpus: CorpusName,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="TextGrids or ELAN files, or their folder.")
    ],
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Pass over files that name no utterance.")
    ] = False,
) -> None:
    """Add time-aligned labels, from files named after their utterances."""
    table = corpuskit.load(corpus).add_tiers(files, skip_unknown=skip_unknown).tiers
    counts = table.groupby("tier", sort=False)["utterance"].agg(["size", "nunique"])
    output.columns(
        [
            (name, f"{counted(labels, 'label')} in {counted(ids, 'utterance')}")
            for name, labels, ids in counts.itertuples()
        ]
    )


@app.command()
def split(
    corpus: CorpusName,
    by: Annotated[
        str, Option(metavar="WAY", help="speaker, text, random or official.")
    ] = "speaker",
    folds: Annotated[int | None, Option(metavar="N", help="[default: by the way]")] = None,
    file: Annotated[
        Path | None, Option("--from", metavar="TABLE", help="Ids with a fold or a split column.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N")] = 0,
    name: Annotated[str | None, Option(help="[default: the way's, or the file's]")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a split of that name.")] = False,
    only: Only = None,
) -> None:
    """Store a split into training, validation and test utterances."""
    opened = selected(corpus, only)
    if file and (folds or by != "speaker"):
        raise UsageError("A split from a file takes neither --by nor --folds.")
    made = opened.split_from(file, seed=seed) if file else opened.split(by, folds=folds, seed=seed)
    name = name or (file.stem if file else by)
    opened.add_split(name, made, replace=replace)
    say(f"{made!r}\nStored as corpus.splits[{name!r}].")


@app.command()
def export(
    corpus: CorpusName,
    format: Annotated[
        str,
        Option(
            "--format",
            metavar="FORMAT",
            help="wav, csv, parquet, mview, netcdf, lhotse or huggingface.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    only: Only = None,
    stream: Annotated[Names, Option(metavar="NAMES", help="Of audio, egg and ema.")] = None,
    track: Annotated[
        Names, Option(metavar="SENSOR.AXIS", help="EMA for a WAV. Repeatable.")
    ] = None,
    rate: Annotated[int | None, Option(metavar="HZ", help="[default: the recording's]")] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="For huggingface: a stored split to sort by.")
    ] = None,
    fold: Annotated[int, Option(min=1, metavar="N", help="Of that split.")] = 1,
    excluded: Annotated[bool, Option("--excluded", help="Include excluded streams.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Write a corpus in another tool's format."""
    opened = selected(corpus, only)
    if split and fold > len(opened.splits[split]):
        raise UsageError(f"{split} has {counted(len(opened.splits[split]), 'fold')}.")
    done = corpuskit.export_corpus(
        opened,
        out,
        format=format.lower(),
        streams=_each(stream),
        tracks=_each(track),
        rate=rate,
        fold=opened.splits[split][fold - 1] if split else None,
        excluded=excluded,
        overwrite=overwrite,
    )
    say(
        f"Wrote {counted(done.utterances, 'utterance')} to {out}, as {counted(done.files, 'file')}."
    )
    say(f"Streams: {listing(done.streams)}." + " See --stream." * (not done.streams))
    if done.left_out:
        say(f"Left out, with no usable stream for it: {listing(done.left_out)}.")
