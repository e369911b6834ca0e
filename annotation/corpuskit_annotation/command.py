"""``corpuskit ratings``. It imports what it needs when it runs, so that ``--help`` is immediate."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import corpuskit_annotation as annotation
from corpuskit.cli.output import say
from corpuskit.errors import UsageError, counted, listing
from corpuskit.progress import progress

if TYPE_CHECKING:
    import pandas as pd

    from corpuskit_annotation import Analysis, Stored

Text = str | None
Texts = list[str] | None
Scale = tuple[float, float]


def _option(metavar: str, help: str, *names: str) -> object:
    return Option(*names, metavar=metavar, help=help, show_default=False)


def ratings(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="CSV, TSV or xlsx files, a folder of them, or a study."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the report, tables and figures.")],
    scale: Annotated[Scale, Option(metavar="LOW HIGH", help="The ratings' scale.")] = (1, 7),
    corpus: Annotated[
        Text, _option("CORPUS", "Take emotions from it, and store the labels in it.", "--corpus")
    ] = None,
    scl90: Annotated[Path | None, _option("FILE", "The raters' SCL-90 items or factors.")] = None,
    column: Annotated[
        Texts, _option("ROLE=HEADING", "Name a column: item=Clip, pleasure=Q1. Repeatable.")
    ] = None,
    dimension: Annotated[
        Text, _option("NAME", "Each column is one rater's ratings of this dimension.")
    ] = None,
    encoding: Annotated[Text, _option("NAME", "The tables' encoding. [default: detected]")] = None,
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Leave out items that the corpus lacks.")
    ] = False,
    reapply: Annotated[
        bool, Option("--reapply", help="Let ratings of an earlier take stand for the present one.")
    ] = False,
    drop: Annotated[Texts, _option("RATER", "Leave out a rater. Repeatable.")] = None,
    fences: Annotated[
        Literal["means", "pooled"], Option(help="From utterances' means, or from single ratings.")
    ] = "means",
    clip_unlabelled: Annotated[
        bool, Option("--clip-unlabelled", help="Clip items without an emotion, as one class.")
    ] = False,
    group: Annotated[
        Texts, _option("NAME=EMOTIONS", "Define a group: arousal_high=anger,fear. Repeatable.")
    ] = None,
    fastest: Annotated[
        float | None, _option("TIME", "The shortest plausible response. [default: 30% of median]")
    ] = None,
    listening_scale: Annotated[
        Scale, Option(metavar="LOW HIGH", help="That of clarity and expressiveness.")
    ] = (1, 5),
    listening_limit: Annotated[float, Option(metavar="MEAN", help="The least that passes.")] = 2.5,
    scl90_coding: Annotated[Text, _option("0-4|1-5", "[default: seen from the answers]")] = None,
    scl90_rater: Annotated[Text, _option("HEADING", "The column that names the raters.")] = None,
    scl90_first: Annotated[Text, _option("NUMBER", "The question that is item 1.")] = None,
    scl90_scores: Annotated[
        Path | None, _option("FILE.csv", "Also write each rater's scores. They are health data.")
    ] = None,
    enter: Annotated[float, Option(metavar="P", help="For the stepwise regression.")] = 0.05,
    remove: Annotated[float, Option(metavar="P", help="Likewise.")] = 0.10,
    permutations: Annotated[int, Option(metavar="N", help="For its p-values.")] = 2000,
    seed: Annotated[int, Option(metavar="N", help="For the permutations.")] = 0,
) -> None:
    """Turn ratings into labels, and report on reliability and the annotators."""
    from corpuskit_annotation.report.folder import check_scores_target, write_scores

    if not scl90 and (scl90_coding or scl90_rater or scl90_first or scl90_scores):
        raise UsageError("The --scl90-... options need a questionnaire: --scl90 FILE.")
    if scl90_scores:
        check_scores_target(scl90_scores, out)
    settings = annotation.Settings(
        fences=fences,
        clip_unlabelled=clip_unlabelled,
        groups={
            name: emotions.replace(",", "\n").replace("\n ", "\n").splitlines()
            for name, emotions in _pairs("--group", group).items()
        },
        drop=drop or (),
        fastest=fastest,
        listening_limit=listening_limit,
        enter=enter,
        remove=remove,
        permutations=permutations,
        seed=seed,
    )
    with progress("Reading, analysing, writing", 3) as advance:
        read = annotation.read_ratings(
            [_source(path, corpus) for path in files],
            scale=scale,
            listening_scale=listening_scale,
            columns=_pairs("--column", column),
            dimension=dimension,
            corpus=corpus,
            skip_unknown=skip_unknown,
            reapply=reapply,
            encoding=encoding,
            ignore=[scl90] if scl90 else [],
        )
        scores = None
        if scl90:
            scores = annotation.read_scl90(
                scl90,
                read.raters,
                coding=scl90_coding,
                rater_column=scl90_rater,
                first_item=scl90_first,
                encoding=encoding,
            )
        advance(1)
        analysis = annotation.analyse(read, scl90=scores, settings=settings)
        advance(1)
        page = annotation.write_report(analysis, out)
    say(summary(analysis))
    say(f"\nWrote {page}, with labels.csv and the other tables and figures beside it.")
    if scl90_scores and scores is not None:
        write_scores(scores, scl90_scores)
        say(f"Wrote {scl90_scores}. It holds health data.")
    if corpus:
        _say_stored(annotation.store(analysis, reapply=reapply))


def _source(path: Path, corpus: Text) -> "Path | pd.DataFrame":
    """A study of ``corpuskit rate``, named by its folder or its file, stands for its answers."""
    from corpuskit_annotation.collecting.database import FILE
    from corpuskit_annotation.reading.trials import PRACTICE, PRESENTATION

    folder = path.parent if path.name == FILE else path
    if not (folder / FILE).is_file():
        return path
    answers = annotation.study_answers(corpus, study=folder)
    if (answers[PRESENTATION] == PRACTICE).all():
        apart = ", apart from practice" * (not answers.empty)
        raise UsageError(f"The study in {folder} has no answers yet{apart}.")
    return answers


def _pairs(option: str, given: Texts) -> dict[str, str]:
    pairs = [one.partition("=") for one in given or ()]
    for name, sign, _ in pairs:
        if not name or not sign:
            raise UsageError(f"{option} takes NAME=VALUE, not {name + sign!r}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def summary(analysis: "Analysis") -> str:
    """What was read and what was found, for a terminal."""
    from corpuskit_annotation.report.conclusions import conclusions

    lines = [repr(analysis.counted), *_indented(analysis.ratings.notes)]
    for one in conclusions(analysis):
        lines += ["", textwrap.fill(one.headline, 100), *_indented([one.detail])]
    return "\n".join(lines)


def _indented(texts: list[str]) -> list[str]:
    style = {"initial_indent": "  ", "subsequent_indent": "  ", "break_on_hyphens": False}
    return [textwrap.fill(text, 100, **style) for text in texts]  # type: ignore[arg-type]


def _say_stored(stored: "Stored") -> None:
    count = counted(stored.utterances, "utterance")
    say(f"Stored the ratings and labels of {count} in {stored.corpus.name}.")
    if stored.superseded:
        say(
            f"  They replace {counted(stored.superseded, 'earlier value')}, which stay in "
            "corpus.rating_history. To pool old and new, name all the files in one command."
        )
    if stored.retaken:
        say(
            f"  Not stored for {listing(stored.retaken)}: these ratings are of an earlier take. "
            "Have the new one rated, or pass --reapply."
        )
