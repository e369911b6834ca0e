"""Formants, pitch, intensity and voice quality against Praat, and against what was synthesised."""

import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call
from voices import RATE, VOWELS, filtered, vowel, with_tiers, write_corpus

import corpuskit
from corpuskit.demo.speech import synthesize
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.signals.praat_resampling import resampled

FORMANTS = ["f1", "f2", "f3"]


@pytest.fixture(scope="module")
def speech():
    return soxr.resample(synthesize(3).microphone(), 48_000, RATE)


def assert_praats(table, samples, rate, *settings):
    sound = parselmouth.Sound(samples.astype(float), rate)
    theirs, pitch = call(sound, "To Formant (burg)", *settings), sound.to_pitch(settings[0])
    times = [time for time in theirs.xs() if pitch.get_value_at_time(time) > 0]
    assert len(times) > 50
    np.testing.assert_allclose(table["time"], times, atol=1e-9)
    np.testing.assert_allclose(table["f0"], list(map(pitch.get_value_at_time, times)))
    for k in range(1, 5):
        for name, value in (("f", theirs.get_value_at_time), ("b", theirs.get_bandwidth_at_time)):
            np.testing.assert_allclose(table[f"{name}{k}"], [value(k, t) for t in times], atol=1e-6)


@pytest.mark.parametrize("cut", [0, 1, 2])
@pytest.mark.parametrize(
    "settings",
    [(0.01, 5, 5000, 0.025, 50), (0.00625, 4.5, 5321, 0.031, 80), (0.01, 7, 8000, 0.02, 50)],
)
def test_formants_are_praats(speech, settings, cut, monkeypatch):
    monkeypatch.setattr("corpuskit.signals.praat._FRAMES_AT_ONCE", 60)
    named = dict(zip(["step", "count", "ceiling", "window", "preemphasis"], settings, strict=True))
    assert_praats(corpuskit.formants(speech[cut:], RATE, **named), speech[cut:], RATE, *settings)


@pytest.mark.parametrize("samples", [850, 6192, 6193, 9004])
@pytest.mark.parametrize(
    ("rate", "wanted"),
    [(16_000, 10_000), (16_000, 9350), (44_100, 11_000), (48_000.3, 11_000), (8000, 11_000)],
)
def test_resampling_is_praats_to_both_ends(rate, wanted, samples):
    sound = parselmouth.Sound(np.random.default_rng(0).normal(size=samples), rate)
    ours, theirs = resampled(sound, wanted), call(sound, "Resample", wanted, 50)
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-9)
    np.testing.assert_allclose(ours.xs(), theirs.xs(), atol=1e-12)


def test_formants_of_real_speech_are_praats(data):
    for path in (
        next((data / one).rglob(kind))
        for one, kind in [("emodb", "*.flac"), ("stem-e2va/wavfiles", "*.wav")]
    ):
        samples, rate = soundfile.read(path, always_2d=True)
        table = corpuskit.formants(samples[:, 0], rate, ceiling=5500)
        assert_praats(table, samples[:, 0], rate, 0.01, 5, 5500, 0.025, 50)


def test_the_other_measures_are_praats(speech):
    sound = parselmouth.Sound(speech, RATE)
    pitch = call(sound, "To Pitch", 0, 75, 600)
    ours = corpuskit.pitch(speech, RATE, per="utterance").iloc[0]
    assert ours["f0"] == pytest.approx(call(pitch, "Get quantile", 0, 0, 0.5, "Hertz"))
    assert ours["f0_mean"] == pytest.approx(call(pitch, "Get mean", 0, 0, "Hertz"))
    spread = call(pitch, "Get standard deviation", 0, 0, "semitones")
    assert ours["f0_sd_semitones"] == pytest.approx(spread)
    level = call(call(sound, "To Intensity", 75, 0.01, "yes"), "Get mean", 0, 0, "energy")
    assert corpuskit.intensity(speech, RATE, per="utterance")["intensity_db"][0] == pytest.approx(
        level
    )
    ours = corpuskit.voice_quality(speech, RATE).iloc[0]
    pulses, limits = call(sound, "To PointProcess (periodic, cc)", 75, 600), (0, 0, 1e-4, 0.02, 1.3)
    assert ours["jitter_ppq5"] == pytest.approx(call(pulses, "Get jitter (ppq5)", *limits))
    assert ours["shimmer_db"] == pytest.approx(
        call([sound, pulses], "Get shimmer (local_dB)", *limits, 1.6)
    )
    harmonicity = call(sound, "To Harmonicity (cc)", 0.01, 75, 0.1, 1)
    assert ours["hnr_db"] == pytest.approx(call(harmonicity, "Get mean", 0, 0))


@pytest.mark.parametrize("method", ["cc", "ac"])
@pytest.mark.parametrize("planted_db", [10, 20])
def test_either_harmonicity_finds_planted_noise(method, planted_db):
    sound = vowel(VOWELS["a"])
    sound += np.random.default_rng(0).normal(0, sound.std() / 10 ** (planted_db / 20), len(sound))
    found = corpuskit.voice_quality(sound, RATE, harmonicity=method)["hnr_db"][0]
    assert found == pytest.approx(planted_db, abs=1)


def test_planted_jitter_shimmer_and_noise_are_found():
    rng = np.random.default_rng(0)
    periods, heights = 160 + rng.integers(-2, 3, 60), rng.uniform(0.93, 1.07, 60)

    def measured(periods, heights, noise=0.0):
        pulses = np.zeros(periods.sum() + 80)
        pulses[periods.cumsum()] = heights
        sound = np.diff(filtered(pulses, VOWELS["a"]))[100:]
        sound += rng.normal(0, noise * sound.std(), len(sound))
        return corpuskit.voice_quality(sound, RATE).iloc[0]

    steady = np.full(60, 160)
    jitter, shimmer = (np.abs(np.diff(one)).mean() / one.mean() for one in (periods, heights))
    assert measured(periods, 1)["jitter_local"] == pytest.approx(jitter, rel=0.15)
    assert measured(steady, heights)["shimmer_local"] == pytest.approx(shimmer, rel=0.2)
    assert measured(steady, 1, noise=0.1)["hnr_db"] == pytest.approx(20, abs=1)


@pytest.mark.parametrize("f0", [85, 100, 115, 130])
def test_synthetic_vowels_are_within_five_percent(f0):
    for planted in VOWELS.values():
        row = corpuskit.formants(vowel(planted, f0), RATE, per="utterance").iloc[0]
        np.testing.assert_allclose(row["f2":"f4"].astype(float), [*planted[1:], 3500], rtol=0.02)
        # A close vowel's F1 is drawn some 20 Hz towards a harmonic, in Praat as here.
        assert row["f1"] == pytest.approx(planted[0], rel=0.05, abs=22)
        assert not row["high_pitched"]


@pytest.mark.parametrize("f0", [250, 400])
def test_high_pitched_tokens_are_flagged(f0):
    assert corpuskit.formants(vowel(VOWELS["i"], f0), RATE)["high_pitched"].all()


def test_telephone_speech_gets_fewer_formants_under_a_lower_ceiling():
    row = corpuskit.formants(vowel(VOWELS["e"], rate=8000), 8000, per="utterance").iloc[0]
    assert (row["ceiling"], row["count"]) == (4000, 4)
    np.testing.assert_allclose(row[FORMANTS].astype(float), VOWELS["e"], rtol=0.05)


def test_the_ceiling_goes_by_sex_or_else_by_pitch(tmp_path):
    rows = [
        {"id": "a", "speaker": "A", "sex": "female"},
        {"id": "b", "speaker": "B", "sex": "male", "f0": 230},
        {"id": "c1", "speaker": "C"},
        {"id": "c2", "speaker": "C", "f0": 230},
        {"id": "d", "f0": 230},
    ]
    corpus = write_corpus(tmp_path / "some", rows, labelled=False)
    table = corpuskit.formants(corpus, per="utterance")
    assert table["ceiling"].tolist() == [5500, 5000, 5000, 5000, 5500]
    assert table["ceiling_by"].tolist() == ["sex", "sex", "pitch", "pitch", "pitch"]
    assert corpuskit.formants(corpus["c2"])["ceiling"][0] == 5000
    given = corpuskit.formants(corpus, per="utterance", ceiling={"male": 4800, "C": 4600})
    assert given["ceiling"].tolist() == [5500, 4800, 4600, 4600, 5500]
    with pytest.raises(UsageError, match="no tier of phones"):
        corpuskit.formants(corpus, per="vowel")


def test_an_optimised_ceiling_follows_the_vocal_tract(tmp_path):
    scales = {"long": 0.86, "usual": 1.0, "short": 1.2}
    rows = [
        {"id": f"{name}{i}", "speaker": name, "sex": "male", "scale": scale, "f0": 95 + 5 * i}
        for name, scale in scales.items()
        for i in range(4)
    ]
    corpus = write_corpus(tmp_path / "tracts", [row | {"vowels": "ieaou"} for row in rows])

    def errors(table):
        planted = (
            np.array(table["vowel"].map(VOWELS).tolist())
            * table[["speaker"]].map(scales.get).to_numpy()
        )
        return (table[FORMANTS] / planted - 1).abs().max(axis=1).groupby(table["speaker"]).mean()

    fitted = corpuskit.formants(corpus, per="vowel")
    ceilings = fitted.groupby("speaker")["ceiling"].first()
    assert ceilings["long"] < ceilings["usual"] <= ceilings["short"]
    assert errors(fitted).max() < 0.05
    assert errors(corpuskit.formants(corpus, per="vowel", ceiling="sex")).max() > 0.05


@pytest.mark.parametrize(
    ("labels", "vowels"),
    [
        ("sil ˈiː ʃ ɑ̃ aj˥˩ w ɯ spn", "iː ɑ̃ aj ɯ"),
        ("<p:> a: N 6 aI 2: !t { V", "a: 6 aI 2: { V"),
        ("sp Y UW1 V AH0 W IY2 M", "UW AH IY"),
        ("h# y iy q ax-h m", "iy ax-h"),
        ("zh a1 ng ǎ uo3 sh", "a a uo"),
    ],
)
def test_vowels_are_known_in_every_alphabet(tmp_path, labels, vowels):
    corpus = write_corpus(tmp_path / "one", [{"id": "a"}], labelled=False)
    spans = [(0.08 * i, 0.08 * (i + 1), one) for i, one in enumerate(labels.split())]
    corpus = with_tiers(with_tiers(corpus, {"a": spans}, "MAU"), {"a": [(0, 0.8, "I")]}, "words")
    assert corpuskit.pitch(corpus, per="vowel")["vowel"].tolist() == vowels.split()
    chosen = corpuskit.pitch(corpus, per="vowel", tier="words", vowels=["I"])
    assert chosen[["vowel", "tier", "stop"]].to_numpy().tolist() == [["I", "words", 0.8]]
    with pytest.raises(UnknownNameError, match="'ee'"):
        corpuskit.pitch(corpus, per="vowel", vowels=["ee"])


def test_a_vowel_is_the_median_of_its_middle_and_has_no_values_without_voicing(tmp_path):
    corpus = write_corpus(tmp_path / "one", [{"id": "a", "language": "de"}], labelled=False)
    spans = [(0.1, 0.2, "V"), (0.29, 0.31, "@"), (0.36, 0.52, "a"), (0.7, 0.704, "u")]
    corpus = with_tiers(corpus, {"a": spans})
    frames, table = corpuskit.formants(corpus), corpuskit.formants(corpus, per="vowel")
    assert table[["vowel", "frames"]].to_numpy().tolist() == [["@", 0], ["a", 8], ["u", 1]]
    assert table["f1"][1] == frames.loc[frames["time"].between(0.4, 0.48), "f1"].median()
    assert np.isnan(table["f1"][0])
    assert table.attrs["missing_values"] == 9


def test_peak_normalised_files_are_marked_at_any_level(tmp_path):
    rows = [{"id": f"a{i}", "speaker": "A", "gain": 1.4, "f0": 100 + 9 * i} for i in range(4)]
    rows += [{"id": f"b{i}", "speaker": "B", "gain": 0.2 * 2**i} for i in range(4)]
    corpus = write_corpus(tmp_path / "levels", rows, labelled=False)
    with pytest.warns(UserWarning, match="4 files of levels are peak-normalised"):
        table = corpuskit.intensity(corpus, per="utterance")
    assert table["peak_normalised"].tolist() == [True] * 4 + [False] * 4
    np.testing.assert_allclose(np.diff(table["sounding_db"][4:]), 20 * np.log10(2), atol=0.01)
    assert corpuskit.intensity(corpus["a0"].between(0.3, 0.6))["peak_normalised"].all()


def test_normalisation_is_by_speaker_and_corpus():
    one = pd.DataFrame({"f1": [200.0, 400, 800], "f2": [1000.0, 2000, 3000], "speaker": "01"})
    longer = one.assign(f1=one["f1"] * 0.8, f2=one["f2"] * 0.8, corpus="b")
    table = pd.concat([one.assign(corpus="a"), longer, one[:1].assign(corpus="a", speaker=None)])

    def column(name, method):
        return corpuskit.normalise_formants(table, method=method)[f"{name}_{method}"]

    np.testing.assert_allclose(column("f2", "lobanov"), [-1, 0, 1] * 2 + [np.nan], atol=1e-12)
    np.testing.assert_allclose(np.exp(column("f1", "nearey")), [0.5, 1, 2] * 2 + [np.nan])
    centre = (200 * 400 * 800 * 1000 * 2000 * 3000) ** (1 / 6)
    np.testing.assert_allclose(np.exp(column("f1", "nearey2"))[3:6], one["f1"] / centre)


def test_the_area_of_vowels_is_their_polygon():
    points = {"IY": (300, 2300), "AA": (800, 1200), "UW": (300, 900), "AE": (800, 1800)}
    rows = [(who, name, *one) for who in "AB" for name, one in points.items()]
    table = pd.DataFrame(rows, columns=["speaker", "vowel", "f1", "f2"]).drop(index=6)
    np.testing.assert_allclose(corpuskit.vowel_space_area(table)["area"], [1400 * 250, np.nan])
    quadrilateral = corpuskit.vowel_space_area(table[:4], vowels=list(points))
    assert quadrilateral["area"][0] == pytest.approx((1400 + 600) * 250)


def test_the_area_of_frames_is_their_ellipse_whatever_strays():
    points = np.random.default_rng(0).normal((500, 1500), (100, 300), (20_000, 2))
    points[:600] += (1200, 1300)
    area = corpuskit.vowel_space_area(pd.DataFrame(points, columns=["f1", "f2"]))["area"][0]
    assert area == pytest.approx(np.pi * 5.991 * 100 * 300, rel=0.03)


def test_an_emodb_speaker_has_his_corner_vowels_in_place(data, tmp_path):
    """Speaker 15, whose /u/ lands beside /i/ at 5000 Hz. benchmarks/formants.py takes all ten."""
    for path in (data / "emodb").rglob("15[ab][01]*"):
        (tmp_path / "some").mkdir(exist_ok=True)
        (tmp_path / "some" / path.name).write_bytes(path.read_bytes())
    corpus = corpuskit.ingest_folder(tmp_path / "some", layout="emodb", workers=1).corpus
    table = corpuskit.formants(corpus, per="vowel", vowels=["i", "a", "u"], workers=1)
    f1, f2 = (table.pivot_table(name, "speaker", "vowel", "median") for name in ("f1", "f2"))
    assert len(f1) == 1
    assert (f1["a"] > f1[["i", "u"]].max(axis=1)).all()
    assert ((f2["i"] > f2["a"]) & (f2["a"] > f2["u"])).all()
