"""A study that is open for changes, by one process at a time."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from corpuskit import Corpus, Utterance, load
from corpuskit.errors import CorpuskitError, StoreError, UsageError, listing
from corpuskit.files import is_link
from corpuskit_annotation.collecting import clips, database, plan, raters, trials
from corpuskit_annotation.collecting.database import fact, set_facts
from corpuskit_annotation.collecting.design import FIXED, Design, revised
from corpuskit_annotation.collecting.trials import Answer, Refusal

_MANIFEST = "manifest.json"
_LOCK = ".lock"
_FIRST_RATERS = 3
_BASIC_EMOTIONS = ["anger", "disgust", "fear", "happy", "neutral", "sadness", "surprise"]
_ANOTHER = "To start another study, pass --study NEW_FOLDER."


class Study:
    """Its methods can be called from any thread."""

    def __init__(self, folder: Path, corpus: Path) -> None:
        self.folder = folder
        self._seen = _stamp(corpus)
        self.corpus = load(corpus)
        self._lock = threading.RLock()
        self._made = not folder.exists()
        _make(folder)
        with ExitStack() as stack, database.explained(folder):
            try:
                stack.enter_context(filelock.FileLock(folder / _LOCK, 0, thread_local=False))
            except filelock.Timeout as error:
                raise StoreError(
                    f"The study in {folder} is being served already. Stop that server first; "
                    "the lead's page and --export work while it runs."
                ) from error
            self._db = database.for_writing(folder)
            stack.callback(self._db.close)
            self.is_new = (design := fact(self._db, "design")) is None
            self.design = revised(Design(), design or {})
            self._held = stack.pop_all()

    def close(self) -> None:
        with self._lock, self._held, suppress(sqlite3.Error):
            # At rest it is one file, which can be copied, or read from a read-only disk.
            self._db.execute("PRAGMA journal_mode=DELETE")

    def abandon(self) -> None:
        """Close after a failed start. What that made would otherwise pass for a study."""
        with self.viewing() as db:
            empty = fact(db, "design") is None
        self.close()
        if empty:
            with suppress(OSError):
                for name in (database.FILE, _LOCK):
                    (self.folder / name).unlink(missing_ok=True)
                if self._made:
                    self.folder.rmdir()

    @contextmanager
    def viewing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, database.explained(self.folder):
            yield self._db

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk at the end."""
        with self.viewing() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def changing_raters(self) -> Iterator[sqlite3.Connection]:
        with self.changing() as db:
            yield db
            plan.plan(db, self.design)

    def set_up(
        self,
        changes: Mapping[str, Any],
        people: int | Sequence[str] | None,
        selection: Corpus | None,
        **facts: Any,
    ) -> None:
        """Start the study, or go on with it. What is not given stays as it was."""
        with self.changing_raters() as db:
            design = self._with_categories(revised(self.design, changes))
            fixed = [name for name in FIXED if getattr(design, name) != getattr(self.design, name)]
            if db.execute("SELECT 1 FROM answers").fetchone():
                self._refuse_change(db, fixed)
            elif fixed:
                plan.forget(db)
            if not people and not raters.names(db):
                people = max(_FIRST_RATERS, design.per_clip)
            raters.enrol(db, people or 0)
            if selection is not None:
                whole = len(selection) == len(self.corpus)
                set_facts(db, only=None if whole else selection.utterances.index.tolist())
            clips.take_in(db, self.corpus, design)
            if not db.execute("SELECT 1 FROM clips WHERE offered").fetchone():
                raise UsageError(
                    f"There is nothing to rate: none of these utterances of {self.corpus.name} has "
                    f"usable audio of up to {clips.LONGEST_SECONDS} s."
                )
            facts = {"lead": fact(db, "lead") or raters.new_token()} | facts
            set_facts(db, design=design.model_dump(), corpus=str(self.corpus.path), **facts)
            self.design = design

    def _with_categories(self, design: Design) -> Design:
        """Those of the whole corpus: a selection's own would give its emotions away."""
        if design.categories or "category" not in design.tasks:
            return design
        emotions = sorted(set(self.corpus.utterances["emotion"].dropna()) - {"other"})
        named = [*(emotions if len(emotions) > 1 else _BASIC_EMOTIONS), "other"]
        return revised(design, {"categories": named})

    def _refuse_change(self, db: sqlite3.Connection, fixed: list[str]) -> None:
        if fixed:
            now = listing(f"{name} = {self.design.model_dump(mode='json')[name]}" for name in fixed)
            raise UsageError(
                f"The study in {self.folder} has answers, so it must keep {now}. {_ANOTHER}"
            )
        if not clips.are_of(db, self.corpus):
            raise UsageError(
                f"The study in {self.folder} is of another corpus, {fact(db, 'corpus')}. {_ANOTHER}"
            )

    def follow_corpus(self) -> None:
        """Take in a retake, an exclusion or new utterances, if there has been a commit."""
        # Answers can still be saved while the corpus's disk is away.
        with self._lock, suppress(OSError, CorpuskitError):
            if (stamp := _stamp(self.corpus.path)) != self._seen:
                corpus = load(self.corpus.path)
                with self.changing_raters() as db:
                    clips.take_in(db, corpus, self.design)
                self.corpus, self._seen = corpus, stamp

    def state(self, rater: str) -> dict[str, Any]:
        self.follow_corpus()
        with self.viewing() as db:
            return trials.state(db, self.design, rater)

    def sound_of(self, rater: str, trial: str) -> tuple[Utterance, str]:
        """The utterance of one of a rater's open trials, and the receipt for hearing it."""
        self.follow_corpus()
        with self.viewing() as db:
            if not (found := trials.open_trials(db, rater).get(trial)):
                raise Refusal(409, "Only the next clip and the last can be heard.")
            return self.corpus[found[2]], found[1]

    def save(self, answers: Sequence[tuple[str, Answer]]) -> list[Refusal | None]:
        """Commit several raters' answers with one flush of the disk."""
        refusals: list[Refusal | None] = []
        with self.changing() as db:
            for rater, answer in answers:
                try:
                    trials.save(db, self.design, rater, answer)
                    refusals.append(None)
                except Refusal as refusal:
                    refusals.append(refusal)
        return refusals


def _stamp(corpus: Path) -> tuple[int, int]:
    status = (corpus / _MANIFEST).stat()
    return status.st_ino, status.st_mtime_ns


def _make(folder: Path) -> None:
    places = (folder, *folder.parents)
    if any((one / _MANIFEST).exists() and (one / "shards").is_dir() for one in places):
        raise UsageError(f"{folder} is in a corpus. A study holds secret links: keep it elsewhere.")
    if folder.is_file():
        raise UsageError(f"{folder} is a file. A study needs a folder.")
    if is_link(folder / _LOCK):
        raise StoreError(f"{folder / _LOCK} is a link, and corpuskit writes through none.")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot make the study's folder {folder}: {error.strerror}. Name another with --study."
        ) from error
