import re
from unicodedata import normalize

import parselmouth
import pytest
from parselmouth.praat import call
from synthetic import found, write_stem

import corpuskit
from corpuskit.formats.textgrid import textgrid_text

PHONES = {"phone": [(0.2, 0.4, "a"), (0.4, 0.5, "t"), (0.8, 1.0, "a")], "tone": [(0.3, 0.3, "H*")]}


def by_praat(path):
    grid, rows = parselmouth.read(str(path)), []
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        kind = "interval" if call(grid, "Is interval tier", tier) else "point"
        ends = ["start time", "end time"] if kind == "interval" else ["time", "time"]
        for i in range(1, call(grid, f"Get number of {kind}s", tier) + 1):
            *times, label = (
                call(grid, f"Get {what} of {kind}", tier, i) for what in (*ends, "label")
            )
            rows += [
                [call(grid, "Get tier name", tier), *times, normalize("NFC", label.strip())]
            ] * bool(label.strip())
    return rows


def write(path, tiers=PHONES, duration=1.5):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textgrid_text(tiers, duration), encoding="utf-8")
    return path


def test_real_textgrids_read_as_in_praat(data):
    paths = [p for p in data.glob("*/**/*.TextGrid") if p.name != "ipa.TextGrid"]
    assert len(paths) == 12
    for path in paths:
        rows = corpuskit.read_tiers(path).to_numpy().tolist()
        # One file has an interval more than it counts, at which Praat stops.
        assert rows[: -1 if "multiline" in path.name else None] == by_praat(path), path


def test_a_real_textgrid_that_praat_refuses(data):
    phones = corpuskit.read_tiers(data / "tiers/ipa.TextGrid").query("tier == 'phone'")
    assert phones["label"].tolist()[-4:] == ["œ", "ɯ", "ʤ", "E"]


def test_a_real_elan_file(data):
    table = corpuskit.read_tiers(data / "tiers/v2test.eaf")
    first = table.groupby("tier").first()
    assert first.loc["A_Transcription"].tolist() == [114.585, 115.485, "áa"]
    assert first.loc["A_Translation"].tolist() == [114.585, 115.485, "dog"]
    words = table.query("tier == 'A_TranscWords' and 1465 < start < 1467")
    assert words["label"].tolist() == ["aky", "va", "tó", "kú?"]
    assert words["start"].tolist() == pytest.approx([1465.165 + 0.445 * i for i in range(4)])


def test_elan_slots_without_a_time(tmp_path):
    import pympi

    document = pympi.Eaf()
    document.add_tier("w")
    document.add_annotation("w", 1000, 2000, "a")
    document.add_annotation("w", 2000, 4000, "b")
    first, second = document.tiers["w"][0].items()
    document.tiers["w"][0][second[0]] = (first[1][1], *second[1][1:])
    document.timeslots[first[1][1]] = None
    document.to_file(str(tmp_path / "a.eaf"))
    assert corpuskit.read_tiers("a.eaf").to_numpy().tolist() == [
        ["w", 1, 2.5, "a"],
        ["w", 2.5, 4, "b"],
    ]


@pytest.mark.parametrize("how", ["Save as text file", "Save as short text file"])
def test_what_praat_writes(tmp_path, how):
    grid = call("Create TextGrid", -1, 2, "a a p", "p")
    call(grid, "Insert boundary", 1, 1e-5)
    call(grid, "Set interval text", 1, 1, 'item [2]: "ʃ" ! 3\nxmin = 4')
    call(grid, "Set interval text", 2, 1, "IntervalTier")
    call(grid, "Insert point", 3, -0.5, '"')
    call(grid, how, str(path := tmp_path / "a.TextGrid"))
    assert corpuskit.read_tiers(path).to_numpy().tolist() == [
        ["a", -1, 1e-5, 'item [2]: "ʃ" ! 3\nxmin = 4'],
        ["a (2)", -1, 2, "IntervalTier"],
        ["p", -0.5, -0.5, '"'],
    ]


def test_praat_reads_what_is_written_overlaps_and_all(tmp_path):
    path = write(
        tmp_path / "a.TextGrid", {"t": [(0.0, 1.0, 'é"'), (0.5, 1.5, "b"), (1.0, 1.0, "c")]}
    )
    assert by_praat(path) == [["t", 0, 1, 'é"'], ["t", 0.5, 1.5, "b"], ["t", 1, 1, "c"]]


def test_a_textgrid_cut_anywhere_is_refused(tmp_path):
    text = textgrid_text(PHONES, 1.5)
    for length in range(1, len(text) - 2, 7):
        (tmp_path / "a.TextGrid").write_text(text[:length])
        with pytest.raises(corpuskit.CorpuskitError, match=r"a\.TextGrid"):
            corpuskit.read_tiers("a.TextGrid")


def test_a_table_of_spans(tmp_path):
    (tmp_path / "a.csv").write_text("Notes\nBegin Time;End (ms);Label\n1:02,5;63000;007\n")
    assert corpuskit.read_tiers("a.csv").to_numpy().tolist() == [["Label", 62.5, 63, "007"]]


def test_segments_in_two_lines(source):
    for id in ("ABFIA02", "ABFNE01"):
        write(source / f"grids/{id}.TextGrid")
    corpus = corpuskit.ingest_folder(source).corpus
    parts = corpus.select(emotion="anger").segments("phone", "a")
    assert [(part.id, part.span, len(part.ema.time)) for part in parts] == [
        ("ABFIA02", (0.2, 0.4), 50),
        ("ABFIA02", (0.8, 1.0), 50),
    ]
    assert parts[0].egg.equals(corpus["ABFIA02"].between(0.2, 0.4).egg)
    assert parts[0].tiers["label"].tolist() == ["a", "H*"]
    assert len(corpus.segments("phone", re.compile("[at]"))) == len(corpus.segments("phone")) == 6
    assert corpus.segments("tone", margin=0.05)[0].span == pytest.approx((0.25, 0.35))
    assert len(corpus.select(emotion="grief").segments("phone", "a")) == 0
    with pytest.raises(corpuskit.CorpuskitError, match=r"no tier 'word'.*phone"):
        corpus.segments("word")


def test_tiers_follow_their_files_and_their_takes(source):
    path = write(source / "ABFIA02.TextGrid")
    corpuskit.ingest_folder(source)
    write(path, {"phone": [(0.1, 0.2, "i")]})
    assert corpuskit.ingest_folder(source).corpus.tiers["label"].tolist() == ["i"]
    path.write_text("broken")
    done = corpuskit.ingest_folder(source)
    assert (done.corpus.tiers["label"].tolist(), done.leftovers["unreadable"].sum()) == (["i"], 1)
    write(path, {"phone": [(0.1, 0.2, "i")]})
    write_stem(source, "ABFIA02", seed=9)
    retaken = corpuskit.ingest_folder(source).corpus
    assert retaken.tiers.empty
    assert found(retaken) == {("ABFIA02", "audio", "outdated_label", "warning")}
    write(path, {"phone": [(0.15, 0.2, "i")]})
    assert len(corpuskit.ingest_folder(source).corpus.tiers) == 1
    for one in source.rglob("ABFIA02.*"):
        one.rename(one.with_stem("ABFIA03"))
    assert corpuskit.ingest_folder(source).corpus.tiers["utterance"].tolist() == ["ABFIA03"]


def test_added_tiers_outlast_an_ingest(source, tmp_path):
    write(source / "ABFIA02.TextGrid")
    corpus = corpuskit.ingest_folder(source).corpus
    write(tmp_path / "mine/abfia02.TextGrid", {"phone": [(0.1, 0.2, "u")]})
    corpus.add_tiers("mine")
    write(source / "ABFIA02.TextGrid", PHONES | {"word": [(0.0, 1.0, "w")]})
    assert sorted(corpuskit.ingest_folder(source).corpus.tiers["label"]) == ["H*", "u", "w"]
    with pytest.raises(corpuskit.CorpuskitError, match="no utterance 'other'"):
        corpus.add_tiers(write(tmp_path / "other.TextGrid"))
    with pytest.raises(corpuskit.CorpuskitError, match=r"run to 60\.00 s"):
        corpus.add_tiers(
            {"ABFNE01": write(tmp_path / "x.TextGrid", {"t": [(0.0, 60.0, "a")]}, 60.0)}
        )


def test_audacitys_labels(tmp_path):
    (tmp_path / "a.txt").write_text("0.5\t1.25\tone, two\n\\\t100\t900\n2.0\t2.0\t3\n")
    right = [["label", 0.5, 1.25, "one, two"], ["label", 2, 2, "3"]]
    assert corpuskit.read_tiers("a.txt").to_numpy().tolist() == right


def test_real_carstens_tags(data):
    tags = corpuskit.read_tiers(data / "ema/ag501/0021-tags.txt")
    assert (len(tags), tags.iloc[-1].tolist()) == (16, ["label", 18.463, 18.463, "Tag16"])
