"""What the sweep's cases are given. All of it is SYNTHETIC, and is kept between runs."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import corpuskit_annotation as annotation
import corpuskit_recipes as recipes
import pandas as pd

import corpuskit

RATERS = 20


class Inputs:
    """A case's parameters and a command's ``{fields}`` name these properties."""

    def __init__(self, work: Path, size: int) -> None:
        self.work, self.size = work, size
        self.home = work / f"inputs-{size}"
        self.scratch = self.home / "scratch"
        self.out = self.scratch / "out"

    def _kept(self, name: str, write: Callable[[Path], object]) -> Path:
        if not (path := self.home / name).exists():
            shutil.rmtree(draft := self.home / "draft", ignore_errors=True)
            draft.mkdir(parents=True)
            write(draft / name)
            (draft / name).rename(path)
        return path

    @property
    def source(self) -> Path:
        """Of ``size`` short utterances."""
        import short_corpus

        return short_corpus.build(self.work / f"source-{self.size}", self.size)

    @property
    def folder(self) -> Path:
        return self._kept("short", lambda path: corpuskit.ingest_folder(self.source, out=path))

    @property
    def corpus(self) -> corpuskit.Corpus:
        return corpuskit.load(self.folder)

    @property
    def copy(self) -> Path:
        """Of ``folder``, for a case that changes it."""
        if not (path := self.scratch / "copy").exists():
            shutil.copytree(self.folder, path, copy_function=lambda a, b: Path(b).hardlink_to(a))
        return path

    @property
    def own(self) -> corpuskit.Corpus:
        return corpuskit.load(self.copy)

    @property
    def prepared(self) -> Path:
        if not (self.scratch / "copy").exists():
            corpuskit.prepare_ema(self.copy)
        return self.copy

    @property
    def without_speaker(self) -> Path:
        if not (self.scratch / "copy").exists():
            corpuskit.remove_speaker(self.copy, "AA")
        return self.copy

    @property
    def utterances(self) -> list[corpuskit.Utterance]:
        """A tenth of them, so that a call whose time grows with the corpus shows."""
        return list(self.corpus[::10])

    @property
    def take_source(self) -> Path:
        """One utterance, of a quarter of a second for each of ``size``."""
        import short_corpus

        return short_corpus.build_take(self.home / "take-source", self.size // 4)

    @property
    def take_folder(self) -> Path:
        return self._kept("take", lambda path: corpuskit.ingest_folder(self.take_source, out=path))

    @property
    def take(self) -> corpuskit.Utterance:
        return corpuskit.load(self.take_folder)[0]

    @property
    def sounds(self) -> tuple[Any, ...]:
        return self.take.audio.values, 16_000, self.take.channels("egg").values[:, 0], 16_000

    @property
    def demo(self) -> Path:
        """The only input with video. It has one size."""
        from corpuskit.demo.recording import write_recording

        source = self._kept("demo-source", write_recording)
        if not (path := self.scratch / "demo").exists():
            corpuskit.ingest_folder(source, out=path)
        return path

    @property
    def sheet(self) -> Path:
        """A label, a fold and a decision for each utterance."""

        def write(path: Path) -> None:
            table = pd.DataFrame({"id": self.corpus.utterances.index})
            table = table.assign(loudness=table.index / 7, fold=table.index % 5 + 1)
            table.assign(stream="ema", action="keep", reason="Heard").to_csv(path, index=False)

        return self._kept("sheet.csv", write)

    @property
    def vowels(self) -> pd.DataFrame:
        def write(path: Path) -> None:
            corpuskit.formants(self.corpus, per="vowel", ceiling="sex").to_parquet(path)

        return pd.read_parquet(self._kept("vowels.parquet", write))

    @property
    def ratings_file(self) -> Path:
        import panels

        def write(path: Path) -> None:
            table = panels.ratings(self.size, RATERS, RATERS).drop(columns="emotion")
            table["item"] = self.corpus.utterances.index.repeat(RATERS)
            table.to_csv(path, index=False)

        return self._kept("ratings.csv", write)

    @property
    def scl90(self) -> Path:
        import panels

        table = panels.questionnaire(RATERS)
        return self._kept("scl90.csv", lambda path: table.to_csv(path, index=False))

    @property
    def ratings(self) -> Any:
        return annotation.read_ratings(self.ratings_file, corpus=self.own)

    @property
    def analysis(self) -> Any:
        return annotation.analyse(self.ratings)

    @property
    def factors(self) -> pd.DataFrame:
        """A row for each of a tenth of ``size`` raters."""
        import panels

        return panels.questionnaire(self.size // 10).iloc[:, 1:16].astype(float)

    @property
    def study(self) -> Path:
        """Nobody has answered. rating_page.py times a study that is under way."""
        return self._kept(
            "study", lambda path: annotation.rate(self.folder, study=path, port=0).stop()
        )

    @property
    def encoder(self) -> Path:
        """Tiny and random, so that the time is corpuskit's own."""
        sys.path.append(str(Path(__file__).parents[1] / "tests"))
        from tiny import tiny_encoder

        return self._kept("encoder", tiny_encoder)

    @property
    def config(self) -> list[Any]:
        return ["quick", {"encoder": str(self.encoder), "folds": 1}]

    @property
    def run(self) -> Path:
        def write(path: Path) -> None:
            recipes.train("layer-pool", self.corpus, out=path, config=self.config)

        return self._kept("run", write)
