import shutil

import numpy as np
import pytest
import soundfile
from synthetic import OFFSET, found, sweep, write_ag501, write_stem

import corpuskit
from corpuskit import CorpuskitError
from corpuskit.demo.writers import write_pos, write_video, write_wav


def left(result):
    return dict(zip(result.leftovers["source"], result.leftovers["cause"], strict=True))


def test_stem_e2va_names(source):
    write_stem(source, "ABFMJ16", seed=5)
    table = corpuskit.check_folder(source).utterances.drop(columns="duration")
    assert table.loc["CDEMIS01"].to_dict() == {
        "speaker": "CDE",
        "sitting": "CDE",
        "sex": "male",
        "language": "zh",
        "emotion": "grief",
        "category": "sad",
        "material": "sentence",
        "text": "01",
    }
    assert table["category"].tolist() == ["angry", "happy", "neutral", "sad"]


def test_speaker_folders_letter_case_flac_and_litter(tmp_path):
    write_stem(tmp_path / "s/AB", "ABFNE01")
    write_stem(tmp_path / "s/CD", "CDMNE01", seed=1)
    wav = tmp_path / "s/AB/wavfiles/ABFNE01.wav"
    soundfile.write(wav.with_name("abfne01.FLAC"), *soundfile.read(wav), format="FLAC")
    wav.unlink()
    (tmp_path / "s/CD/matfiles").rename(tmp_path / "s/CD/MatFiles")
    shutil.copytree(tmp_path / "s/CD/glottalwave", tmp_path / "s/CD/glottalwave_only")
    for name in ("._ABFNE01.wav", ".DS_Store", "Thumbs.db", "notes.wav"):
        wav.with_name(name).write_text("x")
    checked = corpuskit.check_folder(tmp_path / "s")
    assert checked.utterances.index.tolist() == ["ABFNE01", "CDMNE01"]
    assert found(checked) == set()
    assert list(left(checked)) == ["AB/wavfiles/notes.wav"]
    assert not (tmp_path / "home").exists()


def test_a_second_folder_with_the_same_id_is_never_mixed_in(source):
    write_stem(source / "old", "ABFNE01", seed=9)
    (source / "old/glottalwave/ABFNE01.wav").unlink()
    checked = corpuskit.check_folder(source)
    assert set(left(checked)) == {"old/wavfiles/ABFNE01.wav", "old/matfiles/ABFNE01.mat"}
    assert {check for _, _, check, _ in found(checked)} == {"duplicate"}


def test_a_raw_ag501_folder_with_egg_files_of_other_names(tmp_path):
    sitting = tmp_path / "lab/anna/day1"
    for number, egg in [(1, "EGG/take_9.wav"), (2, "EGG/take_1.wav"), (3, "x.egg")]:
        signals = write_ag501(sitting, number, egg=egg)
    write_wav(sitting / "EGG/take_2.wav", sweep(50).device, 44_100)
    write_pos(sitting / "rawpos/0001.pos", signals.ema)
    write_video(sitting / "camera/C0003.MP4", signals.ema)
    result = corpuskit.ingest_folder(tmp_path / "lab")
    corpus = corpuskit.load("ag501")
    assert [utt.egg.attrs["source"].split("/")[-1] for utt in corpus] == [
        "take_9.wav",
        "take_1.wav",
        "x.egg",
    ]
    assert corpus.utterances.loc["anna_day1_0002", ["speaker", "sitting"]].tolist() == [
        "anna",
        "anna_day1",
    ]
    assert corpus[0].ema.sensor.values.tolist() == [f"ch{n}" for n in range(1, 8)]
    assert (corpus[0].video, corpus[2].video.path.name) == (None, "C0003.MP4")
    assert found(corpus) == set()
    assert set(left(result)) == {"anna/day1/EGG/take_2.wav", "anna/day1/rawpos/0001.pos"}
    again = corpuskit.ingest_folder(tmp_path / "lab")
    assert (again.unchanged, left(again)) == (3, left(result))


def test_one_egg_file_for_several_sweeps_is_stored_once(tmp_path):
    devices = [write_ag501(tmp_path / "s", number).device for number in (1, 2, 3)]
    write_wav(tmp_path / "s/egg/all.wav", np.concatenate(devices), 44_100)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    starts = np.cumsum([0, len(devices[0]), len(devices[1])]) / 44_100
    assert [utt.alignment.offset for utt in corpus] == pytest.approx(starts + OFFSET, abs=2e-5)
    assert corpus[1].egg.time[0] == pytest.approx(-0.1, abs=1e-3)
    assert len(corpus.catalog.table("recordings")) == 7
    assert found(corpus) == set()


def test_a_metadata_sheet_whose_sweep_numbers_lost_their_zeros(tmp_path):
    for number in (1, 2, 3):
        write_ag501(tmp_path / "s", number)
    sheet = (
        "Day one\nSweep;Subject;Gender;Emotion;Rate\n1;007;W;Anger;1,5\n2;007;W;Joy;2\n9;007;W;;\n"
    )
    (tmp_path / "s/Metadata.CSV").write_text(sheet)
    result = corpuskit.ingest_folder(tmp_path / "s")
    row = result.corpus.utterances.loc["s_0001"]
    assert row[["speaker", "sex", "emotion", "category", "Rate"]].tolist() == [
        "007",
        "female",
        "anger",
        "angry",
        1.5,
    ]
    assert left(result) == {"Metadata.CSV, row 5": "no recording is called '9'."}
    assert found(result.corpus) == {("s_0003", "audio", "metadata", "warning")}


def test_an_ambiguous_sheet_is_an_error(tmp_path):
    for sitting in "ab":
        write_ag501(tmp_path / "s" / sitting, 1)
    (tmp_path / "s/metadata.csv").write_text("sweep,emotion\n1,anger\n")
    with pytest.raises(CorpuskitError, match="row 2, '1' could be a_0001, b_0001"):
        corpuskit.check_folder(tmp_path / "s")
    (tmp_path / "s/metadata.csv").write_text("sweep,speaker,emotion\n1,b,anger\n1,a,joy\n")
    assert corpuskit.check_folder(tmp_path / "s").utterances["emotion"].tolist() == ["joy", "anger"]


OWN = """
id = "{speaker}-{mood}"
[files]
audio = "{speaker}/mic_{mood}"
ema = "{speaker}/ema_{mood}.pos"
[fields]
mood = { a = "anger", n = "neutral" }
[labels]
emotion = "{mood}"
[sheet]
file = "people.csv"
by = "speaker"
columns = { sex = "Geschlecht" }
[ema]
sensors = { lip = 2, tip = 7 }
sittings.bo = { tip = 5 }
"""


def test_a_layout_of_ones_own(tmp_path):
    signals = sweep()
    for speaker in ("al", "bo"):
        write_wav(tmp_path / f"s/{speaker}/mic_a.wav", signals.mic, 48_000)
        write_pos(tmp_path / f"s/{speaker}/ema_A.pos", signals.ema)
    (tmp_path / "s/people.csv").write_text("speaker,Geschlecht\nal,m\nbo,f\n")
    (tmp_path / "lab.toml").write_text(OWN, encoding="utf-8-sig")
    corpuskit.ingest_folder(tmp_path / "s", layout="lab.toml")
    corpus = corpuskit.load("lab")
    assert corpus.utterances[["emotion", "sex"]].to_numpy().tolist() == [
        ["anger", "male"],
        ["anger", "female"],
    ]
    for id, channel in (("al-a", 7), ("bo-a", 5)):
        tip = corpus[id].ema.position.sel(sensor="tip")
        np.testing.assert_array_equal(tip, signals.ema[:, channel - 1, :3].astype("f4"))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_audio_and_egg_in_one_file(tmp_path, order):
    device = sweep().device
    write_wav(tmp_path / "s/a.wav", device[:, order], 44_100)
    (tmp_path / "s/corpuskit.toml").write_text('[files]\naudio = "{id}"\negg = "{id}"')
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    np.testing.assert_allclose(corpus["a"].audio, device[:, 0], atol=1e-4)
    np.testing.assert_allclose(corpus["a"].egg, device[:, 1], atol=1e-4)
    assert (corpus["a"].alignment.offset, found(corpus)) == (0, set())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[files", "not valid TOML"),
        ("name = 'x'", "files"),
        ('[files]\naudo = "x"', "unknown key audo. Choices: audio"),
        ('[files]\naudio = "*.wav"', r"lacks \{id\}"),
        ('[files]\naudio = "{id}"\n[fields]\nid = "("', "fields.id"),
        ('[files]\naudio = "{id}"\n[labels]\na = "{b}"', "uses b"),
        ('[files]\naudio = "{id}/{duration}"', "duration cannot"),
        ('[files]\naudio = "{id}"\n[ema]\nsensors = {a = 1, b = 1}', "one channel"),
        ('[files]\naudio = "{id}"\n[egg]\nchannel = 0', "egg.channel"),
        ('[files]\naudio = "{id}"\n[checks]\nexclude = ["rms"]', "erms"),
    ],
)
def test_a_wrong_layout_is_explained(source, tmp_path, text, cause):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(CorpuskitError, match=f"lab.toml: .*{cause}"):
        corpuskit.check_folder(source, layout="lab.toml")


def test_an_unknown_folder_or_layout(source, tmp_path):
    (tmp_path / "s/amps").mkdir(parents=True)
    (tmp_path / "s/amps/0001.amp").write_text("x")
    with pytest.raises(CorpuskitError, match=r"(?s)amps/0001.amp.*CalcPos"):
        corpuskit.check_folder(tmp_path / "s")
    with pytest.raises(CorpuskitError, match=r"ag501, .*stem-e2va"):
        corpuskit.check_folder(source, layout="stem")


def test_the_real_egg_wins_over_copies_wherever_it_lies(tmp_path):
    for sitting, number in (("a", 1), ("b", 2)):
        signals = write_ag501(tmp_path / "s" / sitting, number, egg=f"../z_egg/{9 - number}.wav")
        write_wav(tmp_path / f"s/backup/{number}.wav", signals.mic, 48_000)
        write_wav(tmp_path / f"s/egg_only/{number}.wav", signals.device[:, 1], 44_100)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert [utt.egg.attrs["source"] for utt in corpus] == ["z_egg/8.wav", "z_egg/7.wav"]
    assert found(corpus) == set()


def test_notes_called_metadata_do_not_stop_the_ingest(tmp_path):
    write_ag501(tmp_path / "s", 1)
    (tmp_path / "s/metadata.txt").write_text("Anna had a cold\n")
    assert "sheet.key" in left(corpuskit.check_folder(tmp_path / "s"))["metadata.txt"]


def test_sensors_for_a_sitting_that_is_not_there(tmp_path):
    write_ag501(tmp_path / "s/anna/day1", 1)
    layout = '[files]\nema = "pos/{id}"\n[labels]\nsitting = "{folder}"\n[ema.sittings]\n'
    (tmp_path / "s/corpuskit.toml").write_text(layout + "day1 = { tip = 3 }")
    with pytest.raises(CorpuskitError, match="Did you mean anna_day1"):
        corpuskit.check_folder(tmp_path / "s")
    (tmp_path / "s/corpuskit.toml").write_text(layout + "bob = { tip = 3 }")
    assert (
        "anna_day1" in left(corpuskit.check_folder(tmp_path / "s"))["the layout's ema.sittings.bob"]
    )
