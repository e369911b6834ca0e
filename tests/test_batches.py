import gc
import shutil

import numpy as np
import pytest
import scipy.interpolate
import soxr
from synthetic import sweep, write_ag501, write_stem

import corpuskit
from corpuskit import CorpuskitError
from corpuskit.dataset import views

STREAMS = ["audio", "egg", "ema"]


def all_ids(batches):
    return [id for batch in batches for id in batch["id"]]


def test_shapes_spans_and_padding(demo):
    batches = list(demo.batches(STREAMS, duration=3.4, size=16, labels=["emotion", "duration"]))
    assert [len(batch["id"]) for batch in batches] == [16, 13]
    assert all_ids(batches) == demo.usable(*STREAMS).utterances.index.tolist()
    batch = batches[0]
    assert [batch[name].shape for name in STREAMS] == [(16, 54_400), (16, 54_400), (16, 850, 7, 3)]
    assert {batch[name].dtype for name in STREAMS} == {np.dtype("float32")}
    for row, id in enumerate(batch["id"]):
        utt = demo[id]
        assert (batch["emotion"][row], batch["duration"][row]) == (
            utt.labels["emotion"],
            utt.duration,
        )
        frames, samples = utt.ema.sizes["time"], utt.audio.size // 3
        assert batch["ema_span"][row].tolist() == [0, frames]
        assert batch["audio_span"][row].tolist() == [0, samples]
        np.testing.assert_array_equal(batch["ema"][row, :frames], utt.ema.position)
        right = soxr.resample(utt.audio.values, 48_000, 16_000)
        np.testing.assert_allclose(batch["audio"][row, : samples - 50], right[:-50], atol=1e-5)
        for name in STREAMS:
            start, stop = batch[f"{name}_span"][row]
            assert not batch[name][row, :start].any()
            assert not batch[name][row, stop:].any()


@pytest.mark.parametrize("offset", [-0.31234, 0, 0.00001, 0.2777])
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_egg_is_on_the_microphones_grid(tmp_path, offset, rate):
    signals = sweep()
    signals.device[:, 1] = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(len(signals.device)) / 44_100)
    write_stem(tmp_path / "s", "ABFNE01", signals)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus.override(
        "ABFNE01", "egg", "keep", reason="a tone"
    )
    next(corpus.batches("egg", rate=rate))  # Cached at the earlier offset.
    batch = next(
        corpus.override("ABFNE01", "egg", offset=offset, reason="test").batches("egg", rate=rate)
    )
    start, stop = batch["egg_span"][0]
    assert start == max(0, np.ceil(-offset * rate))
    end = min(len(signals.mic) / 48_000, len(signals.device) / 44_100 - offset)
    assert stop == pytest.approx(end * rate, abs=1)
    time = np.arange(start + 300, stop - 300) / rate
    # A sample at 44.1 kHz is 0.14 radians of this tone; at 16 kHz the grid is met exactly.
    right, tolerance = (
        0.5 * np.sin(2 * np.pi * 1000 * (time + offset)),
        0.001 if rate == 16_000 else 0.04,
    )
    np.testing.assert_allclose(batch["egg"][0, start + 300 : stop - 300], right, atol=tolerance)


def test_batches_agree_with_the_utterances_own_times(demo):
    batch = next(demo.select(id="S2_0001").batches("egg"))
    egg, (start, stop) = demo["S2_0001"].egg, batch["egg_span"][0]
    right = scipy.interpolate.CubicSpline(egg.time, egg)(np.arange(start, stop) / 16_000)
    assert np.sqrt(np.mean((batch["egg"][0, start:stop] - right) ** 2)) < 0.003


def testsound_on_grid_audio_is_not_clipped(demo, tmp_path):
    own = corpuskit.load(shutil.copytree(demo.path, tmp_path / "own"))
    loud = own.override("S2_0006", "audio", "keep", reason="test").select(id="S2_0006")
    assert next(loud.batches("audio"))["audio"].max() > 1.05


def test_a_seed_fixes_the_order(demo):
    first, again, other = (
        all_ids(demo.batches("audio", duration=1, size=8, shuffle=True, seed=s)) for s in (0, 0, 1)
    )
    assert first == again != other
    assert sorted(first) == sorted(other) == demo.usable("audio").utterances.index.tolist()


@pytest.mark.parametrize("window", [{"window": "random"}, {"window": "sliding", "hop": 0.3}])
def test_windows_are_cut_from_all_streams_at_one_time(demo, window):
    whole = next(demo.batches(STREAMS))
    starts = {}
    for batch in demo.batches(STREAMS, duration=1, seed=0, **window):
        for row, (id, start) in enumerate(zip(batch["id"], batch["start"], strict=True)):
            starts.setdefault(id, []).append(start)
            for name, rate in (("audio", 16_000), ("egg", 16_000), ("ema", 250)):
                right = whole[name][whole["id"].index(id), round(start * rate) :][:rate]
                np.testing.assert_array_equal(batch[name][row, : len(right)], right)
    for id, times in starts.items():
        if window["window"] == "random":
            assert 0 <= times[0] <= demo[id].duration - 1 + 1e-9
        else:
            assert times == pytest.approx(0.3 * np.arange(len(times)))
            assert times[-2] + 1 < demo[id].duration <= times[-1] + 1 + 1e-9
    assert len({round(time, 3) for times in starts.values() for time in times}) > 4


def test_whole_utterances_go_with_others_of_like_length(demo):
    batches = list(demo.batches("audio", size=4, shuffle=True, seed=0))
    assert sorted(all_ids(batches)) == demo.usable("audio").utterances.index.tolist()
    real = sum(batch["audio_span"][:, 1].sum() for batch in batches)
    assert real / sum(batch["audio"].size for batch in batches) > 0.97
    assert real == sum(utt.audio.size // 3 for utt in demo.usable("audio"))
    lengths = [batch["audio"].shape[1] for batch in batches]
    assert lengths != sorted(lengths)


def test_what_a_user_keeps_is_never_overwritten(demo):
    kept = next(demo.batches("audio", duration=3, size=8))["audio"][2, 8000:9000]
    copy = kept.copy()
    gc.collect()
    for seed in range(3):
        assert (
            len(all_ids(demo.batches("audio", duration=3, size=8, shuffle=True, seed=seed))) == 35
        )
    np.testing.assert_array_equal(kept, copy)


def test_sensors_by_name_and_unlike_sittings(tmp_path):
    signals = write_ag501(tmp_path / "s/a", 1)
    fewer = sweep(2)
    fewer.ema = fewer.ema[:, :5]
    write_ag501(tmp_path / "s/b", 1, fewer)
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    with pytest.raises(CorpuskitError, match=r"differ in their sensors \(ch6, ch7\)"):
        corpus.batches("ema")
    with pytest.raises(CorpuskitError, match="sitting b called 'ch7'"):
        corpus.batches("ema", sensors=["ch7"])
    batch = next(corpus.batches("ema", duration=1, sensors=["ch5", "ch1"]))
    np.testing.assert_array_equal(batch["ema"][0], signals.ema[:250, [4, 0], :3].astype("f4"))
    path = tmp_path / "s/b/pos/0001.pos"
    path.write_bytes(path.read_bytes().replace(b"Hz=250", b"Hz=249"))
    with pytest.raises(CorpuskitError, match="unlike rates"):
        corpuskit.ingest_folder(tmp_path / "s").corpus.batches("ema", sensors=["ch1"])


def test_the_cache_is_used_and_is_disposable(corpus, tmp_path, monkeypatch):
    def audio():
        return next(corpuskit.load("stem-e2va").batches("audio"))["audio"].copy()

    right = audio()
    with monkeypatch.context() as patch:
        patch.setattr(views, "sound_on_grid", None)
        np.testing.assert_array_equal(audio(), right)
    (pack,) = (tmp_path / "cache").rglob("*.pack")
    damaged = pack.read_bytes()[:-1000]
    pack.unlink()
    np.testing.assert_array_equal(audio(), right)
    pack.unlink()
    pack.write_bytes(damaged)
    np.testing.assert_array_equal(audio(), right)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"streams": ["video"]}, "audio, egg, ema"),
        ({"duration": 54_400}, "in seconds"),
        ({"window": "random"}, "needs a duration"),
        ({"duration": 1, "hop": 0.5}, "sliding"),
        ({"size": 0}, "at least 1"),
        ({"rate": 16}, "Hz"),
        ({"labels": ["mood"]}, "column 'mood'"),
    ],
)
def test_wrong_arguments_fail_at_the_call(demo, options, cause):
    with pytest.raises(CorpuskitError, match=cause):
        demo.batches(**{"streams": "audio", **options})


def test_no_usable_utterance_is_an_error(demo):
    with pytest.raises(CorpuskitError, match="usable egg"):
        demo.select(id="S1_0003").batches("egg")
