"""A drafted layout must work as it stands."""

import pytest
from synthetic import OFFSET, command, sweep

import corpuskit
from corpuskit.demo.writers import write_pos, write_wav

TAKES = [(speaker, emotion) for speaker in ("S01", "S02") for emotion in ("ang", "neu")]
LABS = {
    "folders": ("{s}/mic/{s}_{e}_03.wav", "{s}/lx/{s}_{e}_03.wav", "{s}/ema/{s}_{e}_03.pos"),
    "endings": ("{s}-{e}_audio.wav", "{s}-{e}_EGG.wav", "{s}-{e}.pos"),
    "extensions": ("{s}/{e}.wav", "{s}/{e}.egg", "{s}/{e}.pos"),
    "no hint": ("dev1/{s}_{e}.wav", "dev2/{s}_{e}.wav", "dev3/{s}_{e}.pos"),
    "own names": ("{s}/audio/{e}.wav", "{s}/egg/REC{n}.wav", "{s}/sweeps/{e}.pos"),
}


def drafted(folder, tmp_path):
    with pytest.raises(corpuskit.CorpuskitError, match="No recording") as caught:
        corpuskit.ingest_folder(folder)
    (tmp_path / "draft.toml").write_text(caught.value.draft, encoding="utf-8")
    return corpuskit.ingest_folder(folder, layout="draft.toml")


@pytest.mark.parametrize("lab", LABS)
def test_a_lab(tmp_path, lab):
    for n, (s, e) in enumerate(TAKES):
        mic, egg, ema = (tmp_path / "lab" / one.format(s=s, e=e, n=n) for one in LABS[lab])
        write_wav(mic, sweep(n).mic, 48_000)
        write_wav(egg.with_name("x.wav"), sweep(n).device, 44_100)
        egg.with_name("x.wav").rename(egg)
        write_pos(ema, sweep(n).ema)
    (tmp_path / "lab/people.csv").write_text("speaker,sex\nS01,f\nS02,m\n")
    done = drafted(tmp_path / "lab", tmp_path)
    corpus = done.corpus.usable("audio", "egg", "ema")
    assert corpus.utterances[["speaker", "sex", "category"]].to_numpy().tolist() == [
        [speaker, sex, category]
        for speaker, sex in (("S01", "female"), ("S02", "male"))
        for category in ("angry", "neutral")
    ]
    assert (len(done.corpus), len(done.leftovers)) == (4, 0)
    assert corpus[0].alignment.offset == pytest.approx(OFFSET, abs=1e-4)


@pytest.mark.parametrize(
    ("lab", "channel"), [("aplawd", 1), ("michaud", 2), ("phonlab", 2), ("praatdet", 1)]
)
def test_real_egg_folders(data, tmp_path, lab, channel):
    corpus = drafted(data / "egg" / lab, tmp_path).corpus
    assert len(corpus) == len(list((data / "egg" / lab).glob("*.wav")))
    assert [utt.egg.channel for utt in corpus.usable("audio", "egg")] == [channel] * len(corpus)
    assert len(corpus.tiers) == (18 if lab == "praatdet" else 0)


def test_the_command_saves_a_draft_over_nothing(tmp_path):
    write_wav((folder := tmp_path / "lab") / "take one.wav", sweep().mic, 48_000)
    (tmp_path / "lab-layout.toml").write_text("mine")
    result = command("ingest", folder)
    assert (result.returncode, (tmp_path / "lab-layout.toml").read_text()) == (1, "mine")
    assert result.stderr.rstrip().endswith("--layout lab-layout-2.toml")
    assert "1 added" in command("ingest", folder, "--layout", "lab-layout-2.toml").stdout


def test_two_conditions_are_not_two_devices(tmp_path):
    for seed, (word, mood) in enumerate((w, m) for w in ("back", "bag") for m in ("angry", "sad")):
        signals = sweep(seed, pitch_hz=90 + 40 * seed)
        write_wav(tmp_path / f"lab/{word}_{mood}.wav", signals.mic, 48_000)
    corpus = drafted(tmp_path / "lab", tmp_path).corpus
    assert corpus.utterances["emotion"].tolist() == ["angry", "sad"] * 2
