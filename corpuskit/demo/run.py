"""The demo: write the synthetic recording, ingest it, and report on it."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path

from corpuskit.dataset.corpus import Corpus, load
from corpuskit.demo.recording import LAYOUT, write_recording
from corpuskit.errors import UsageError
from corpuskit.ingest.layout import OWN_FILE
from corpuskit.ingest.run import ingest_folder
from corpuskit.quality.page import write_report

__all__ = ["Demo", "run_demo"]


@dataclass(frozen=True)
class Demo:
    recordings: Path
    corpus: Corpus
    report: Path
    further: list[str]
    """What each of the other packages says of its own part."""


def run_demo(folder: str | PathLike[str]) -> Demo:
    """Write ``recordings/`` and ``report.html`` in a folder, and store the corpus "demo".

    A ``corpuskit.demo`` entry point adds a part: it takes the corpus and the folder.
    """
    recordings, report = Path(folder, "recordings"), Path(folder, "report.html")
    layout = recordings / OWN_FILE
    ours = layout.is_file() and layout.read_bytes().startswith(LAYOUT.splitlines()[0].encode())
    for path in (recordings, report):
        if path.exists() and not ours:
            raise UsageError(f"{path} exists, and the demo did not write it. Name another folder.")
    write_recording(recordings)
    corpus = ingest_folder(recordings, replace=True).corpus
    write_report(corpus, report, sound=True)
    further = [part.load()(corpus, Path(folder)) for part in entry_points(group="corpuskit.demo")]
    return Demo(recordings, load(corpus.path), report, further)
