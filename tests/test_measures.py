"""What all measures share: sources, screening, the cache, workers and the command."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from synthetic import command
from voices import RATE, VOWELS, vowel, write_corpus

import corpuskit
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.formats.table import csv_bytes
from corpuskit.measures.jobs import Measure
from corpuskit.measures.registry import MEASURES, measure_named, parsed_settings, settings_of
from corpuskit.measures.run import run
from corpuskit.measures.tables import write_table
from corpuskit.progress import progress

ACOUSTIC = [corpuskit.formants, corpuskit.pitch, corpuskit.intensity, corpuskit.voice_quality]
VALUE = dict(zip(ACOUSTIC, ["f1", "f0", "intensity_db", "jitter_local"], strict=True))


@pytest.fixture
def spoken(tmp_path):
    rows = [{"id": f"u{i}", "speaker": "A", "sex": "male", "step": "x"} for i in range(3)]
    return write_corpus(tmp_path / "spoken", rows)


@pytest.fixture
def counting():
    calls = []

    def loudest(signal, *, power):
        calls.append(signal.start)
        return {"top": signal.samples.max() ** power, "start": signal.start}

    return calls, lambda stream: Measure("top", stream, loudest, ["top"], one_row=True, speed=1e6)


def test_a_signal_an_utterance_and_a_corpus_agree(spoken):
    utt = spoken["u1"]
    whole = corpuskit.formants(spoken).query("id == 'u1'").reset_index(drop=True)
    assert len(whole) > 40
    for one in (
        corpuskit.formants(utt),
        corpuskit.formants(utt.audio),
        corpuskit.formants(utt.audio.values, RATE),
    ):
        pd.testing.assert_frame_equal(one.loc[:, "time":"b4"], whole.loc[:, "time":"b4"])


def test_the_table_has_metadata_and_settings_and_loses_neither_to_the_other(spoken):
    row = corpuskit.formants("spoken", per="utterance", step=0.005).iloc[2]
    assert row[["corpus", "id", "speaker", "sex"]].tolist() == ["spoken", "u2", "A", "male"]
    assert row[["step", "utterance_step", "ceiling", "window"]].tolist() == [
        0.005,
        "x",
        5000,
        0.025,
    ]


def test_a_cut_keeps_its_times_and_segments_have_their_labels(spoken):
    part = spoken["u0"].between(0.35, 0.55)
    for table in (corpuskit.formants(part), corpuskit.formants(part.audio)):
        assert 0.35 < table["time"].min() < table["time"].max() < 0.55
        assert table["f1"].median() == pytest.approx(VOWELS["a"][0], rel=0.05)
    assert corpuskit.formants(part, per="vowel")["vowel"].tolist() == ["a"]
    table = corpuskit.formants(spoken.segments("phones", ["i", "u"]), per="utterance")
    assert table["segment_label"].tolist() == ["i", "u"] * 3
    np.testing.assert_allclose(table["f2"], [2250, 850] * 3, rtol=0.05)


@pytest.mark.parametrize("measure", ACOUSTIC)
def test_nothing_to_measure_gives_missing_values_and_their_count(measure):
    sound = vowel(VOWELS["a"])
    broken = np.where(np.arange(len(sound)) == 99, np.nan, sound)
    for samples in (np.zeros(RATE), np.full(RATE, 0.3), sound[:160], sound[:0], broken):
        for table in (measure(samples, RATE), measure(samples, RATE, per="utterance")):
            assert table["missing"].tolist() == ["unmeasurable"]
            assert table[VALUE[measure]].isna().all()
            assert table.attrs["missing"] == {"unmeasurable": ["signal"]}
            assert table.attrs["missing_values"] >= 1


@pytest.mark.parametrize(
    "saved",
    [
        lambda y: (y * 2**15).astype(int).tolist(),
        lambda y: (y * 2**23).astype(int).tolist(),
        lambda y: (y * 2**31).astype(np.int32),
        lambda y: np.rint(y * 128 + 128).astype(np.uint8),
        lambda y: y[:, None],
        lambda y: y[None],
    ],
)
def test_samples_are_at_full_scale_however_they_were_read(saved):
    sine = 0.5 * np.sin(2 * np.pi * 210 * np.arange(RATE // 2) / RATE)
    level = corpuskit.intensity(saved(sine), RATE, per="utterance")["intensity_db"][0]
    assert level == pytest.approx(20 * np.log10(0.5 / 2**0.5 / 2e-5), abs=0.05)


def test_clips_around_the_length_of_a_window_do_not_crash():
    sound = vowel(VOWELS["a"])
    for samples in [*range(636, 646), *range(798, 822, 3), *range(1362, 1370), 1922, 1930]:
        tables = [measure(sound[:samples], RATE) for measure in ACOUSTIC]
        tables.append(corpuskit.voice_quality(sound[:samples], RATE, harmonicity="ac"))
        assert all(len(table) for table in tables)


@pytest.mark.parametrize("measure", ACOUSTIC)
def test_an_excluded_stream_gives_no_values(spoken, measure):
    corpus = spoken.override("u1", "audio", "exclude", reason="a cough")
    for source in (corpus, corpus["u1"]):
        for table in (measure(source), measure(source, per="vowel")):
            own = table[table["id"] == "u1"]
            assert own["missing"].tolist() == ["excluded"]
            assert own[VALUE[measure]].isna().all()
            assert table.attrs["missing"] == {"excluded": ["u1"]}


def test_the_cache_serves_a_rerun_and_a_selection_but_not_other_settings(corpus, counting):
    calls, measure = counting
    first = run(measure("audio"), corpus, None, {"power": 1})
    assert first["top"].tolist() == [float(utt.audio.max()) for utt in corpus]
    pd.testing.assert_frame_equal(run(measure("audio"), corpus, None, {"power": 1}), first)
    run(measure("audio"), corpus[1:], None, {"power": 1})
    assert len(calls) == 3
    squared = run(measure("audio"), corpus, None, {"power": 1}, each=lambda _: {"power": [1, 2, 1]})
    assert len(calls) == 4
    np.testing.assert_allclose(squared["top"], first["top"] ** squared["power"], rtol=1e-6)


def test_a_new_alignment_or_a_damaged_file_is_measured_again(corpus, counting):
    calls, measure = counting
    run(measure("egg"), corpus, None, {"power": 1})
    moved = corpus.override(corpus[0].id, "egg", offset=0.25, reason="by ear")
    assert run(measure("egg"), moved, None, {"power": 1})["start"][0] == pytest.approx(-0.25)
    assert len(calls) == 4
    before = run(measure("egg"), corpus, None, {"power": 1})
    for path in corpus.cache.rglob("*.arrow"):
        path.write_bytes(path.read_bytes()[:-40] + bytes(40))
    pd.testing.assert_frame_equal(run(measure("egg"), corpus, None, {"power": 1}), before)
    assert len(calls) == 7


def test_workers_give_the_same_table(spoken, monkeypatch, tmp_path):
    alone = corpuskit.formants(spoken, workers=1)
    monkeypatch.setenv("CORPUSKIT_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr("corpuskit.measures.run._JOB_S", (0, 0.001))
    pd.testing.assert_frame_equal(corpuskit.formants(spoken, workers=2), alone)


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        ((np.zeros(9),), {}, "needs its rate"),
        ((np.zeros((9, 2)), RATE), {}, "one channel"),
        (((np.zeros(9), RATE),), {}, "not this tuple"),
        ((np.zeros(9), 44.1), {}, "at least 2000 Hz"),
        ((__file__,), {}, "is a file"),
        ((np.zeros(9), RATE), {"step": 0}, "step must be from"),
        ((np.zeros(9), RATE), {"window": 25}, "0.5 s"),
        ((np.zeros(9), RATE), {"ceiling": "speaker"}, "no speaker"),
        ((np.zeros(9), RATE), {"pitch_floor": 700}, "under pitch_ceiling"),
        ((np.zeros(9), RATE), {"per": "vowel"}, "no labels"),
        ((np.zeros(9), RATE), {"per": "word"}, "Choices: frame"),
        ((np.zeros(9), RATE), {"vowels": ["a"]}, "go with per"),
    ],
)
def test_a_mistake_is_named(arguments, settings, words):
    with pytest.raises(corpuskit.CorpuskitError, match=words):
        corpuskit.formants(*arguments, **settings)


def test_a_pitch_floor_too_high_for_the_rate_is_named():
    tone = np.sin(np.arange(3000) * 2 * np.pi * 550 / 3000)
    assert corpuskit.voice_quality(tone, 3000, pitch_floor=499)["f0"][0] == pytest.approx(550, 0.01)
    with pytest.raises(UsageError, match="at 3000 Hz, pitch_floor must be under 500 Hz, not 550"):
        corpuskit.voice_quality(tone, 3000, pitch_floor=550)


def test_a_worker_needs_no_pandas():
    code = "import sys, corpuskit.measures.praat_jobs; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_table_written_in_parts_is_the_same_file(tmp_path, monkeypatch):
    table = pd.DataFrame({"vowel": ["a", None, "=b", "e", "ø"], "f1": [1.5, 2, np.nan, 4, 5]})
    monkeypatch.setattr("corpuskit.measures.tables._CELLS_AT_ONCE", 4)
    for rows in (table, table[:4], table[::-1], table[:0]):
        write_table(rows, tmp_path / "vowels.csv")
        assert (tmp_path / "vowels.csv").read_bytes() == csv_bytes(rows)


def test_progress_in_a_notebook_is_one_line_that_is_wiped(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    for every_s, shown in ((60, ""), (0, f"Work: 25%\r{' ' * 9}\r")):
        monkeypatch.setattr("corpuskit.progress._EVERY_S", every_s)
        with progress("Work", 4) as advance:
            advance(1)
        assert capsys.readouterr().err == shown


def test_settings_are_read_from_text():
    def read(*texts):
        return parsed_settings(corpuskit.formants, texts)

    assert read("ceiling=5200", "pitch-floor=60") == {"ceiling": 5200, "pitch_floor": 60}
    assert read("ceiling=speaker", "vowels=i, a:,6", "tier=2") == {
        "ceiling": "speaker",
        "vowels": ["i", "a:", "6"],
        "tier": "2",
    }
    assert read("vowels=6", 'ceiling={"male":4800,"03":4500}') == {
        "vowels": ["6"],
        "ceiling": {"male": 4800, "03": 4500},
    }
    with pytest.raises(UsageError, match="step=fast: input should be a valid number"):
        read("step=fast")
    with pytest.raises(UnknownNameError, match="ceiling"):
        read("celing=5000")
    assert all(settings_of(measure_named(name)) for name in MEASURES)


def test_the_command_writes_a_table_and_replaces_no_file(spoken, tmp_path):
    spoken.override("u2", "audio", "exclude", reason="a cough")
    done = command("measure", "pitch", "spoken", "--out", "f0.csv", "--set", "per=vowel")
    assert "1 utterance excluded by screening (u2)" in done.stdout
    written = (tmp_path / "f0.csv").read_bytes()
    np.testing.assert_allclose(pd.read_csv("f0.csv")["f0"], [110] * 6 + [np.nan], rtol=0.01)
    again = command("measure", "pitch", "spoken", "--out", "f0.csv")
    assert (again.returncode, "--overwrite" in again.stderr) == (1, True)
    assert (tmp_path / "f0.csv").read_bytes() == written
