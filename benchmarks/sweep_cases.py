"""A case for every command and public function. Its name's first word says which it covers."""

import inspect
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import corpuskit_annotation as annotation
import corpuskit_recipes as recipes
import pandas as pd

import corpuskit
from corpuskit import Corpus, Utterance

STREAMS = ["audio", "egg", "ema"]
FORMATS = ("wav", "csv", "parquet", "mview", "netcdf", "lhotse", "huggingface")

COMMANDS = {
    "demo": "demo {out}",
    "check": "check {source}",
    "ingest": "ingest {source} --out {out}",
    "ingest (nothing new)": "ingest {source} --out {copy}",
    "list": "list",
    "info": "info {folder}",
    "info --findings": "info {folder} --findings",
    "info ID": "info {folder} AAFNE01",
    "report": "report {folder} --out {out}.html",
    "verify": "verify {folder}",
    "label": "label {copy} {sheet}",
    "override": "override {copy} AAFNE01 egg exclude --reason Heard",
    "relink": "relink {demo} {home}/demo-source",
    "layouts": "layouts",
    "prepare": "prepare {copy}",
    "tiers": "tiers {copy} {source}/tiers",
    "split": "split {copy}",
    "reclaim": "reclaim {copy} --yes",
    "remove-speaker": "remove-speaker {copy} AA --yes",
    "readmit-speaker": "readmit-speaker {without_speaker} AA",
    **{f"export {f}": f"export {{folder}} --format {f} --out {{out}}" for f in FORMATS},
    **{
        f"export {f} (a long take)": f"export {{take_folder}} --format {f} --excluded --out {{out}}"
        for f in FORMATS
    },
    "features": "features ef-ken {folder} --out {out}.csv",
    "measure": "measure egg-cycles {folder} --out {out}.csv",
    "formants": "formants {folder} --out {out}",
    "ratings": "ratings {ratings_file} --scl90 {scl90} --corpus {copy} --out {out}",
    "rate --export": "rate {folder} --study {study} --export {out}.csv",
    "train": "train layer-pool {folder} --config quick --encoder {encoder} --folds 1 --out {out}",
    "ablate": "ablate baselines ema {folder} --set network.epochs=1 --folds 1 --out {out}",
    "predict": "predict {run} {folder} --out {out}.csv",
    "compare": "compare {run}",
}


def _serve(folder: Path, out: Path) -> None:
    """Until the links are shown."""
    words = ["-m", "corpuskit", "rate", folder, "--study", out, "--port", "0"]
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True) as server:
        started = any("Ctrl+C" in line for line in server.stdout)
        server.kill()
    assert started


def _on_cluster(corpus: Corpus) -> None:
    from distributed import LocalCluster

    with LocalCluster(dashboard_address=None) as cluster, corpuskit.on_cluster(cluster):
        corpuskit.egg_cycles(corpus)


def _add_ratings(own: Corpus) -> None:
    rows = pd.DataFrame({"utterance": own.utterances.index, "rater": "r1", "counted": True})
    rows = rows.assign(dimension="pleasure", value=4.0, choice=None, time=1.0)
    own.add_ratings(rows, labels={"pleasure": rows.set_index("utterance")["value"]})


def _properties(kind: type) -> list[str]:
    return [n for n, one in vars(kind).items() if n[0] != "_" and not inspect.isfunction(one)]


MEASURES = ["formants", "pitch", "intensity", "voice_quality", "egg_cycles", "egg_summary"]
MEASURES += ["kinematics", "gestures"]

CALLS: dict[str, Callable[..., Any]] = {
    "rate (until it serves)": _serve,
    "corpuskit.align": lambda sounds: corpuskit.align(*sounds),
    "corpuskit.check_folder": lambda source: corpuskit.check_folder(source),
    "corpuskit.ingest_folder": lambda source, out: corpuskit.ingest_folder(source, out=out),
    "corpuskit.on_cluster": _on_cluster,
    "corpuskit.corpora": lambda: corpuskit.corpora(),
    "corpuskit.load": lambda folder: corpuskit.load(folder),
    "corpuskit.verify": lambda folder: corpuskit.verify(folder),
    "corpuskit.reclaim": lambda copy: corpuskit.reclaim(copy),
    "corpuskit.reclaim_caches": lambda: corpuskit.reclaim_caches(),
    "corpuskit.remove_speaker": lambda copy: corpuskit.remove_speaker(copy, "AA"),
    "corpuskit.readmit_speaker": lambda without_speaker: corpuskit.readmit_speaker(
        without_speaker, "AA"
    ),
    "corpuskit.read_ema": lambda take_source: corpuskit.read_ema(
        take_source / "matfiles/AAFNE01.mat"
    ),
    "corpuskit.read_tiers": lambda take_source: corpuskit.read_tiers(
        take_source / "tiers/AAFNE01.TextGrid"
    ),
    "corpuskit.prepare_ema": lambda own: corpuskit.prepare_ema(own),
    "corpuskit.unprepare_ema": lambda prepared: corpuskit.unprepare_ema(prepared),
    **{f"corpuskit.{n}": lambda corpus, *, n=n: getattr(corpuskit, n)(corpus) for n in MEASURES},
    "corpuskit.egg_waveform": lambda take: corpuskit.egg_waveform(take),
    "corpuskit.features": lambda corpus: corpuskit.features(corpus, "log-mel"),
    "corpuskit.compare_formants": lambda corpus: corpuskit.compare_formants(corpus, voice=False),
    "corpuskit.normalise_formants": lambda vowels: corpuskit.normalise_formants(vowels),
    "corpuskit.vowel_space_area": lambda vowels: corpuskit.vowel_space_area(vowels),
    "corpuskit.write_report": lambda corpus, out: corpuskit.write_report(corpus, f"{out}.html"),
    "corpuskit.export_corpus": lambda corpus, out: corpuskit.export_corpus(
        corpus.usable(), out, format="wav", tracks=["tongue_tip.z"]
    ),
    **{f"Corpus.{n}": lambda corpus, *, n=n: getattr(corpus, n) for n in _properties(Corpus)},
    "Corpus.usable": lambda corpus: corpus.usable(*STREAMS),
    "Corpus.select": lambda corpus: corpus.select(speaker="AA", emotion=["anger", "neutral"]),
    "Corpus.segments": lambda corpus: list(corpus.segments("phone", "a")),
    "Corpus.split": lambda corpus: list(corpus.split()),
    "Corpus.split_from": lambda corpus, sheet: list(corpus.split_from(sheet)),
    "Corpus.batches": lambda corpus: deque(corpus.batches(STREAMS, duration=1, shuffle=True), 0),
    "Corpus.torch_dataset": lambda corpus: deque(corpus.torch_dataset(STREAMS).loader(), 0),
    "Corpus.signals": lambda corpus: corpus.signals("egg"),
    "Corpus.add_labels": lambda own, sheet: own.add_labels(sheet),
    "Corpus.add_ratings": _add_ratings,
    "Corpus.add_tiers": lambda own, source: own.add_tiers(source / "tiers"),
    "Corpus.add_split": lambda own: own.add_split("by-text", own.split("text")),
    "Corpus.override": lambda own: own.override("AAFNE01", "egg", offset=0.01, reason="Heard"),
    "Corpus.add_overrides": lambda own, sheet: own.add_overrides(sheet),
    "Corpus.relink_video": lambda demo, home: corpuskit.load(demo).relink_video(
        home / "demo-source"
    ),
    "Corpus.after": lambda corpus: corpus[::2].after(corpus.catalog.manifest),
    **{
        f"Utterance.{n}": lambda utterances, *, n=n: deque((getattr(u, n) for u in utterances), 0)
        for n in _properties(Utterance)
    },
    "Utterance.channels": lambda take: take.channels("egg"),
    "Utterance.between": lambda utterances: [u.between(0.2, 0.4).audio for u in utterances],
    "Utterance.plot": lambda take, out: take.plot().savefig(out),
    "Utterance.plot_sagittal": lambda take, out: take.plot_sagittal().savefig(out),
    "annotation.read_ratings": lambda ratings_file: annotation.read_ratings(ratings_file),
    "annotation.read_scl90": lambda scl90: annotation.read_scl90(
        scl90, [f"r{n:02}" for n in range(20)]
    ),
    "annotation.analyse": lambda ratings: annotation.analyse(ratings),
    "annotation.write_report": lambda analysis, out: annotation.write_report(analysis, out),
    "annotation.conclusions": lambda analysis: annotation.conclusions(analysis),
    "annotation.store": lambda analysis: annotation.store(analysis),
    "annotation.stepwise": lambda factors: annotation.stepwise(factors.iloc[:, :9], factors["Q15"]),
    "annotation.permutation_test": lambda factors: annotation.permutation_test(
        factors.iloc[:, :9], factors.iloc[:, 9:]
    ),
    "annotation.rate": lambda corpus, out: annotation.rate(corpus, study=out, port=0).stop(),
    "annotation.study_answers": lambda study: annotation.study_answers(study=study),
    "recipes.config_of": lambda: recipes.config_of("wdee"),
    "recipes.encode": lambda corpus, encoder: recipes.encode(corpus, str(encoder), layers=[3]),
    "recipes.train": lambda corpus, config, out: recipes.train(
        "layer-pool", corpus, out=out, config=config
    ),
    "recipes.ablate": lambda corpus, out: recipes.ablate(
        "baselines", "ema", corpus, out=out, config={"folds": 1, "network": {"epochs": 1}}
    ),
    "recipes.predict": lambda run, corpus: recipes.predict(run, corpus),
    "recipes.load_run": lambda run: recipes.load_run(run).metrics,
    "recipes.compare": lambda run: recipes.compare(run),
}


def uncovered() -> list[str]:
    """The commands, functions, and members of Corpus and Utterance that have no case."""
    import typer

    from corpuskit.cli import add_outer_commands, app

    add_outer_commands()
    public = set(typer.main.get_command(app).commands)
    for name, package in {
        "corpuskit": corpuskit,
        "annotation": annotation,
        "recipes": recipes,
    }.items():
        # Classes start with a capital. Asking each what it is would need every extra.
        public |= {f"{name}.{one}" for one in package.__all__ if one[0].islower()}
    for kind in (Corpus, Utterance):
        public |= {f"{kind.__name__}.{name}" for name in vars(kind) if name[0] != "_"}
    return sorted(public - {name.split()[0] for name in COMMANDS | CALLS})
