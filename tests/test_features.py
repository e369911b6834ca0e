"""Feature sets: their values, their cache, functions of one's own, and the command."""

import runpy
import shutil
import subprocess
import sys
import threading
import tracemalloc
from functools import partial
from pathlib import Path
from types import ModuleType

import librosa
import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from synthetic import sweep, write_stem
from typer.testing import CliRunner

import corpuskit
from corpuskit.cli import app
from corpuskit.errors import MissingExtraError, MissingStreamError, UnknownNameError, UsageError
from corpuskit.measures import feature_sets
from corpuskit.measures.feature_functions import fingerprint
from corpuskit.measures.smile import is09_extractor

REFERENCE = Path(__file__).parents[1] / "benchmarks/librosa_features.py"
FRAMES = {"sr": 16_000, "n_fft": 512, "win_length": 400, "hop_length": 160}


@pytest.fixture(scope="module")
def speech():
    return soxr.resample(sweep(0).mic, 48_000, 16_000).astype(np.float32)


@pytest.mark.parametrize("length", [801, 23_456, 200_000])
def test_the_200_agree_with_librosa(speech, length):
    sound = np.resize(np.concatenate([speech[6000:], np.zeros(2000, np.float32)]), length)
    found = corpuskit.features(sound, "ef-ken", rate=16_000)
    assert len(found) == len(set(found.index)) == 200
    np.testing.assert_allclose(found, runpy.run_path(REFERENCE)["ef_ken"](sound), 1e-3, 1e-5)


def test_the_200_of_real_speech(data):
    sound, rate = soundfile.read(min(data.glob("emodb/wav/*")), dtype="float32")
    found = corpuskit.features(sound, "ef-ken", rate=rate)
    np.testing.assert_allclose(found, runpy.run_path(REFERENCE)["ef_ken"](sound), rtol=1e-3)


def test_names_belong_to_their_values():
    tone = np.sin(2 * np.pi * 880 * np.arange(96_000) / 48_000) / 2
    found = corpuskit.features(tone, "ef-ken", rate=48_000)
    expected = {"zcr_mean": 0.11, "rms_mean": 0.5**1.5, "centroid_mean": 880, "chroma_a_mean": 1}
    assert found[list(expected)].to_dict() == pytest.approx(expected, rel=0.02)


def test_frames_agree_with_librosa(speech):
    mel, lld = (corpuskit.features(speech, name, rate=16_000) for name in ("log-mel", "lld"))
    bands = partial(librosa.feature.melspectrogram, y=speech, **FRAMES)
    np.testing.assert_allclose(mel.T, librosa.power_to_db(bands(n_mels=80), top_db=None), atol=0.01)
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(bands(n_mels=26), top_db=None), n_mfcc=13)
    np.testing.assert_allclose(lld.filter(like="mfcc").T, mfcc, atol=0.01)
    np.testing.assert_allclose(lld.index, np.arange(len(lld)) / 100)


def test_voicing():
    tone, hiss = np.sin(np.arange(8000) / 20), np.random.default_rng(0).normal(size=8000)
    voicing = corpuskit.features(np.concatenate([tone, hiss]), "lld", rate=16_000)["voicing"]
    assert voicing[0.05:0.45].min() > 0.95 and voicing[0.55:0.95].max() < 0.4


def test_is09_is_opensmiles_and_survives_full_scale(speech):
    opensmile = pytest.importorskip("opensmile")
    smile, loud = opensmile.Smile(opensmile.FeatureSet.IS09), 3 * speech
    expected = smile.process_signal(loud.clip(-1, 32_767 / 32_768), 16_000).iloc[0]
    assert corpuskit.features(loud, "is09", rate=16_000).to_dict() == expected.to_dict()


def test_is09_installed_under_a_chinese_path(tmp_path, speech):
    installed = Path(pytest.importorskip("opensmile").__file__).parent
    shutil.copytree(installed, tmp_path / "语音 实验室" / "opensmile")
    np.save(tmp_path / "in.npy", speech)
    script = (
        "import sys; sys.path.insert(0, sys.argv[1]); import corpuskit, numpy as np\n"
        "np.save('out.npy', corpuskit.features(np.load('in.npy'), 'is09', rate=16_000))"
    )
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", script, "语音 实验室"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (np.load(tmp_path / "out.npy") == corpuskit.features(speech, "is09", rate=16_000)).all()


def test_is09_without_the_extra(monkeypatch, corpus):
    is09_extractor.cache_clear()
    monkeypatch.setitem(sys.modules, "opensmile", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[opensmile\]"$'):
        corpuskit.features(corpus, "is09")


@pytest.mark.parametrize(
    ("name", "stream"),
    [
        ("ef-ken", "audio"),
        ("lld", "egg"),
        ("glottal", "egg"),
        ("kinematic", "ema"),
        ("kinematic-frames", "ema"),
    ],
)
def test_corpus_utterance_and_signal_agree(demo, name, stream):
    corpus = demo.usable()[:3]
    found, utterance = corpuskit.features(corpus, name, stream=stream), corpus[1]
    own = found[utterance.id] if isinstance(found, corpuskit.Frames) else found.loc[utterance.id]
    for source in (utterance, getattr(utterance, stream)):
        np.testing.assert_array_equal(corpuskit.features(source, name, stream=stream), own)


def test_what_is_lacking_is_missing_and_listed(demo):
    lacking = demo.status["egg"] != "usable"
    table, frames = (corpuskit.features(demo, name, stream="egg") for name in ("ef-ken", "log-mel"))
    assert lacking.any() and table.isna().all(axis=1).equals(lacking)
    assert table.attrs["missing_values"] == 200 * lacking.sum()
    assert [not len(one) for one in frames.values()] == lacking.tolist()
    listed = {id: cause for cause, ids in frames.attrs["missing"].items() for id in ids}
    assert listed == demo.status.loc[lacking, "egg"].to_dict()


@pytest.mark.parametrize("name", ["ef-ken", "glottal", "log-mel", "lld", lambda y, rate: y.sum()])
def test_silence_a_short_clip_and_nan(speech, name):
    for sound in (np.zeros(16_000), speech[8000:8160], speech * np.nan, speech[:0]):
        found = corpuskit.features(sound, name, rate=16_000)
        assert found.isna().all(axis=None)
        assert found.attrs["missing"] == {"unmeasurable": ["signal"]}


def test_the_cache_serves_until_a_retake(corpus, source, monkeypatch):
    first, calls, real = corpuskit.features(corpus, "log-mel"), [], feature_sets.has_sound
    monkeypatch.setattr(feature_sets, "has_sound", lambda one: calls.append(1) or real(one))
    write_stem(source, "ABFIA02", seed=5)
    again = corpuskit.features(corpuskit.ingest_folder(source).corpus, "log-mel")
    assert len(calls) == 1
    assert [np.array_equal(first[id], again[id]) for id in first] == [False, True, True]
    for pack in corpus.cache.rglob("*.pack"):  # Mapped, not held: it shows what the file has.
        with pack.open("r+b") as file:
            file.write(bytes(pack.stat().st_size))
    assert not again["ABFNE01"].any()
    assert not again["ABFNE01"].flags.writeable


def test_a_long_signal_is_taken_in_blocks(speech):
    sound = np.resize(speech, 120 * 16_000)
    tracemalloc.start()
    corpuskit.features(sound, "ef-ken", rate=16_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 * sound.nbytes


def test_functions_of_ones_own(corpus):
    own = partial(corpuskit.features, corpus, workers=1)
    table = own(lambda y, rate: {"seconds": len(y) / rate} | ({"odd": 1} if y[0] > 0 else {}))
    np.testing.assert_allclose(table["seconds"], corpus.utterances["duration"], rtol=1e-6)
    assert table["odd"].notna().tolist() == [one.audio[0] > 0 for one in corpus]
    frames = own(lambda ema: ema["position"].sel(axis="z").to_pandas(), stream="ema")
    assert frames.columns[-1] == "tongue_tip"
    np.testing.assert_allclose(frames[corpus[0].id], corpus[0].ema["position"][..., 2], rtol=1e-6)
    assert (
        corpuskit.features(corpus[0].ema, lambda ema: ema["residual"].min(), stream="ema").iat[0]
        > 1
    )
    with pytest.raises(UsageError, match=r"needs \.T"):
        own(lambda y, rate: y[None, ::1000])
    with pytest.raises(UsageError, match="returns numbers"):
        own(lambda y, rate: "loud")
    with pytest.raises(ZeroDivisionError, match="In the utterance ABFIA02"):
        own(lambda y, rate: 1 / 0)


def test_a_function_is_cached_until_it_or_what_it_uses_changes(corpus, tmp_path):
    def results(**changes):
        parts = {"gain": 2, "helper": "y.max()", "default": 0, "method": "1"} | changes
        names = {"__name__": "notebook"}
        code = (
            "GAIN = {gain}\ndef peak(y): return {helper}\n"
            "class Scale:\n  _BY = {method}\n  def by(self): return self._BY\n"
            "def mine(y, rate, plus={default}):\n  with open('calls', 'a') as f: f.write('.')\n"
            "  return GAIN * peak(y) * Scale().by() + plus"
        )
        exec(code.format(**parts), names)
        return corpuskit.features(corpus, names["mine"], workers=1).iloc[0, 0]

    top, low = corpus[0].audio.max().item(), corpus[0].audio.min().item()
    assert results() == results() == 2 * top
    assert (tmp_path / "calls").read_text() == "..."
    changed = [results(gain=3), results(helper="y.min()"), results(default=1), results(method="5")]
    assert changed == pytest.approx([3 * top, 2 * low, 2 * top + 1, 10 * top])


def test_fingerprints_of_closures_and_of_what_cannot_be_hashed(corpus):
    def scaled(weights):
        return lambda y, rate: weights * y.max()

    assert fingerprint(scaled(np.ones(2))) == fingerprint(scaled(np.ones(2)))
    assert fingerprint(scaled(np.ones(2))) != fingerprint(scaled(np.zeros(2)))
    assert fingerprint(partial(np.quantile, q=0.1)) != fingerprint(partial(np.quantile, q=0.9))
    lock = threading.Lock()
    assert corpuskit.features(corpus, lambda y, rate: lock.locked()).shape == (3, 1)
    assert not list(corpus.cache.glob("features-own*"))


def test_a_module_imported_in_the_body_is_part_of_the_key(monkeypatch, tmp_path):
    def mine(y, rate):
        from lab_tools import GAIN

        return GAIN * y.max()

    monkeypatch.setitem(sys.modules, "lab_tools", tools := ModuleType("lab_tools"))
    tools.__file__, tools.GAIN = str(tmp_path / "lab_tools.py"), 1
    before, tools.GAIN = fingerprint(mine), 2
    assert before and before != fingerprint(mine)


@pytest.mark.parametrize(
    "use",
    [
        "def mine(y, rate): return held.gain(a=1, b=2)",
        "def mine(y, rate): return gain(a=1, b=2)",
        "def mine(y, rate): return getattr(tools, 'gain')(a=1, b=2)",
    ],
)
def test_an_edit_is_seen_however_the_function_is_reached(corpus, monkeypatch, tmp_path, use):
    monkeypatch.setitem(sys.modules, "lab_tools", tools := ModuleType("lab_tools"))
    tools.__file__, tools.tools = str(tmp_path / "lab_tools.py"), tools
    held = "import types; held = types.SimpleNamespace(gain=gain)"
    for code, expected in (("def gain(a, b): return a", 1), ("def gain(b, a): return b", 2)):
        exec("\n".join([code, held, use]), vars(tools))
        assert fingerprint(tools.mine)
        assert corpuskit.features(corpus, tools.mine, workers=1).iat[0, 0] == expected


def test_a_corpus_without_ema(source):
    shutil.rmtree(source / "matfiles")
    corpus = corpuskit.ingest_folder(source, layout="stem-e2va").corpus
    with pytest.raises(MissingStreamError, match="has no EMA"):
        corpuskit.features(corpus, "kinematic-frames")


def test_mistakes(demo):
    with pytest.raises(UnknownNameError, match="ef-ken, is09"):
        corpuskit.features(demo, "mfcc")
    with pytest.raises(UsageError, match="of egg, not 'audio'"):
        corpuskit.features(demo, "glottal", stream="audio")
    with pytest.raises(UsageError, match="needs its rate"):
        corpuskit.features(np.ones(999), "ef-ken")


def test_the_command(corpus, tmp_path):
    def command(name, out, *more):
        return CliRunner().invoke(app, ["features", name, str(corpus.path), "--out", out, *more])

    assert "200 features of 3 utterances" in command("ef-ken", "f.csv").output
    table = pd.read_csv("f.csv", index_col="id")
    assert table["emotion"].tolist() == corpus.utterances["emotion"].tolist()
    np.testing.assert_allclose(
        table["rms_sd"], corpuskit.features(corpus, "ef-ken")["rms_sd"], 1e-5
    )
    assert "exists" in str(command("ef-ken", "f.csv").exception)
    assert ".npz" in str(command("lld", "g.csv").exception)
    assert command("lld", "f.npz", "--stream", "egg").exit_code == 0
    with np.load("f.npz") as archive:
        expected = corpuskit.features(corpus[0], "lld", stream="egg")
        np.testing.assert_array_equal(archive[corpus[0].id], expected)
        assert archive["_columns"].tolist() == list(expected)
    (tmp_path / "mine.py").write_text(
        "import numpy as np\ndef top(y, rate): return {'top': np.max(y)}"
    )
    assert command("mine.py:top", "top.parquet", "--workers", "2").exit_code == 0
    assert pd.read_parquet("top.parquet")["top"].tolist() == [one.audio.max() for one in corpus]
