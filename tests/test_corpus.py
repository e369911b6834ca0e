import pickle
import shutil

import matplotlib.pyplot as plt
import numpy as np
import pytest
from synthetic import OFFSET, write_ag501

import corpuskit
from corpuskit import CorpuskitError
from corpuskit.demo.writers import write_video
from corpuskit.store.shard import Stored


def ids(corpus):
    return corpus.utterances.index.tolist()


def test_a_miss_says_where_it_looked_and_what_to_do(tmp_path):
    with pytest.raises(FileNotFoundError) as miss:
        corpuskit.load("stem-e2va")
    assert str(tmp_path / "home" / "stem-e2va") in str(miss.value)
    assert "corpuskit ingest" in str(miss.value)


def test_a_raw_folder_of_the_same_name_does_not_hide_the_corpus(corpus, tmp_path):
    (tmp_path / "stem-e2va").mkdir()
    assert len(corpuskit.load("stem-e2va")) == 3


def test_select(demo):
    chosen = demo.select(speaker="S2", emotion=["anger", "neutral"])
    assert ids(chosen) == [f"S2_000{n}" for n in (1, 2, 3, 7, 8, 9)]
    assert (len(chosen), len(demo)) == (6, 36)
    assert ("S2_0001" in chosen, "S1_0001" in chosen, "x" in demo) == (True, False, False)
    assert set(chosen.findings["utterance"]) == {"S2_0003", "S2_0009"}
    assert [utt.id for utt in chosen] == ids(chosen)
    assert ids(chosen.select(speaker="S1")) == []
    assert "0 utterances" in repr(chosen.select(id=[]))


def test_slips_are_told_with_the_choices(demo):
    with pytest.raises(KeyError, match=r"'angry'\. Choices: anger, happy"):
        demo.select(emotion="angry")
    with pytest.warns(UserWarning, match="angry"):
        assert len(demo.select(emotion=["angry", "happy"])) == 9
    with pytest.raises(KeyError, match="column 'mood'"):
        demo.select(mood="x")
    with pytest.raises(KeyError, match=r"Did you mean .*S1_0001"):
        demo["s1_0001"]
    with pytest.raises(KeyError, match="audio, egg"):
        demo.usable("EGG")
    with pytest.raises(LookupError, match="has no ema"):
        _ = demo["S3_0012"].ema


def test_a_stream_is_excluded_and_not_its_utterance(demo):
    assert set(ids(demo)) - set(ids(demo.usable("egg"))) == {"S1_0003", "S1_0006", "S2_0003"}
    assert set(ids(demo)) - set(ids(demo.usable("audio"))) == {"S2_0006"}
    assert demo.status.loc["S3_0012"].tolist() == ["usable", "usable", "absent", "usable"]
    assert len(demo.usable()) == 29
    assert not demo["S2_0003"].alignment.ok


def test_a_users_edits_do_not_reach_the_corpus(demo):
    table, findings = demo.utterances, demo.findings
    table.loc["S1_0001", "speaker"], findings["severity"] = "changed", "warning"
    assert demo.utterances.loc["S1_0001", "speaker"] == "S1"
    assert "error" in demo.findings["severity"].tolist()


def test_times_are_on_the_microphones_clock(corpus):
    utt = corpus["ABFNE01"]
    assert (utt.audio.dtype, utt.egg.dtype, utt.audio.dims) == (np.float32, np.float32, ("time",))
    np.testing.assert_array_equal(utt.audio.time, np.arange(utt.audio.size) / 48_000)
    np.testing.assert_allclose(utt.egg.time, np.arange(utt.egg.size) / 44_100 - OFFSET, atol=1e-5)


def test_between_keeps_times_and_reads_only_its_span(demo, monkeypatch):
    utt = demo["S1_0001"]
    part = utt.between(0.5, 1.0)
    for name in ("audio", "egg", "ema"):
        whole = getattr(utt, name)
        assert getattr(part, name).identical(whole.sel(time=(whole.time >= 0.5) & (whole.time < 1)))
    assert (part.duration, part.video.frames) == (0.5, range(13, 25))
    assert part.between(0.9, 5).audio.size == 4800
    assert utt.between(50, 60).ema.sizes["time"] == 0
    spans, read = [], Stored.read
    monkeypatch.setattr(
        Stored, "read", lambda self, folder, span: spans.append(span) or read(self, folder, span)
    )
    assert (part.audio.size, spans) == (24_000, [range(24_000, 48_000)])
    with pytest.raises(CorpuskitError, match="no later than"):
        utt.between(1, 0.5)


def test_pickles_are_small(demo):
    chosen = demo.select(speaker="S3")
    assert len(pickle.dumps(chosen)) < 2000
    assert ids(pickle.loads(pickle.dumps(chosen))) == ids(chosen)
    part = chosen[0].between(0, 1)
    assert pickle.loads(pickle.dumps(part)).egg.identical(part.egg)


def test_reprs(demo):
    assert "Corpus corpus (synthetic): 36 utterances" in repr(demo)
    assert "33 usable, 3 excluded" in demo._repr_html_()
    assert "not aligned (excluded)" in repr(demo["S2_0003"])
    assert "250 Hz, 125 frames" in demo["S1_0001"].between(0.5, 1)._repr_html_()


@pytest.mark.parametrize(("id", "rows"), [("S1_0001", 5), ("S2_0009", 5), ("S3_0012", 3)])
def test_plot_puts_all_streams_on_one_axis(demo, id, rows):
    figure = demo[id].between(0.5, 1).plot()
    assert len(figure.axes) == rows
    assert {ax.get_xlim() for ax in figure.axes} == {figure.axes[0].get_xlim()}
    assert figure.axes[0].get_xlim() == pytest.approx((0.5, 1), abs=0.02)
    plt.close(figure)


def test_moved_video_is_relinked_by_its_contents(tmp_path):
    write_video(tmp_path / "s/video/0001.mp4", write_ag501(tmp_path / "s", 1).ema)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    (tmp_path / "disk").mkdir()
    with pytest.raises(CorpuskitError, match="None of"):
        corpus.relink_video(tmp_path / "disk")
    shutil.move(corpus[0].video.path, tmp_path / "disk/renamed.mp4")
    assert corpus.relink_video("disk")[0].video.path == tmp_path / "disk/renamed.mp4"
    assert corpuskit.ingest_folder(tmp_path / "s").corpus[0].video.path.is_file()


def test_slices_masks_and_lists(demo):
    second = demo.select(speaker="S2")
    assert ids(second[:2]) == ids(second[["S2_0002", "S2_0001"]]) == ["S2_0001", "S2_0002"]
    assert ids(second[demo.utterances["sweep"] == "0005"]) == ids(second[[4]]) == ["S2_0005"]
    assert ids(demo.usable(["audio", "egg"])) == ids(demo.usable("audio", "egg"))
    assert second[np.int64(0)].between(None, 1).audio.size == 48_000
    for wrong in (["S1_0001"], [True], 1.5):
        with pytest.raises(CorpuskitError):
            second[wrong]
