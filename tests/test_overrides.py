import shutil

import pytest
from synthetic import found, write_stem

import corpuskit
from corpuskit import CorpuskitError


@pytest.fixture
def own(demo, tmp_path):
    return corpuskit.load(shutil.copytree(demo.path, tmp_path / "own"))


def test_keep_exclude_and_clear(own):
    kept = own.override("S2_0012", "ema", "keep", reason="the jump is in a pause")
    assert ("S2_0012" in own.usable("ema"), "S2_0012" in kept.usable("ema")) == (False, True)
    assert kept["S2_0012"].findings["message"].item().endswith("the jump is in a pause")
    both = kept.override("S1_0001", "audio", "exclude", reason="cough")
    assert both.status.loc["S1_0001", ["audio", "egg"]].tolist() == ["excluded", "usable"]
    assert ("S1_0001", "audio", "override", "error") in found(both)
    both.override("S2_0012", "ema", "clear", reason="it is not")
    after = corpuskit.load(own.path)
    assert "S2_0012" not in after.usable("ema")
    assert after.overrides["reason"].tolist() == ["the jump is in a pause", "cough", "it is not"]


def test_an_offset_rescues_a_failed_alignment(own):
    with pytest.raises(CorpuskitError, match="Give it an offset"):
        own.override("S2_0003", "egg", "keep", reason="fine")
    after = own.override("S2_0003", "egg", offset=0.25, reason="from the clap")
    utt = after.usable("egg")["S2_0003"]
    assert (utt.alignment.offset, utt.alignment.ok, utt.egg.time[0]) == (0.25, True, -0.25)
    assert not after.override("S2_0003", "egg", "clear", reason="no")["S2_0003"].alignment.ok


def test_a_video_offset_moves_its_frames(own):
    utt = own.override("S1_0001", "video", offset=0.2, reason="clap")["S1_0001"]
    assert utt.between(0, 1).video.frames == range(5, 30)


def test_a_sheet_of_overrides_applies_whole_or_not_at_all(own, tmp_path):
    text = "ID;Stream;Action;Offset;Reason\nS2_0003;EGG;Keep;0,25;clap\n"
    text += "S1_0001;ema;exclude;;wire\nS1_0002;ema;;;\n"
    (tmp_path / "o.csv").write_text(text + "S1_0004;ema;exclude;;\n")
    with pytest.raises(CorpuskitError, match=r"o\.csv, row 5: .*reason"):
        own.add_overrides("o.csv")
    assert corpuskit.load(own.path).overrides.empty
    (tmp_path / "o.csv").write_text(text)
    after = own.add_overrides("o.csv")
    assert after.usable("egg")["S2_0003"].alignment.offset == 0.25
    assert after.status.loc[["S1_0001", "S1_0002"], "ema"].tolist() == ["excluded", "usable"]


def test_after_a_retake_an_override_is_kept_but_not_applied(corpus, source):
    corpus.override("ABFNE01", "audio", "exclude", reason="cough")
    corpus.override("ABFIA02", "audio", "exclude", reason="door")
    write_stem(source, "ABFNE01", seed=9)
    after = corpuskit.ingest_folder(source).corpus
    assert found(after) == {
        ("ABFNE01", "audio", "outdated_override", "warning"),
        ("ABFIA02", "audio", "override", "error"),
    }
    assert len(after.overrides) == 2


@pytest.mark.parametrize(
    ("arguments", "offset", "cause"),
    [
        (("S3_0012", "ema", "keep"), None, "has no ema"),
        (("S1_0001", "egg", "drop"), None, "keep, exclude"),
        (("S1_0001", "audio"), 0.1, "is the clock"),
        (("S1_0001", "egg"), float("nan"), "number of seconds"),
        (("S1_0001", "egg"), -567, "no overlap"),
    ],
)
def test_wrong_overrides(own, arguments, offset, cause):
    with pytest.raises(CorpuskitError, match=cause):
        own.override(*arguments, offset=offset, reason="why")
