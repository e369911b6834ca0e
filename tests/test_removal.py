"""Synthetic speakers withdraw their consent."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr
from remains import files, held, pieces, runs, seen
from synthetic import found, sweep, write_ag501
from test_tiers import write as write_grid
from typer.testing import CliRunner

import corpuskit
from corpuskit.cli import app
from corpuskit.demo.writers import write_video, write_wav
from corpuskit.errors import StoreError, UnknownNameError, UsageError

LAYOUT = """
id = "{folder}_{n}"
[files]
audio = "wav/{n}"
egg = "egg/{n}"
ema = "pos/{n}"
video = "video/{n}"
[labels]
speaker = "{folder}"
[ema]
sensors = { lip = 1 }
sittings.Wilhelmina = { tongue = 2 }
"""
DIALOGUE = '[files]\naudio = "{id}"\ncuts = "{id}_cuts"\n'


def write_sweep(folder, number, seed):
    write_ag501(folder, number, sweep(seed), egg=f"egg/{number:04}.wav")


def samples_of(folder):
    ema = (np.fromfile(path, "<f4", offset=402).reshape(-1, 112) for path in folder.glob("pos/*"))
    sounds = (pieces(path, every=9973) for path in folder.glob("*/000[12].wav"))
    return [piece for some in (*sounds, *(runs(one, 97) for one in ema)) for piece in some]


def annotated(corpus):
    """With something in every table, for each speaker."""
    ids = corpus.utterances.index
    corpus = corpus.add_labels(pd.DataFrame({"note": "about " + ids}, ids))
    ages = pd.DataFrame({"speaker": ["Wilhelmina", "Otto"], "town": ["Wilhelmshaven", "Ulm"]})
    corpus = corpus.add_labels(ages, by="speaker")
    ratings = pd.DataFrame({"utterance": ids, "rater": "x", "dimension": "pleasure", "value": 3.0})
    verdicts = {"stream": "audio", "check": "pleasure", "severity": "warning", "message": "Low."}
    corpus = corpus.add_ratings(
        ratings,
        labels={"pleasure": pd.Series(3.0, ids)},
        findings=pd.DataFrame({"utterance": ids, **verdicts}),
    )
    for id in ids:
        write_grid(Path(f"{id}.TextGrid"), {"word": [(0.1, 0.2, f"said by {id}")]}, 1.0)
    corpus = corpus.add_tiers([f"{id}.TextGrid" for id in ids])
    corpus = corpus.add_split("mine", corpus.split("random", folds=2))
    decisions = {"stream": "ema", "action": "keep", "reason": "seen in " + ids}
    return corpuskit.prepare_ema(corpus.add_overrides(pd.DataFrame(decisions, ids)))


def test_nothing_of_the_speaker_is_left_and_the_others_are_as_they_were(tmp_path):
    source, cache = tmp_path / "source", tmp_path / "cache"
    hers = source / "Wilhelmina"
    for seed, (name, n) in enumerate((n, i) for n in ("Otto", "Wilhelmina") for i in (1, 2)):
        write_sweep(source / name, n, seed)
    write_video(hers / "video/0001.mp4", sweep(2).ema)
    (hers / "consent form.txt").touch()
    (hers / "wav/0009.wav").write_bytes(b"broken")
    (source / "notes.txt").touch()
    (source / "corpuskit.toml").write_text(LAYOUT)
    corpus = annotated(corpuskit.ingest_folder(source, name="c").corpus)
    samples = samples_of(hers)
    write_sweep(hers, 2, seed=4)
    corpus = corpuskit.ingest_folder(source, name="c").corpus
    own = corpus.select(speaker="Wilhelmina")
    samples += samples_of(hers)
    samples += runs(own.signals("audio")["Wilhelmina_0001"], 9973)
    words = ["Wilhelm", "consent", own[0].video.hash, *own.recordings]
    corpuskit.intensity(corpus)
    assert held(samples, corpus.path, cache) == held(words, corpus.path, cache) == 1
    before, untouched = seen(corpus.select(speaker="Otto")), files(source)

    state = files(corpus.path) | files(cache)
    planned = corpuskit.remove_speaker("c", "Wilhelmina", dry_run=True)
    assert files(corpus.path) | files(cache) == state
    done = corpuskit.remove_speaker("c", "Wilhelmina")

    assert (done.rows, done.freed) == (planned.rows, planned.freed)
    assert (done.rows["utterances"], done.rows["recordings"], done.rows["leftovers"]) == (2, 9, 2)
    assert held([*samples, *words], corpus.path, cache) == 0
    assert not any(path.is_file() for path in cache.rglob("*"))
    assert corpuskit.verify("c").ok and seen(corpuskit.load("c")) == before
    assert held(["notes.txt"], corpus.path) == 1 and files(source) == untouched
    assert {*done.source_files} == {*hers.glob("*/000[12].*")}
    assert "7 source files" in repr(done) and "rating studies" in repr(done)
    for shard in corpus.path.glob("shards/*"):
        with xr.open_dataset(shard, engine="h5netcdf") as opened:
            assert opened["audio_int16_48000hz_1_recording"].size == 2

    # Neither her folder comes back, nor a new sweep of hers, nor her files under another name.
    (source / "corpuskit.toml").unlink()
    write_sweep(hers, 3, seed=5)
    shutil.copytree(hers, source / "Anon", ignore=shutil.ignore_patterns("000[39].*", "con*"))
    again = corpuskit.ingest_folder(source, name="c")
    assert again.leftovers.set_index("source").at["(4 takes)", "cause"].startswith("left out")
    assert seen(again.corpus) == before and held([*samples, *words], corpus.path) == 0
    with pytest.raises(UsageError, match=r"Every take .* removed"):
        corpuskit.ingest_folder(hers, name="c")

    shutil.rmtree(source / "Anon")
    corpuskit.readmit_speaker("c", "Wilhelmina")
    assert corpuskit.ingest_folder(source, name="c").added == 3


def write_dialogue(folder, turns, seed=0):
    """Eight seconds of noise, cut into turns of (start, stop, speaker)."""
    write_wav(folder / "talk.wav", np.random.default_rng(seed).normal(0, 0.1, 128_000), 16_000)
    rows = "".join(f"{start},{stop},{speaker}\n" for start, stop, speaker in turns)
    (folder / "talk_cuts.csv").write_text(f"start,stop,speaker\n{rows}")
    (folder / "corpuskit.toml").write_text(DIALOGUE)
    return corpuskit.ingest_folder(folder, name="c").corpus


TURNS = [(0.5, 2, "Otto"), (2, 4, "Wilhelmina"), (5, 6, "Otto"), (6.5, 7.5, "Ida")]


def test_a_dialogue_keeps_only_the_others_turns(tmp_path):
    corpus, talk = write_dialogue(tmp_path / "s", TURNS), tmp_path / "s/talk.wav"
    ids = corpus.utterances.index
    corpus = corpus.add_labels(pd.DataFrame({"note": "about " + ids}, ids))
    before, hers = seen(corpus.select(speaker=["Otto", "Ida"])), pieces(talk, 2, 5)
    assert held(hers, corpus.path) == 1
    assert corpuskit.remove_speaker("c", "Wilhelmina").shared == 1
    assert held([*hers, "Wilhelmina", "talk_002"], corpus.path) == 0
    assert seen(corpuskit.load("c")) == before
    with pytest.raises(StoreError, match="has been removed"):
        corpus.add_labels(pd.DataFrame({"mood": "calm"}, ids))

    # A longer turn makes ingest read the whole file again.
    grown = write_dialogue(tmp_path / "s", [*TURNS[:2], (4.75, 6, "Otto"), TURNS[3]])
    assert held([*hers, "Wilhelmina"], corpus.path) == 0
    assert found(grown) >= {("talk_003", "audio", "silenced", "error")}
    assert grown.findings.query("check == 'silenced'")["value"].tolist() == [0.25]
    with pytest.raises(UsageError, match="new corpus"):
        corpuskit.readmit_speaker("c", "Wilhelmina")

    # The same talk, exported anew, is not known by its samples.
    kept = seen(grown)["talk_001", "audio"]
    anew = write_dialogue(tmp_path / "s", TURNS, seed=1)
    assert held(pieces(talk), corpus.path) == 0 and seen(anew)["talk_001", "audio"] == kept
    assert "also holds a speaker who was removed" in anew["talk_001"].findings["message"].iloc[0]

    for name in ("Ida", "Otto"):
        corpuskit.remove_speaker("c", name)
    empty = corpuskit.load("c")
    assert len(empty) == len(empty.usable()) == 0 and "0 utterances" in repr(empty)
    assert corpuskit.verify("c").ok and not any(corpus.path.glob("shards/*"))


@pytest.mark.parametrize("choice", ["silence", "keep"])
def test_overlapping_speech_is_the_users_choice(tmp_path, choice):
    corpus = write_dialogue(tmp_path / "s", [(0.5, 2.5, "Otto"), *TURNS[1:]])
    talk, state = tmp_path / "s/talk.wav", files(corpus.path)
    right = soundfile.read(talk, dtype="float32")[0][8000:40_000]
    with pytest.raises(UsageError, match=r"talk_001 \(audio, 0.50 s\)"):
        corpuskit.remove_speaker("c", "Wilhelmina")
    assert files(corpus.path) == state
    done = corpuskit.remove_speaker("c", "Wilhelmina", overlaps=choice)
    after, silenced = corpuskit.load("c"), choice == "silence"
    right[24_000:] *= not silenced
    assert (after["talk_001"].audio.values == right).all()
    assert after.status.at["talk_001", "audio"] == ("excluded" if silenced else "usable")
    assert ("in common with talk_001" in repr(done)) != silenced
    assert held(pieces(talk, 2 if silenced else 2.5, 4), corpus.path) == 0


def test_an_earlier_take_inside_an_egg_file_that_another_speaker_uses(tmp_path):
    """Even after reclaiming has deleted the tables that told whose it was."""
    folder = tmp_path / "s"
    devices = [write_ag501(folder, number).device for number in (1, 2, 3)]
    write_wav(folder / "egg/all.wav", np.concatenate(devices), 44_100)
    (folder / "metadata.csv").write_text("sweep,speaker\n1,Otto\n2,Wilhelmina\n3,Otto\n")
    corpuskit.ingest_folder(folder, name="c")
    write_ag501(folder, 2, sweep(4), egg="egg/again.wav")
    corpus = corpuskit.ingest_folder(folder, name="c").corpus
    assert corpus["s_0002"].egg.attrs["source"] == "egg/again.wav"
    corpuskit.reclaim("c")
    start, stop = np.cumsum([len(one) for one in devices[:2]]) / 44_100
    hers = pieces(folder / "egg/all.wav", start + 0.125, stop - 0.125, every=4999)
    before = seen(corpus.select(speaker="Otto"))
    assert held(hers, corpus.path) == 1
    corpuskit.remove_speaker("c", "Wilhelmina")
    assert held([*hers, "Wilhelmina", "s_0002"], corpus.path) == 0
    assert seen(corpuskit.load("c")) == before
    (folder / "metadata.csv").write_text("sweep,speaker,take\n1,Otto,a\n2,Wilhelmina,b\n3,Otto,c\n")
    again = corpuskit.ingest_folder(folder, name="c")
    assert (again.changed, found(again.corpus), held(hers, corpus.path)) == (2, set(), 0)


def write_sounds(folder, speakers, seeds):
    """Half a second of noise for each id. Without a seed, its file is left as it is."""
    for id, seed in (pair for pair in zip(speakers, seeds, strict=True) if pair[1] is not None):
        write_wav(folder / f"{id}.wav", np.random.default_rng(seed).normal(0, 0.1, 8000), 16_000)
    rows = "".join(f"{id},{speaker}\n" for id, speaker in speakers.items())
    (folder / "list.csv").write_text(f"file,speaker\n{rows}")
    return corpuskit.ingest_folder(folder, layout="plain", name="c").corpus


def test_copies_and_names_in_other_rows(tmp_path):
    """A recording that was stored twice has one row, and a twin's finding names the other."""
    speakers = {"first": "Otto", "hers": "Wilhelmina", "twin": "Otto"}
    write_sounds(tmp_path / "s", speakers, [0, 1, 1])
    corpus = write_sounds(tmp_path / "s", speakers | {"later": "Wilhelmina"}, [None] * 3 + [1])
    corpus.override("first", "audio", "exclude", reason="Wilhelmina coughs")
    (corpus.path / "report.html").touch()
    assert len(list(corpus.path.glob("shards/*"))) == 2
    done = corpuskit.remove_speaker("c", "Wilhelmina", overlaps="silence")
    assert held([*pieces(tmp_path / "s/hers.wav"), "hers", "later"], corpus.path) == 0
    assert "overrides.reason (1)" in repr(done) and "report.html" in repr(done)


def test_damage_is_not_copied_under_a_good_hash(tmp_path):
    corpus = write_sounds(tmp_path / "s", {"a": "Otto", "b": "Wilhelmina"}, [0, 1])
    (shard,) = corpus.path.glob("shards/*")
    shard.write_bytes(shard.read_bytes().replace(pieces(tmp_path / "s/a.wav")[0], bytes(64)))
    with pytest.raises(StoreError, match="--repair"):
        corpuskit.remove_speaker("c", "Wilhelmina")
    corpuskit.ingest_folder(tmp_path / "s", name="c", repair=True)
    corpuskit.remove_speaker("c", "Wilhelmina")
    assert held(pieces(tmp_path / "s/a.wav"), corpus.path) == 1


def test_the_cache_of_a_moved_corpus_goes_too(tmp_path):
    corpus = write_sounds(tmp_path / "s", {"a": "Otto", "b": "Wilhelmina"}, [0, 1])
    hers = runs(corpus.signals("audio")["b"])
    assert held(hers, tmp_path / "cache") == 1
    corpuskit.remove_speaker(shutil.move(corpus.path, tmp_path / "moved"), "Wilhelmina")
    assert held(hers, tmp_path / "cache") == 0


def test_the_command_asks_first(tmp_path, monkeypatch):
    write_sounds(tmp_path / "s", {"a": "Otto", "b": "Wilhelmina"}, [0, 1])

    def run(*words, answer=None):
        return CliRunner().invoke(app, ["remove-speaker", "c", *words], input=answer)

    assert isinstance(run("wilhelmina", "--yes").exception, UnknownNameError)
    assert "would remove the speaker Wilhelmina: 1 utterance" in run("Wilhelmina").output
    assert "--yes" in str(run("Wilhelmina", answer="y\n").exception)
    listed = run("Wilhelmina", "--yes", "--dry-run", "--files").output
    assert listed.endswith(f"Source files:\n{tmp_path / 's/b.wav'}\n")
    monkeypatch.setattr("corpuskit.cli.upkeep._on_terminal", lambda: True)
    assert run("Wilhelmina", answer="\n").exit_code == 1
    assert len(corpuskit.load("c")) == 2
    assert "Removed the speaker" in run("Wilhelmina", answer="y\n").output
    assert len(corpuskit.load("c")) == 1
    assert "0 utterances" in run("Wilhelmina", "--yes").output
