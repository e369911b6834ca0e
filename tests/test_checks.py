import numpy as np
import pytest
import soundfile
import soxr
from synthetic import OFFSET, found, sweep, write_ag501, write_stem

import corpuskit
from corpuskit.demo.recording import FAULTS
from corpuskit.demo.writers import write_pos, write_wav

ID = "ABFNE01"


def screened(tmp_path, signals):
    write_stem(tmp_path / "s", ID, signals)
    return {row[1:] for row in found(corpuskit.check_folder(tmp_path / "s"))}


def test_the_demo_finds_each_planted_fault_and_nothing_else(demo, demo_source):
    _, truth = demo_source
    planted = {(id, one.fault) for id, one in truth.items() if one.fault}
    assert {(id, check) for id, _, check, _ in found(demo)} == planted
    assert len(planted) == 12


def test_the_demos_offsets_and_polarities(demo, demo_source):
    for id, truth in demo_source[1].items():
        if truth.fault != "alignment":
            assert demo[id].alignment.offset == pytest.approx(truth.offset, abs=1 / 48_000)
            assert demo[id].alignment.inverted == id.startswith("S2")
    assert demo.sittings["audio_inverted"].tolist() == [False, True, False]
    assert demo.sittings["egg_inverted"].tolist() == [False] * 3


@pytest.mark.parametrize("pitch_hz", [80, 120, 250, 400])
def test_healthy_speech_is_quiet(tmp_path, pitch_hz):
    assert screened(tmp_path, sweep(3, pitch_hz=pitch_hz)) == set()


def seconds(signal, rate=44_100):
    return np.arange(len(signal)) / rate


def hiss(signal, level):
    return np.random.default_rng(0).normal(0, level, len(signal))


NOT_EGG = {
    "zeros": lambda audio: 0 * audio,
    "an offset": lambda audio: 0 * audio + 0.3,
    "hiss": lambda audio: hiss(audio, 0.1),
    "hum": lambda audio: 0.3 * np.sin(2 * np.pi * 50 * seconds(audio)),
    "hum at the voice's pitch": lambda audio: (
        0.3 * np.sin(2 * np.pi * 120 * seconds(audio)) + hiss(audio, 0.001)
    ),
    "drift": lambda audio: np.cumsum(hiss(audio, 0.001)),
    "a copy": lambda audio: audio,
    "crosstalk": lambda audio: 0.05 * audio + hiss(audio, 1e-4),
}


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("kind", NOT_EGG)
def test_no_egg_is_absent_and_never_swapped(tmp_path, kind, swap):
    signals = sweep()
    signals.device[:, 1] = NOT_EGG[kind](signals.device[:, 0])
    signals.device = signals.device[:, ::-1] if swap else signals.device
    assert screened(tmp_path, signals) == {("egg", "egg_absent", "error")}


def test_swapped_channels_still_give_the_egg(tmp_path):
    signals = sweep()
    egg = signals.device[:, 1].copy()
    FAULTS["swapped_channels"](signals)
    write_stem(tmp_path / "s", ID, signals)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert found(corpus) == {(ID, "egg", "swapped_channels", "warning")}
    np.testing.assert_allclose(corpus[ID].egg, egg, atol=1e-4)
    assert corpus[ID].alignment.offset == pytest.approx(OFFSET, abs=1 / 48_000)


def test_an_inverted_egg_is_recorded_and_not_flipped(tmp_path):
    signals = sweep()
    signals.device[:, 1] *= -1
    write_stem(tmp_path / "s", ID, signals)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert corpus.sittings["egg_inverted"].tolist() == [True]
    np.testing.assert_allclose(corpus[ID].egg, signals.device[:, 1], atol=1e-4)


def test_a_lone_egg_channel(tmp_path):
    signals = sweep()
    signals.device = signals.device[:, 1]
    assert screened(tmp_path, signals) == {("egg", "alignment", "warning")}
    twin = soxr.resample(sweep(offset=0).device[:, 1], 44_100, 48_000)[: len(signals.mic)]
    write_wav(tmp_path / f"s/glottalwave/{ID}.wav", twin, 48_000)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert (corpus[ID].alignment.offset, found(corpus)) == (0, set())


def test_a_dead_audio_channel_leaves_the_egg(tmp_path):
    signals = sweep()
    signals.device[:, 0] = 0
    assert screened(tmp_path, signals) == {("egg", "alignment", "warning")}


@pytest.mark.parametrize(("level", "severity"), [(0, "error"), (1e-3, "error"), (0.1, "warning")])
def test_no_speech(tmp_path, level, severity):
    signals = sweep()
    signals.mic = hiss(signals.mic, level)
    assert screened(tmp_path, signals) == {
        ("audio", "silent_audio", severity),
        ("egg", "alignment", "error"),
    }


@pytest.mark.parametrize("afterwards", [1, 0.3])
def test_clipping_is_found_after_the_level_was_lowered(tmp_path, afterwards):
    signals = sweep()
    signals.mic = afterwards * np.clip(20 * signals.mic, -1, 1)
    assert ("audio", "clipped_audio", "error") in screened(tmp_path, signals)


def test_the_live_channel_of_a_stereo_microphone_file_is_used(tmp_path):
    signals = sweep()
    signals.mic = np.stack([hiss(signals.mic, 1e-4), signals.mic], axis=1)
    assert screened(tmp_path, signals) == set()


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 12.5])
def test_a_dead_sensor(tmp_path, value):
    signals = sweep()
    signals.ema[:, 4] = value
    assert screened(tmp_path, signals) == {("ema", "dead_sensor", "error")}


@pytest.mark.parametrize(("mm", "severities"), [(3, []), (5, ["warning"]), (9, ["error"])])
def test_a_jump(tmp_path, mm, severities):
    signals = sweep()
    signals.ema[30:, 0, 1] += mm
    assert screened(tmp_path, signals) == {("ema", "jumping_sensor", one) for one in severities}


def test_erms_excludes_only_where_the_layout_says(tmp_path):
    signals = sweep()
    # On a circle, every frame is one radius from the mean.
    angle = np.linspace(0, 2 * np.pi, len(signals.ema), endpoint=False)
    signals.ema[:, 0, :3] = 50 + 10.5 * np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)
    assert screened(tmp_path, signals) == {("ema", "erms", "error")}
    write_ag501(tmp_path / "raw", 1, signals)
    (finding,) = corpuskit.check_folder(tmp_path / "raw").findings.itertuples()
    assert (finding.severity, finding.value, finding.limit) == ("warning", pytest.approx(10.5), 10)
    layout = '[files]\nema = "pos/{id}"\n'
    for setting in (
        "[checks]\nerms_mm = 11",
        '[checks]\nignore = ["erms"]',
        '[ema]\nreference = "ch1"',
    ):
        (tmp_path / "lab.toml").write_text(layout + setting)
        assert found(corpuskit.check_folder(tmp_path / "raw", layout="lab.toml")) == set()


@pytest.mark.parametrize(("frames", "severities"), [(2, []), (28, ["warning"]), (200, ["error"])])
def test_lengths(tmp_path, frames, severities):
    signals = sweep()
    signals.ema = signals.ema[:-frames]
    assert screened(tmp_path, signals) == {("ema", "length", one) for one in severities}


def test_missing_partners_and_duplicates(source):
    write_stem(source, "ABFNE03", seed=0)
    (source / "glottalwave/ABFIA02.wav").unlink()
    (source / "wavfiles/CDEMIS01.wav").unlink()
    assert found(corpuskit.check_folder(source)) == {
        ("ABFIA02", "egg", "missing", "error"),
        ("CDEMIS01", "audio", "missing", "error"),
        ("CDEMIS01", "egg", "alignment", "error"),
        *(
            (id, s, "duplicate", "warning")
            for id in (ID, "ABFNE03")
            for s in ("audio", "egg", "ema")
        ),
    }


def test_unnamed_sensors_are_judged_against_their_sitting(tmp_path):
    sweeps = {number: sweep(number) for number in range(1, 5)}
    sweeps[2].ema[:, 3] = 0
    sweeps[3].ema = np.concatenate([sweeps[3].ema, 2 * sweeps[3].ema[:, :1]], axis=1)
    for number, signals in sweeps.items():
        write_ag501(tmp_path / "s", number, signals)
    assert found(corpuskit.check_folder(tmp_path / "s")) == {
        ("s_0002", "ema", "dead_sensor", "error"),
        ("s_0003", "ema", "missing_sensor", "warning"),
    }


def test_a_sensor_beyond_the_file_and_an_uncorrected_head(tmp_path):
    write_pos(path := tmp_path / "s/a.pos", sweep().ema)
    path.write_bytes(path.read_bytes().replace(b"normpos", b"calcpos"))
    (tmp_path / "s/corpuskit.toml").write_text('[files]\nema = "{id}"\n[ema.sensors]\njaw = 20')
    assert found(corpuskit.check_folder(tmp_path / "s")) == {
        ("a", "ema", "missing_sensor", "error"),
        ("a", "ema", "head_movement", "warning"),
    }


@pytest.mark.parametrize("samples", [1, 100, 3000])
def test_tiny_files_are_screened_and_reported_on(tmp_path, samples):
    signals = sweep()
    signals.ema, signals.mic = signals.ema[:1], signals.mic[20_000:][:samples]
    write_stem(tmp_path / "s", ID, signals)
    soundfile.write(tmp_path / f"s/glottalwave/{ID}.wav", signals.device[:samples], 44_100)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert (ID, "egg", "alignment", "error") in found(corpus)
    assert ID in corpuskit.write_report(corpus, "r.html", sound=True).read_text()


def test_an_egg_that_stops_near_the_end(tmp_path):
    signals = sweep(syllables=14)
    signals.device[-round(0.9 * 44_100) :, 1] = 0
    assert screened(tmp_path, signals) == {("egg", "egg_unstable", "warning")}


def test_an_egg_that_is_lost_in_the_quieter_half_of_a_long_sweep(tmp_path):
    signals = sweep(syllables=80)
    signals.mic[len(signals.mic) // 2 :] /= 3
    later = signals.device[len(signals.device) // 2 :]
    later[:, 1] = hiss(later, 0.1)
    assert screened(tmp_path, signals) == {("egg", "egg_unstable", "warning")}


def test_clipping_is_found_after_resampling_and_beside_a_click(tmp_path):
    signals = sweep()
    clipped = 0.5 * np.clip(20 * signals.mic, -1, 1)
    for mic in (soxr.resample(soxr.resample(clipped, 48_000, 44_100), 44_100, 48_000), clipped):
        mic[100] = 0.99
        signals.mic = mic
        assert ("audio", "clipped_audio", "error") in screened(tmp_path, signals)


def test_an_egg_in_the_microphones_file_and_on_both_channels(tmp_path):
    signals = sweep(offset=0)
    signals.mic = soxr.resample(signals.device[:, ::-1], 44_100, 48_000)[: len(signals.mic)]
    write_stem(tmp_path / "s", ID, signals)
    assert corpuskit.ingest_folder(tmp_path / "s").corpus[ID].audio.attrs["channel"] == 2
    signals = sweep()
    signals.device[:, 0] = signals.device[:, 1]
    assert screened(tmp_path, signals) == {("egg", "alignment", "warning")}


def test_sensors_that_freeze_fall_off_or_copy_another(tmp_path):
    frozen, fallen, copied = sweep(), sweep(), sweep()
    frozen.ema[200:, 6] = frozen.ema[200, 6]
    fallen.ema[:, 6, :3] = -200 + hiss(fallen.ema, 0.03)[:, None]
    copied.ema[:, 6] = copied.ema[:, 5]
    assert screened(tmp_path, frozen) == {("ema", "dead_sensor", "error")}
    assert screened(tmp_path, fallen) == {("ema", "dead_sensor", "warning")}
    assert screened(tmp_path, copied) == {("ema", "duplicate", "warning")}
