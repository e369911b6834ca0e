"""The published corpora. Those that need a licence are built here, with their known quirks."""

import itertools

import numpy as np
import pandas as pd
import pytest
import soundfile
from corpuskit_annotation import analyse, read_ratings

import corpuskit

seeds = itertools.count()


def sound(path, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(next(seeds)).normal(0, 0.1, (4000, channels))
    soundfile.write(path, noise * np.hanning(4000)[:, None], 16_000)
    (path.parent / f"._{path.name}").write_bytes(b"\0\5\26\7")


def text(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding))


def ingested(folder, layout):
    done = corpuskit.ingest_folder(folder)
    assert done.layout == done.corpus.name == layout
    return done


def cells(corpus, *columns):
    return corpus.utterances[list(columns)].astype(object).fillna("").to_numpy().tolist()


def test_emodb(data):
    corpus = ingested(data / "emodb", "emodb").corpus
    table = corpus.utterances
    assert (len(table), table["speaker"].nunique(), table["text"].nunique()) == (535, 10, 10)
    # As Burkhardt et al. (2005) give them.
    counts = {
        "angry": 127,
        "bored": 81,
        "neutral": 79,
        "happy": 71,
        "fearful": 69,
        "sad": 62,
        "disgusted": 46,
    }
    assert table["category"].value_counts().to_dict() == counts
    assert sorted(table.query("sex == 'male'")["speaker"].unique()) == [
        "03",
        "10",
        "11",
        "12",
        "15",
    ]
    assert table["sex"].value_counts().to_dict() == {"female": 302, "male": 233}
    assert (set(table["language"]), len(corpus.findings)) == ({"de"}, 0)
    phones = corpus["03a01Fa"].tiers.query("tier == 'phone'")[["start", "stop", "label"]]
    assert phones.iloc[[4, 9, -1]].to_numpy().tolist() == [
        [0.348031, 0.427091, "a"],
        [0.698978, 0.802292, "i"],  # Over a line that only changes the diacritics.
        [1.765265, 1.841390, "kasp"],
    ]
    assert corpus.tiers["utterance"].nunique() == 533
    folds = corpus.split_from(data / "folds/emobox-emodb.csv")
    assert (len(folds), folds.shares_speakers, len(corpus.split())) == (5, True, 10)


def test_ravdess(data):
    corpus = ingested(data / "ravdess", "ravdess").corpus
    table = corpus.utterances
    assert table["speaker"].value_counts().tolist() == [60] * 24
    others = ["calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised"]
    assert table["category"].value_counts().to_dict() == dict.fromkeys(others, 192) | {
        "neutral": 96
    }
    row = table.loc["03-01-06-01-02-01-12", ["sex", "emotion", "intensity", "text", "language"]]
    assert row.tolist() == ["female", "fearful", "normal", "Dogs are sitting by the door.", "en"]
    assert (table["sex"] == "male").equals(table["speaker"].astype(int) % 2 == 1)
    folds = corpus.split_from(data / "folds/emobox-ravdess.csv")
    assert (len(folds), folds.shares_speakers, len(corpus.split())) == (6, False, 5)


def test_the_original_wav_releases(tmp_path):
    sound(tmp_path / "download/wav/08b10Wa.wav")
    text(tmp_path / "download/silb/08b10Wa.silb", "x")
    done = ingested(tmp_path / "download", "emodb")
    assert (cells(done.corpus, "sex", "category"), len(done.leftovers)) == (
        [["female", "angry"]],
        0,
    )
    sound(tmp_path / "Audio_Speech_Actors_01-24/Actor_05/03-01-07-02-01-02-05.wav", channels=2)
    corpus = ingested(tmp_path / "Audio_Speech_Actors_01-24", "ravdess").corpus
    assert cells(corpus, "sex", "category", "intensity") == [["male", "disgusted", "strong"]]


def test_crema_d(tmp_path):
    for name in ("1001_DFA_ANG_XX", "1040_ITH_SAD_X", "1091_IEO_HAP_HI"):
        sound(tmp_path / f"c/AudioWAV/{name}.wav")
        text(tmp_path / f"c/AudioMP3/{name}.mp3", "x")
    text(
        tmp_path / "c/AudioWAV/1002_TIE_NEU_XX.wav", "version https://git-lfs.github.com/spec/v1\n"
    )
    done = ingested(tmp_path / "c", "crema-d")
    assert cells(done.corpus, "sex", "category", "intensity") == [
        ["male", "angry", "unspecified"],
        ["male", "sad", "unspecified"],
        ["female", "happy", "high"],
    ]
    assert done.corpus["1001_DFA_ANG_XX"].labels["text"] == "Don't forget a jacket."
    assert ["git lfs pull" in cause for cause in done.leftovers["cause"]] == [True]


@pytest.mark.parametrize("folders", [True, False])
def test_esd(tmp_path, folders):
    takes = {"Neutral": (20, "evaluation"), "Angry": (371, "test"), "Surprise": (1451, "train")}
    for speaker in ("0001", "0004", "0015"):
        for emotion, (number, part) in takes.items():
            sound(tmp_path / f"e/{speaker}/{emotion}/{part * folders}/{speaker}_{number:06}.wav")
    chinese = "{0}_000020\t打远一看，很美。\t中立\r\n\r\n"
    chinese += "{0}_000371 我生气了 生气\r\n{0}_001451\t真的吗\t惊喜"
    text(tmp_path / "e/0001/0001.txt", chinese.format("0001"), "gb2312")
    text(tmp_path / "e/0004/0004.txt", chinese.format("0004"), "utf-16")
    english = (
        "0015_000020\tI am sad\tNeutral 0015_000371\tA broken\nline.\tAngry\n0015_001451\tOh!\t\n"
    )
    text(tmp_path / "e/0015/0015.txt", english)
    done = ingested(tmp_path / "e", "esd")
    corpus = done.corpus
    texts = ["打远一看，很美。", "我生气了", "真的吗"] * 2 + ["I am sad", "A broken line.", "Oh!"]
    assert (corpus.utterances["text"].tolist(), len(done.leftovers)) == (texts, 0)
    assert corpus.speakers[["sex", "language"]].to_numpy().tolist() == [
        ["female", "zh"],
        ["male", "zh"],
        ["female", "en"],
    ]
    (fold,) = split = corpus.split("official")
    parts = [set(part.utterances["category"]) for part in (fold.train, fold.validation, fold.test)]
    assert parts == [{"surprised"}, {"neutral"}, {"angry"}]
    assert (split.shares_speakers, split.shares_texts) == (True, False)


EVALUATION = """% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]

[1.25 - 3.50]\tSes01F_impro01_M007\tfru\t[2.5000, 3.0000, 3.5000]
C-E1:\tFrustration;\t()
C-E2:\tFrustration; Anger;\t(val 5)
C-M1:\tNeutral;\t()
A-E3:\tval 2; act 3; dom  3;\t()
A-E4:\tval 3; act ; dom  4;\t(tired; act 1)

[4.00 - 5.00]\tSes01F_impro01_F000\texc\t[4.0000, 4.0000, 3.0000]
A-E3:\tval 4; act 4; dom  3;\t()
A-E4:\tval 5; act 4; dom  3;\t()

[6.00 - 7.00]\tSes01F_impro01_F001\txxx\t[3.0000, 3.0000, 3.0000]
"""


def test_iemocap(tmp_path):
    one, two = tmp_path / "i/Session1", tmp_path / "i/Session2"
    for turn in ("M007", "F000", "F001"):
        sound(one / f"sentences/wav/Ses01F_impro01/Ses01F_impro01_{turn}.wav")
    sound(two / "sentences/wav/Ses02M_script01_1b/Ses02M_script01_1b_F003.wav")
    sound(one / "dialog/wav/Ses01F_impro01.wav", channels=2)
    text(one / "dialog/EmoEvaluation/Ses01F_impro01.txt", EVALUATION.replace("\n", "\r\n"))
    text(
        one / "dialog/EmoEvaluation/Attribute/Ses01F_impro01_e3_atr.txt",
        EVALUATION.replace("fru", "sad"),
    )
    text(
        two / "dialog/EmoEvaluation/Ses02M_script01_1b.txt",
        "[1 - 2]\tSes02M_script01_1b_F003\thap\t[4, 3, 2]\n",
    )
    spoken = "Ses01F_impro01_M007 [001.2500-003.5000]: Who told you? [LAUGHTER]\n"
    spoken += "M: Hm.\nSes01F_impro01_MXX0 [1-2]: x\n"
    text(one / "dialog/transcriptions/Ses01F_impro01.txt", spoken)
    done = ingested(tmp_path / "i", "iemocap")
    corpus = done.corpus
    assert cells(corpus, "speaker", "sex", "emotion", "category", "material", "pleasure") == [
        ["01F", "female", "excited", "happy", "improvised", 4],
        ["01F", "female", "", "", "improvised", 3],
        ["01M", "male", "frustration", "frustrated", "improvised", 2.5],
        ["02F", "female", "happiness", "happy", "scripted", 4],
    ]
    assert (len(done.leftovers), corpus[2].labels["text"]) == (0, "Who told you? [LAUGHTER]")
    assert (len(corpus.select(category="happy")), len(corpus.select(emotion="happiness"))) == (2, 1)
    own = corpus[2:3].ratings.set_index("rater")[["category", "pleasure", "arousal"]]
    assert own.astype(object).fillna("").T.to_dict("list") == {
        "E1": ["frustration", "", ""],
        "E2": ["anger+frustration", "", ""],
        "self-01M": ["neutral", "", ""],
        "E3": ["", 2, 3],
        "E4": ["", 3, ""],
    }
    labels = analyse(read_ratings(corpus.ratings, scale=(1, 5), corpus=corpus)).labels
    assert labels["pleasure"].tolist() == [4.5, 2.5]
    text(one / "dialog/EmoEvaluation/Ses01F_impro01.txt", EVALUATION.replace("val 2;", "val 1;"))
    history = corpuskit.ingest_folder(tmp_path / "i").corpus.rating_history
    assert (len(history), history["superseded"].count()) == (len(corpus.rating_history) + 1, 1)


def test_keti(tmp_path):
    votes = ",".join(f"{n}번 감정,{n}번{' ' * (n != 4)}감정세기" for n in range(1, 6))
    rows = [
        f"wav_id,발화문,상황,{votes},나이,성별",
        '5e2a,"어, 청소 네가 대신 해 줘!",anger,Angry,1,Angry,2,Neutral,0,'
        "anger,1,Sadness,1,27,male",
        "5e2b,너무 슬퍼,sad,Sadness,2,Sadness,1,Fear,1,fear,2,Neutral,0,46,female",
        "gone,없음,sad,Sadness,2,Sadness,1,Fear,1,fear,2,Neutral,0,46,female",
    ]
    text(tmp_path / "k/5차년도.csv", "\r\n".join(rows), "cp949")
    for id in ("5e2a", "5e2b"):
        sound(tmp_path / f"k/5차년도/{id}.wav")
    done = ingested(tmp_path / "k", "keti")
    assert cells(
        done.corpus, "text", "category", "perceived", "sex", "age", "language", "speaker"
    ) == [
        ["어, 청소 네가 대신 해 줘!", "angry", "anger", "male", 27, "ko", ""],
        ["너무 슬퍼", "sad", "", "female", 46, "ko", ""],
    ]
    assert done.corpus[:1].ratings["intensity"].tolist() == [1, 2, 0, 1, 1]
    assert "such as gone" in done.leftovers["cause"].item()
    with pytest.raises(corpuskit.CorpuskitError, match="needs every utterance's speaker"):
        done.corpus.split()


@pytest.mark.parametrize("names", [["a1.wav", "b1.flac"], ["ann/001.wav", "bo/001.wav"]])
@pytest.mark.parametrize("sheet", ["labels.xlsx", "My list.csv"])
def test_a_plain_folder_with_a_sheet(tmp_path, names, sheet):
    for name in names:
        sound(tmp_path / "My lab" / name)
    text(tmp_path / "My lab/notes.txt", "Recorded in March.")
    table = pd.DataFrame(
        {"File": names, "Speaker": ["A", "B"], "Emotion": ["Anger", "joy"], "Gender": list("FM")}
    )
    (table.to_excel if sheet.endswith("xlsx") else table.to_csv)(
        tmp_path / "My lab" / sheet, index=False
    )
    corpus = ingested(tmp_path / "My lab", "My lab").corpus
    assert cells(corpus, "speaker", "category", "sex") == [
        ["A", "angry", "female"],
        ["B", "happy", "male"],
    ]
    assert corpuskit.ingest_folder(tmp_path / "My lab").unchanged == 2


def test_a_plain_folder_grows_and_its_rows_keep_to_their_folders(tmp_path):
    rows = "file,speaker\nanna/01.wav,anna\nanna/02.wav,anna\nbob/03.wav,bob\n"
    for name in ("anna/01", "anna/02", "anna/03", "bob/04"):
        sound(tmp_path / f"p/{name}.wav")
    text(tmp_path / "p/m.csv", rows + "bob/04.wav,bob\n")
    corpus = corpuskit.ingest_folder(tmp_path / "p").corpus
    assert cells(corpus, "speaker") == [["anna"], ["anna"], [""], ["bob"]]
    corpus.add_labels(pd.DataFrame({"id": ["01"], "mark": [1]}))
    sound(tmp_path / "p/bob/01.wav")
    text(tmp_path / "p/m.csv", rows + "bob/04.wav,bob\nbob/01.wav,bob\n")
    table = corpuskit.ingest_folder(tmp_path / "p").corpus.utterances
    assert (len(table), table["mark"].dropna().index.tolist()) == (5, ["anna_01"])
    assert table.at["bob_01", "speaker"] == "bob"
