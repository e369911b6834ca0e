"""Known answers for real recordings. Skipped unless CORPUSKIT_TEST_DATA names their folder."""

import itertools
import shutil

import numpy as np
import pytest
import scipy.io
import soundfile
from synthetic import found

import corpuskit

NO_EGG = {
    f"CXYF{code}" for code in ["IA13", "IS01", "IS02", "MA01", "MA02", "MS01", "MS02", "MS09"]
}


@pytest.fixture(scope="module")
def sample(data, tmp_path_factory):
    return corpuskit.ingest_folder(data / "stem-e2va", out=tmp_path_factory.mktemp("real")).corpus


def test_an_ag501_sweep_and_its_export(data):
    ema = corpuskit.read_ema(data / "ema/ag501/0021.pos")
    assert (ema.sizes["time"], ema.attrs["rate"]) == (5021, 250)
    assert ema.channel.values.tolist() == list(range(1, 9))
    np.testing.assert_allclose(ema.position[10, 6], [38.682972, -39.526299, -76.306099], atol=1e-6)
    text = corpuskit.read_ema(data / "ema/ag501/0021.txt")
    for name in ("position", "angles", "residual"):
        np.testing.assert_allclose(text[name], ema[name], atol=0.0051)


@pytest.mark.parametrize("suffix", ["pos", "txt"])
@pytest.mark.parametrize(("device", "channels", "rate"), [("ag500", 12, 200), ("ag501", 16, 250)])
def test_files_that_count_up(data, device, channels, rate, suffix):
    ema = corpuskit.read_ema(data / f"ema/counting/{device}.{suffix}")
    right = np.arange(1, 70 * channels + 1).reshape(10, channels, 7)
    np.testing.assert_array_equal(ema.position, right[..., :3])
    np.testing.assert_array_equal(ema.residual, right[..., 5])
    assert ema.attrs["rate"] == rate


def test_a_real_ag500_file(data):
    ema = corpuskit.read_ema(data / "ema/ag500/0025.pos")
    raw = np.fromfile(data / "ema/ag500/0025.pos", "<f4").reshape(20, 12, 7)
    np.testing.assert_array_equal(ema.position, raw[..., :3])
    np.testing.assert_array_equal(ema.residual, raw[..., 6])


def test_healthy_carstens_sweeps_are_quiet(data, tmp_path):
    for device, name in (("ag501", "0021"), ("ag500", "0025")):
        (tmp_path / f"s/{device}").mkdir(parents=True)
        shutil.copyfile(data / f"ema/{device}/{name}.pos", tmp_path / f"s/{device}/{name}.pos")
    (tmp_path / "s/corpuskit.toml").write_text('[files]\nema = "{speaker}/{id}"')
    checked = corpuskit.check_folder(tmp_path / "s")
    assert (len(checked.utterances), found(checked)) == (2, set())


def test_dpmne01(sample):
    utt = sample["DPMNE01"]
    assert (utt.ema.sizes["time"], utt.audio.size) == (1010, 193_920)
    assert utt.ema.position[0, 0].values.tolist() == [66.07, -5.59, -38.44]
    assert utt.egg[50_000] == -1274 / 32768


def test_every_stored_sample(sample, data):
    assert len(sample) == 46
    for utt in sample:
        folder = data / "stem-e2va"
        np.testing.assert_array_equal(
            utt.audio, soundfile.read(folder / f"wavfiles/{utt.id}.wav")[0]
        )
        np.testing.assert_array_equal(
            utt.egg, soundfile.read(folder / f"glottalwave/{utt.id}.wav")[0][:, 1]
        )
        ema = utt.ema
        stored = np.concatenate([ema.position, ema.angles, ema.residual.values[..., None]], axis=2)
        right = scipy.io.loadmat(folder / f"matfiles/{utt.id}.mat")[utt.id]
        np.testing.assert_array_equal(stored.reshape(-1, 42), right)


def test_findings(sample):
    erms = sample.findings.query("check == 'erms'").set_index("utterance")["value"].round(2)
    assert erms.to_dict() == {"DPMIA02": 12.36, "DPMIS02": 10.41, "DPMMJ02": 10.53}
    assert {row for row in found(sample) if row[2] != "egg_clipped"} == {
        *((id, "egg", "egg_absent", "error") for id in NO_EGG),
        *((id, "ema", "erms", "error") for id in erms.index),
        ("JJWMIJ12", "ema", "length", "warning"),
        ("JJWMMA07", "egg", "length", "warning"),
    }
    assert len(sample.usable("egg")) == 38


def test_clipped_egg_is_only_where_samples_sit_near_full_scale(sample):
    flagged = set(sample.findings.query("check == 'egg_clipped'")["utterance"])
    sizes = {utt.id: np.abs(utt.egg.values) for utt in sample}
    assert {id for id, size in sizes.items() if np.mean(size > 0.999) > 0.06} <= flagged
    assert "JJWMIJ03" in flagged
    assert flagged <= {id for id, size in sizes.items() if np.mean(size > 0.87) > 0.05}


def test_alignment_and_polarity_by_sitting(sample):
    assert all(utt.alignment.ok for utt in sample)
    assert sample["JJWMMA07"].alignment.offset == pytest.approx(-0.5673, abs=5e-5)
    assert sample.sittings["audio_inverted"].to_dict() == {"CXY": True, "DP": True, "JJW": False}
    assert {(utt.id[:2], utt.alignment.inverted) for utt in sample} == {
        ("CX", True),
        ("DP", True),
        ("JJ", False),
    }


def test_true_pairs_match_and_other_takes_of_the_sentence_do_not(sample):
    for _, takes in sample.utterances.groupby(["speaker", "text"]):
        for one, other in itertools.product(takes.index, repeat=2):
            heard = sample[other].channels("egg")[:, 0]
            assert corpuskit.align(sample[one].audio, 48_000, heard, 44_100).ok == (one == other)


@pytest.mark.parametrize("stated", ["", "\n[egg]\nchannel = 2"])
def test_the_papers_channel_order_under_other_names(data, tmp_path, stated):
    names = {}
    for number, path in enumerate(sorted((data / "stem-e2va/wavfiles").iterdir())):
        names[str(number)] = path.stem
        device, rate = soundfile.read(path.parents[1] / "glottalwave" / path.name, dtype="int16")
        soundfile.write(tmp_path / f"{number}.egg", device[:, ::-1], rate, format="WAV")
        shutil.copyfile(path, tmp_path / f"{number}.wav")
    (tmp_path / "corpuskit.toml").write_text(
        '[files]\naudio = "{id}.wav"\negg = "{id}.egg"' + stated
    )
    findings = corpuskit.check_folder(tmp_path).findings
    flagged = findings["utterance"].map(names).groupby(findings["check"]).agg(set)
    assert flagged["egg_absent"] == NO_EGG
    assert flagged.get("swapped_channels", set()) == (
        set(names.values()) - NO_EGG if stated else set()
    )


def test_other_labs_egg_is_quiet_and_on_its_known_channel(data, tmp_path):
    (tmp_path / "stereo.toml").write_text(
        '[files]\naudio = "{speaker}/{id}"\negg = "{speaker}/{id}"\nignore = "aplawd/*"'
    )
    corpus = corpuskit.ingest_folder(data / "egg", layout="stereo.toml").corpus
    channels = {(utt.labels["speaker"], utt.egg.attrs["channel"]) for utt in corpus}
    assert (channels, found(corpus)) == ({("michaud", 2), ("phonlab", 2), ("praatdet", 1)}, set())
    (tmp_path / "mono.toml").write_text('[files]\naudio = "{id}.wav"\negg = "{id}.egg"')
    corpus = corpuskit.ingest_folder(data / "egg/aplawd", layout="mono.toml").corpus
    assert (corpus[0].alignment.offset, found(corpus)) == (0, set())


def test_emodbs_audio_is_quiet(data, tmp_path):
    (tmp_path / "plain.toml").write_text('[files]\naudio = "wav/{id}"')
    checked = corpuskit.check_folder(data / "emodb", layout="plain.toml")
    assert (len(checked.utterances), found(checked)) == (535, set())
