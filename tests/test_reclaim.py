import os
import pickle
import shutil
import time

import pandas as pd
import pytest
from remains import files, held, pieces, seen
from test_removal import write_sounds
from test_tiers import write as write_grid
from typer.testing import CliRunner

import corpuskit
from corpuskit.cli import app
from corpuskit.errors import StoreError

SPEAKERS = {"a": "Otto", "b": "Otto", "c": "Ida"}


def size(folder):
    return sum(map(len, files(folder).values()))


@pytest.fixture
def retaken(tmp_path):
    """A corpus whose b was rated, labelled and recorded again, and the first take's samples."""
    corpus = write_sounds(tmp_path / "s", SPEAKERS, [0, 1, 2])
    ids, first = corpus.utterances.index, pieces(tmp_path / "s/b.wav")
    ratings = pd.DataFrame({"utterance": ids, "rater": "x", "dimension": "pleasure", "value": 3.0})
    write_grid(tmp_path / "b.TextGrid", {"word": [(0.1, 0.2, "typed")]}, 0.5)
    corpus = corpus.add_ratings(ratings, labels={"pleasure": pd.Series(3.0, ids)})
    corpus.add_tiers("b.TextGrid").override("b", "audio", "keep", reason="fine")
    return write_sounds(tmp_path / "s", SPEAKERS, [0, 3, 2]), first


def test_replaced_data_goes_and_what_people_typed_stays(retaken, tmp_path):
    corpus, first = retaken
    (corpus.path / ".incoming/killed").mkdir(parents=True)
    (corpus.path / ".incoming/killed/x.part").write_bytes(bytes(1000))
    (corpus.path / f"shards/{'0' * 32}.h5").write_bytes(bytes(500))
    (corpus.path / "tables/mine.parquet").write_bytes(pd.DataFrame({"a": [1]}).to_parquet())
    before, state, unread = seen(corpus), files(corpus.path), pickle.dumps(corpus)
    planned = corpuskit.reclaim("c", dry_run=True)
    assert files(corpus.path) == state and held(first, corpus.path) == 1

    done = corpuskit.reclaim("c")
    lines = {one.what: one for one in done.freed}
    assert lines["replaced recordings"].count == 1
    assert lines["replaced recordings"].bytes == pytest.approx(16_000, abs=100)
    assert (lines["files that a crash left"].count, lines["files that a crash left"].bytes) == (
        2,
        1500,
    )
    assert [one.count for one in planned.freed] == [one.count for one in done.freed]
    assert sum(map(len, state.values())) - size(corpus.path) == pytest.approx(done.bytes, abs=1500)
    assert held(first, corpus.path) == 0 and corpuskit.verify("c").ok
    assert (corpus.path / "tables/mine.parquet").exists()
    assert repr(corpuskit.reclaim("c")) == "There is nothing to reclaim."
    # Also as it was loaded before, and as a worker gets that.
    assert seen(corpuskit.load("c")) == seen(corpus) == seen(pickle.loads(unread)) == before

    back = write_sounds(tmp_path / "s", SPEAKERS, [0, 1, 2])
    assert (back["b"].labels["pleasure"], back.tiers["label"].tolist()) == (3, ["typed"])
    assert back.findings.empty and len(back.ratings) == 3 and held(first, corpus.path) == 1


def test_an_older_state_says_to_load_again(retaken, tmp_path):
    corpus, _ = retaken
    unread, utt = pickle.dumps(corpus), corpus["b"]
    assert utt.audio.size == 8000
    write_sounds(tmp_path / "s", SPEAKERS, [0, 4, 2])
    corpuskit.reclaim("c")
    for read in (lambda: utt.audio, lambda: pickle.loads(unread).utterances):
        with pytest.raises(StoreError, match=r"Load .*again"):
            read()


def test_old_tables_stay_while_a_current_one_is_damaged(retaken):
    corpus, _ = retaken
    (corpus.path / f"tables/{corpus.catalog.manifest.tables['tiers']}.parquet").write_bytes(b"x")
    state = files(corpus.path)
    with pytest.raises(StoreError, match="tiers table"):
        corpuskit.reclaim("c")
    assert files(corpus.path) == state


def age(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * 86_400,) * 2)


def test_caches(tmp_path):
    corpus, cache = write_sounds(tmp_path / "s", SPEAKERS, [0, 1, 2]), tmp_path / "cache"
    gone = corpuskit.load(shutil.copytree(corpus.path, tmp_path / "gone"))
    for one, rate in ((corpus, 16_000), (corpus, 8000), (gone, 16_000)):
        one.signals("audio", rate=rate)
    # As versions without a folder for each copy left it, and as another program might.
    shutil.copytree(corpus.cache / "audio-8000hz", corpus.cache.with_name("audio-8000hz"))
    foreign = cache / ("0" * 32) / "data/precious.arrow"
    foreign.parent.mkdir(parents=True)
    foreign.touch()
    age(cache, 29)
    assert [one.what for one in corpuskit.reclaim_caches().freed] == [
        "cache files of earlier versions"
    ]
    age(cache, 31)
    shutil.rmtree(gone.path)
    corpuskit.load("c").signals("audio")
    state = files(cache)
    assert f"{gone.path}, which is gone" in repr(corpuskit.reclaim_caches(dry_run=True))
    assert files(cache) == state
    done = corpuskit.reclaim_caches()
    assert done.bytes == sum(map(len, state.values())) - size(cache)
    assert [path.parent for path in cache.rglob("*.pack")] == [corpus.cache / "audio-16000hz"]
    assert corpuskit.reclaim("c", unused_days=0).freed[-1].what == "cache files"
    assert not any(cache.rglob("*.pack")) and foreign.exists()


def test_the_command_deletes_nothing_unasked(retaken):
    corpus, first = retaken
    shown = CliRunner().invoke(app, ["reclaim", "c"])
    assert "replaced recordings: 1" in shown.output and "--yes" in str(shown.exception)
    assert CliRunner().invoke(app, ["reclaim", "c", "--dry-run", "--yes"]).exit_code == 0
    assert held(first, corpus.path) == 1
    assert CliRunner().invoke(app, ["reclaim", "c", "--yes"]).output.startswith("Freed")
    assert held(first, corpus.path) == 0
    assert "nothing to reclaim" in CliRunner().invoke(app, ["reclaim"]).output
