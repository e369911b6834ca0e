"""Glottal cycles, of synthetic EGG whose closures are known and of real recordings."""

import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile
import xarray as xr
from synthetic import sweep, write_stem

import corpuskit
from corpuskit.errors import UnknownNameError, UsageError

RATE, PAUSE = 20_000, 0.3


def voice(periods, rate=RATE, sizes=None, noise=1e-3):
    """Contact rises within 0.6 ms, falls slowly to 0.8 at 40% of the cycle, and to 0 by 60%."""
    starts = PAUSE + np.cumsum([0, *periods])
    time = np.arange(round((starts[-1] + PAUSE) * rate)) / rate
    rises = np.minimum(6e-4, 0.06 * np.array(periods))
    corners = starts[:-1, None] + np.column_stack([0 * rises, rises, np.outer(periods, [0.4, 0.6])])
    heights = np.outer(np.ones(len(periods)) if sizes is None else sizes, [0, 1, 0.8, 0])
    egg = np.interp(time, np.ravel(corners), heights.ravel())
    return egg + np.random.default_rng(0).normal(0, noise, len(egg)), starts[:-1] + rises / 2, time


def score(cycles, marks):
    hits = (np.abs(cycles["closure"].to_numpy()[:, None] - marks).min(axis=0) <= 0.25e-3).sum()
    return hits / len(marks), (len(cycles) - hits) / len(marks)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("f0", "rate"), [(30, 16_000), (110, 44_100), (240, 8000), (480, 96_000)])
def test_closures_and_f0_under_drift(f0, rate, sign):
    egg, closures, time = voice([1 / f0] * 30, rate)
    cycles = corpuskit.egg_cycles(sign * (egg + 3 * np.sin(2 * np.pi * 1.5 * time) + 5), rate)
    np.testing.assert_allclose(cycles["closure"], closures, atol=1e-4)
    np.testing.assert_allclose(cycles["f0"], [f0] * 29 + [np.nan], rtol=0.005)
    assert (cycles["inverted"] == (sign < 0)).all()
    assert not cycles[["irregular", "noisy"]].any(axis=None)


@pytest.mark.parametrize("drift", [0, 2])
def test_contact_quotients_by_geometry(drift):
    egg, closures, time = voice([0.01] * 40)
    egg += drift * np.sin(2 * np.pi * time)
    cycles = corpuskit.egg_cycles(egg, RATE, method="level", level=0.25)[:-1]
    falls_through = {level: 0.6 - 0.2 * level / 0.8 for level in (0.25, 3 / 7)}
    np.testing.assert_allclose(cycles["cq_level"], falls_through[0.25] - 0.06 * 0.25, atol=0.006)
    np.testing.assert_allclose(cycles["cq_hybrid"], falls_through[3 / 7] - 0.03, atol=0.006)
    np.testing.assert_allclose(
        cycles["opening"], closures[:-1] + 0.01 * (falls_through[0.25] - 0.03), atol=6e-5
    )
    np.testing.assert_allclose(cycles["amplitude"], 1, atol=0.03)
    assert cycles["contact_quotient"].equals(cycles["cq_level"])
    assert set(zip(cycles["method"], cycles["level"], strict=True)) == {("level", 0.25)}


def test_the_derivative_method_takes_the_steepest_fall():
    phase = np.arange(RATE) * 125 / RATE % 1
    egg = np.tanh((phase - 0.2) * 40) - 0.7 * np.tanh((phase - 0.65) * 25) - 0.6 * phase
    cycles = corpuskit.egg_cycles(egg, RATE, method="derivative")
    np.testing.assert_allclose(cycles["contact_quotient"][:-1], 0.45, atol=0.005)


def test_creak_is_kept_and_flagged():
    rng = np.random.default_rng(1)
    creak = np.tile([0.012, 0.028, 0.008, 0.02], 4)
    sizes = [*np.ones(20), *rng.uniform(0.3, 1, 16)]
    egg, closures, _ = voice([*[0.008] * 20, *creak], sizes=sizes)
    cycles = corpuskit.egg_cycles(egg, RATE)
    assert score(cycles, closures) == (1, 0)
    assert cycles["irregular"].tolist() == [False] * 19 + [True] * 17


def test_breathy_voice_without_sharp_closures():
    time = np.arange(RATE) / RATE
    cycles = corpuskit.egg_cycles(np.sin(2 * np.pi * 213 * time), RATE)
    assert len(cycles) > 208
    assert cycles["f0"].median() == pytest.approx(213, rel=1e-3)


def test_a_voice_in_rumble_has_its_f0_but_no_shape():
    egg, closures, _ = voice([0.004] * 200, noise=0)
    rumble = np.random.default_rng(0).normal(0, 0.06, len(egg)).cumsum()
    cycles = corpuskit.egg_cycles(egg + rumble, RATE, inverted=False)
    assert score(cycles, closures)[0] > 0.95
    assert cycles["noisy"].mean() > 0.5
    assert cycles.loc[cycles["noisy"], "contact_quotient"].isna().all()


def test_no_cycle_spans_a_short_break():
    egg, _, _ = voice([0.005] * 47, sizes=[1] * 20 + [0] * 7 + [1] * 20)
    cycles = corpuskit.egg_cycles(egg, RATE)
    assert len(cycles) == 40
    assert cycles.index[cycles["f0"].isna()].tolist() == [19, 39]


@pytest.mark.parametrize("hz", [50, 100, 180])
def test_hum_in_the_pauses_is_no_voice(hz):
    egg, closures, time = voice([1 / 127] * 60)
    assert score(
        corpuskit.egg_cycles(egg + 0.1 * np.sin(2 * np.pi * hz * time), RATE), closures
    ) == (1, 0)


@pytest.mark.parametrize("hum", [0, 0.1])
def test_padding_with_zeros_does_not_make_noise_a_voice(hum):
    egg, closures, time = voice([1 / 127] * 60, noise=0.03)
    egg = np.pad(egg + hum * np.sin(2 * np.pi * 50 * time), 3 * RATE)
    assert score(corpuskit.egg_cycles(egg, RATE), closures + 3) == (1, 0)


TIME, HISS = np.arange(2 * RATE) / RATE, np.random.default_rng(0).normal(size=2 * RATE)
NO_VOICE = {
    "empty": np.zeros(0),
    "silence": np.zeros(RATE),
    "10 ms": voice([0.004] * 9)[0][6000:6200],
    "NaN": np.full(RATE, np.nan),
    "hiss": HISS,
    "rumble": HISS.cumsum(),
    "mains": np.sin(2 * np.pi * 50 * TIME) + 0.1 * np.sin(2 * np.pi * 150 * TIME) + HISS / 100,
    "ramp": TIME,
    "a converter's steps": np.round(200 * np.sin(4 * TIME)).astype(np.int16),
    "one knock": 1.0 * (TIME > 1),
}


@pytest.mark.parametrize("name", NO_VOICE)
def test_nothing_is_invented(name):
    cycles = corpuskit.egg_cycles(NO_VOICE[name], RATE)
    assert cycles.empty
    assert {"closure", "f0", "contact_quotient"} <= set(cycles)
    assert cycles.attrs["missing"] == {"unmeasurable": ["signal"]}
    assert corpuskit.egg_summary(NO_VOICE[name], RATE).attrs["missing_values"] == 17


def test_lost_samples_cost_only_their_cycles():
    egg, closures, time = voice([0.01] * 40)
    egg[(time > 0.405) & (time < 0.425)] = np.nan
    cycles = corpuskit.egg_cycles(egg, RATE)
    np.testing.assert_allclose(cycles["closure"], np.delete(closures, [11, 12]), atol=1e-4)
    assert cycles.index[cycles["f0"].isna()].tolist() == [10, 37]


def test_every_form_of_a_signal_gives_one_table():
    egg, _, time = voice([0.008] * 20)
    plain = corpuskit.egg_cycles(egg, RATE)
    labelled = corpuskit.egg_cycles(xr.DataArray(egg, {"time": time}, "time"))
    pd.testing.assert_frame_equal(plain, labelled)
    assert plain.attrs == labelled.attrs
    for scaled in (egg * 1e-6, (egg * 20_000).astype(np.int16), egg.tolist()):
        np.testing.assert_allclose(
            corpuskit.egg_cycles(scaled, RATE)["closure"], plain["closure"], atol=1e-6
        )
    plain.loc[0, "method"] = "edited"
    assert corpuskit.egg_cycles(egg, RATE).loc[0, "method"] == "hybrid"


def test_statistics():
    egg, _, _ = voice([0.0099, 0.0101] * 30, sizes=[0.95, 1.05] * 30, noise=0)
    found = corpuskit.egg_summary(egg, RATE).iloc[0]
    expected = {"f0_mean": 100, "jitter": 0.02, "shimmer": 0.1, "voiced_share": 0.59 / 1.2}
    assert found[list(expected)].to_dict() == pytest.approx(expected, rel=0.05)
    assert found["irregular_share"] == 0


def test_the_waveform_is_upright_and_level():
    egg, _, time = voice([0.008] * 100)
    wave = corpuskit.egg_waveform(-egg + 2 * np.sin(2 * np.pi * time), RATE)
    middle = (time > 0.5) & (time < 0.9)
    np.testing.assert_allclose(wave[middle], egg[middle] - egg[middle].mean(), atol=0.02)


def test_mistakes():
    egg = voice([0.01] * 5)[0]
    with pytest.raises(UnknownNameError, match="derivative, level, hybrid"):
        corpuskit.egg_cycles(egg, RATE, method="howard")
    for arguments, options, message in (
        ((egg, RATE), {"level": 35}, "share"),
        ((egg, RATE), {"inverted": "no"}, "True, False or None"),
        ((egg,), {}, "rate"),
        ((egg, 20), {}, "at least 2000 Hz"),
        ((np.stack([egg, egg], axis=1), RATE), {}, "one channel"),
    ):
        with pytest.raises(UsageError, match=message):
            corpuskit.egg_cycles(*arguments, **options)


def test_a_corpus_is_on_the_microphones_clock_without_excluded_streams(demo):
    cycles = corpuskit.egg_cycles(demo)
    assert set(cycles["id"]) == set(demo.usable("egg").utterances.index)
    excluded = demo.status.index[demo.status["egg"] == "excluded"].tolist()
    assert excluded and cycles.attrs["missing"]["excluded"] == excluded
    assert corpuskit.egg_cycles(demo[excluded[0]]).empty
    utterance = max(demo.usable("egg"), key=lambda one: abs(one.alignment.offset))
    own = cycles[cycles["id"] == utterance.id]
    bare = corpuskit.egg_cycles(utterance.egg.values, utterance.egg.rate)
    np.testing.assert_allclose(
        own["closure"], bare["closure"] - utterance.alignment.offset, atol=1e-4
    )
    assert set(own["speaker"]) == {utterance.labels["speaker"]}


def test_the_sitting_decides_the_polarity(tmp_path):
    for seed, sign in enumerate([-1, -1, 1]):
        signals = sweep(seed)
        signals.device[:, 1] *= sign
        write_stem(tmp_path / "source", f"ABFNE0{seed + 1}", signals)
    corpus = corpuskit.ingest_folder(tmp_path / "source").corpus
    assert not corpuskit.egg_cycles(corpus[2].egg)["inverted"].any()
    assert corpuskit.egg_cycles(corpus)["inverted"].all()
    assert not corpuskit.egg_cycles(corpus, inverted=False)["inverted"].any()
    summary = corpuskit.egg_summary(corpus).set_index("id")
    features = corpuskit.features(corpus, "glottal")
    np.testing.assert_allclose(features, summary[features.columns], rtol=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("noise", "least", "most"), [(0, 0.98, 0.02), (0.01, 0.93, 0.05)])
def test_aplawd(data, sign, noise, least, most):
    egg, rate = soundfile.read(data / "egg/aplawd/as05c1.egg")
    egg = sign * egg + np.random.default_rng(0).normal(0, noise, len(egg))
    marks = np.loadtxt(data / "egg/aplawd/as05c1.gci") / rate
    found, extra = score(corpuskit.egg_cycles(egg, rate), marks)
    assert found >= least and extra <= most


def agreement(cycles, sound, rate):
    """Praat's voiced frames, those of them with a regular cycle, and those within 5%."""
    pitch = parselmouth.Sound(sound, rate).to_pitch(0.01, 75, 600)
    praat, at = pitch.selected_array["frequency"], cycles["closure"].searchsorted(pitch.xs()) - 1
    ratio = (
        cycles["f0"].mask(cycles["irregular"]).reindex(at).to_numpy()[praat > 0] / praat[praat > 0]
    )
    return np.array([len(ratio), (ratio > 0).sum(), (abs(ratio - 1) <= 0.05).sum()])


@pytest.mark.parametrize(("folder", "channel"), [("michaud", 1), ("phonlab", 1), ("praatdet", 0)])
def test_other_labs(data, folder, channel):
    both, rate = soundfile.read(min((data / "egg" / folder).glob("*.wav")))
    cycles = corpuskit.egg_cycles(-both[:, channel], rate)
    voiced, regular, close = agreement(cycles, both[:, 1 - channel], rate)
    assert cycles["inverted"].all() and regular > 0.7 * voiced and close > 0.9 * regular
    assert 0.3 < cycles["contact_quotient"].median() < 0.6


def test_stem_e2va_against_praat(data, tmp_path):
    corpus = corpuskit.ingest_folder(data / "stem-e2va", out=tmp_path / "stem", workers=1).corpus
    counts = {}
    for utterance in corpus.usable("egg"):
        own = agreement(corpuskit.egg_cycles(utterance), utterance.audio.values, 48_000)
        counts[utterance.labels["speaker"]] = own + counts.get(utterance.labels["speaker"], 0)
        assert not corpuskit.egg_cycles(utterance.egg.values, 44_100)["inverted"].any()
    voiced, regular, close = np.array(list(counts.values())).T
    assert (close / regular >= 0.95).all() and regular.sum() / voiced.sum() >= 0.7
