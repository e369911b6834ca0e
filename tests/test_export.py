"""Each export is read back by the tool that it is for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import parselmouth
import pytest
import scipy.io
import soundfile
import xarray as xr
from synthetic import command, sweep, write_stem
from test_tiers import PHONES, by_praat, write

import corpuskit
from corpuskit import export_corpus
from corpuskit.export import clip, netcdf, run, wav

ID = "ABFIA02"


@pytest.fixture
def corpus(source):
    """With tiers, a label that looks like a formula, and no EGG in CDEMIS01."""
    write(source / f"{ID}.TextGrid")
    signals = sweep(2)
    signals.device[:, 1] = 0.8 * np.roll(signals.device[:, 0], 23)
    write_stem(source, "CDEMIS01", signals)
    corpus = corpuskit.ingest_folder(source).corpus
    return corpus.add_labels(pd.DataFrame({"id": [ID], "note": ["=1+1"], "pleasure": [2.5]}))


def assert_is_the_egg(samples, times, utt):
    """Against the stored EGG, interpolated at those times. A sample's delay would fail it."""
    right = np.interp(times, utt.egg.time, utt.egg)
    error = np.std((samples - right)[100:-100])
    assert error < 0.01 * right.std() and error < 0.3 * np.diff(right).std()


def test_wav_and_textgrid_in_praat(corpus):
    export_corpus(corpus, "o", format="wav", tracks=["tongue_tip.z", "lower_lip"])
    utt, sound = corpus[ID], parselmouth.Sound(f"o/{ID}.wav")
    times = sound.xs() - sound.dx / 2  # Praat puts a sample in the middle of its period.
    assert times == pytest.approx(utt.audio.time.values)
    assert sound.n_channels == 6 and (sound.values[0] == utt.audio.values).all()
    assert_is_the_egg(sound.values[1], times, utt)
    tip = utt.ema.position.sel(sensor="tongue_tip", axis="z").values
    assert (1000 * sound.values[2, ::192])[: len(tip)] == pytest.approx(
        tip[: len(times[::192])], abs=1e-4
    )
    assert pd.read_csv("o/channels.csv")["holds"].tolist()[1:4] == [
        "egg",
        "tongue_tip.z",
        "lower_lip.x",
    ]
    rows = by_praat(f"o/{ID}.TextGrid")
    assert rows[:4] == [[tier, *span] for tier, spans in PHONES.items() for span in spans]
    assert rows[4] == ["utterance", 0, sound.duration, f"{ID} | AB | anger | 02"]
    assert not parselmouth.Sound("o/CDEMIS01.wav").values[1].any()
    assert by_praat("o/CDEMIS01.TextGrid")[-1][::3] == ["no data", "egg"]
    assert pd.read_csv("o/utterances.csv")["note"][0] == "'=1+1"


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_tidy_tables(corpus, format):
    export_corpus(corpus, "o", format=format, streams=["audio", "egg", "ema"])
    read, utt = getattr(pd, f"read_{format}"), corpus["ABFNE01"]
    ema = read(f"o/ema.{format}").query("utterance == 'ABFNE01' and sensor == 'lower_lip'")
    right = utt.ema.sel(sensor="lower_lip")
    assert ema[["x", "y", "z"]].to_numpy() == pytest.approx(right.position.values, abs=1e-9)
    assert ema["time"].to_numpy() == pytest.approx(right.time.values)
    egg = read(f"o/egg.{format}")
    assert set(egg["utterance"]) == {ID, "ABFNE01"}
    egg = egg.query("utterance == 'ABFNE01'")
    assert (egg["value"].to_numpy("float32") == utt.egg.values).all()
    assert egg["time"].to_numpy() == pytest.approx(utt.egg.time.values, abs=1e-9)
    assert read(f"o/tiers.{format}")["label"].tolist() == ["a", "t", "a", "H*"]


def test_mview(corpus):
    export_corpus(corpus, "o", format="mview")
    utt = corpus[ID]
    audio, egg, *sensors = scipy.io.loadmat(f"o/{ID}.mat", simplify_cells=True)[ID]
    assert (audio["NAME"], audio["SRATE"], egg["SRATE"]) == ("AUDIO", 48_000, 44_100)
    assert (audio["SIGNAL"] == utt.audio.values).all()
    nearest = utt.egg.sel(time=np.arange(len(egg["SIGNAL"])) / 44_100, method="nearest")
    assert (egg["SIGNAL"] == nearest.values).all()
    assert [one["NAME"] for one in sensors] == utt.ema.sensor.values.tolist()
    assert (sensors[6]["SIGNAL"] == utt.ema.position[:, 6].values).all() and sensors[6][
        "SRATE"
    ] == 250
    assert (audio["PHONES"][1]["LABEL"], audio["PHONES"][1]["OFFS"].tolist()) == ("t", [0.4, 0.5])


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_netcdf(corpus, engine):
    export_corpus(corpus, "o", format="netcdf")
    utt, data = corpus[ID], xr.load_dataset(f"o/{ID}.nc", engine=engine)
    assert data.position.equals(utt.ema.position)
    assert data.egg.rename(egg_time="time").equals(utt.egg)
    assert data.audio.rename(audio_time="time").equals(utt.audio)
    assert (data.emotion, data.pleasure, data.segment_label[3]) == ("anger", 2.5, "H*")


def test_lhotse(corpus, monkeypatch, tmp_path):
    lhotse = pytest.importorskip("lhotse")
    export_corpus(corpus, "o", format="lhotse")
    monkeypatch.chdir(tmp_path.parent)
    names = ("recordings", "supervisions", "cuts")
    recordings, supervisions, cuts = (
        lhotse.load_manifest(tmp_path / f"o/{n}.jsonl.gz") for n in names
    )
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    utt, cut = corpus[ID], cuts[ID]
    assert (cut.load_audio()[0] == utt.audio.values).all()
    assert_is_the_egg(recordings[ID].load_audio(channels=1)[0], utt.audio.time.values, utt)
    assert recordings["CDEMIS01"].num_channels == 1
    part = cut.truncate(offset=0.4, duration=0.2).load_custom("ema")
    assert part == pytest.approx(utt.between(0.4, 0.6).ema.position.values, abs=1e-4)
    said = supervisions[ID]
    assert (said.speaker, said.gender, said.emotion) == ("AB", "female", "anger")
    assert (said.alignment["phone"][1].symbol, said.alignment["phone"][1].end) == ("t", 0.5)


def test_hugging_face(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    parts = pd.DataFrame({"id": corpus.utterances.index, "split": ["train", "dev", "test"]})
    export_corpus(corpus, "o", format="huggingface", fold=corpus.split_from(parts)[0])
    loaded = datasets.load_dataset("audiofolder", data_dir="o", cache_dir=tmp_path / "cache")
    rows = {
        n: list(part.cast_column("audio", datasets.Audio(decode=False)))
        for n, part in loaded.items()
    }
    assert {name: [row["id"] for row in some] for name, some in rows.items()} == {
        "train": [ID],
        "validation": ["ABFNE01"],
        "test": ["CDEMIS01"],
    }
    row = rows["train"][0]
    assert (row["text"], row["emotion"], row["pleasure"]) == ("02", "anger", 2.5)
    samples, rate = soundfile.read(row["audio"]["path"], dtype="float32")
    assert rate == 48_000 and (samples == corpus[ID].audio.values).all()


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("wav", "ABFNE01.TextGrid"),
        ("csv", "ema.csv"),
        ("lhotse", "cuts.jsonl.gz"),
        ("netcdf", "utterances.csv"),
    ],
)
def test_nothing_is_overwritten_unasked(corpus, tmp_path, format, name):
    (tmp_path / "o").mkdir()
    (tmp_path / "o" / name).write_text("mine")
    (tmp_path / "o/other").write_text("mine")
    with pytest.raises(corpuskit.CorpuskitError, match=f"already has {name}"):
        export_corpus(corpus, "o", format=format)
    assert [path.read_text() for path in (tmp_path / "o").iterdir()] == ["mine"] * 2
    export_corpus(corpus, "o", format=format, overwrite=True)
    assert (tmp_path / "o" / name).read_bytes() != b"mine" == (tmp_path / "o/other").read_bytes()


def test_ids_lead_nowhere_and_never_collide(tmp_path):
    (tmp_path / "s").mkdir()
    soundfile.write("s/long.wav", sweep().mic, 48_000)
    ids = ["../../up", "a/b", "a:b", "CON", "1 é"]
    pd.DataFrame({"id": ids, "start": 0.1, "end": 0.5}).to_csv("s/long.csv", index=False)
    (tmp_path / "l.toml").write_text('files = { audio = "{id}", cuts = "{id}" }')
    corpus = corpuskit.ingest_folder("s", layout="l.toml").corpus
    for format, suffix in (("wav", "wav"), ("mview", "mat")):
        export_corpus(corpus, f"a/b/{format}", format=format)
        files = list(tmp_path.glob(f"a/**/*.{suffix}"))
        assert [path.parent.name for path in files] == [format] * 5
    assert all(path.stem.isascii() and path.stem.isidentifier() for path in files)


def test_the_command(corpus, tmp_path):
    options = "--format wav --out o --only speaker=CDE --excluded --rate 16000 --track upper_lip.x"
    assert "1 utterance" in command("export", "stem-e2va", *options.split()).stdout
    samples, rate = soundfile.read("o/CDEMIS01.wav")
    assert (rate, samples.shape[1], bool(samples[:, 1].any())) == (16_000, 3, True)
    assert "huggingface" in command("export", "stem-e2va", "--format", "x", "--out", "p").stderr
    inside = command("export", "stem-e2va", "--format", "csv", "--out", corpus.path / "x")
    assert "inside a corpus" in inside.stderr


def test_a_long_take_is_written_in_blocks_with_no_seams(tmp_path, monkeypatch):
    """Half a minute, with a sensor that is lost across the first block's end, at 10.92 s."""
    signals = sweep(1)
    frames = len(signals.ema) * 16
    times = np.arange(frames * 192) / 48_000
    signals.mic = np.random.default_rng(0).normal(0, 0.1, len(times))
    device = np.arange(round(times[-1] * 44_100)) / 44_100
    signals.device = np.c_[np.interp(device, times, signals.mic), np.sin(900 * device) / 2]
    signals.ema = np.tile(signals.ema, (16, 1, 1))
    signals.ema[2700:2800, 6] = 0
    write_stem(tmp_path / "s", ID, signals)
    corpus = corpuskit.ingest_folder("s").corpus.override(ID, "egg", offset=0.25, reason="Known")
    utt = corpus[ID]
    export_corpus(corpus, "wav", format="wav", tracks=["tongue_tip.z"], excluded=True)
    mic, egg, tip = soundfile.read(f"wav/{ID}.wav")[0].T
    assert len(mic) > 2 * clip.BLOCK and (mic == utt.audio.values).all()
    assert np.abs(egg - np.sin(900 * (times + 0.25)) / 2)[:-15_000].max() < 2e-3
    assert 1000 * tip[::192][2801:] == pytest.approx(signals.ema[2801:, 6, 2], abs=1e-4)
    (gap,) = (row[1:3] for row in by_praat(f"wav/{ID}.TextGrid") if row[0] == "no data")
    assert gap == pytest.approx([2699 / 250, 2800 / 250], abs=1e-4)
    monkeypatch.setattr(netcdf, "_MOST_HELD_BYTES", 0)
    for format in ("netcdf", "parquet"):
        export_corpus(corpus, format, format=format, excluded=True)
    data = xr.load_dataset(f"netcdf/{ID}.nc", engine="netcdf4")
    assert data.egg.rename(egg_time="time").equals(utt.egg)
    table = pd.read_parquet("parquet/egg.parquet")
    assert (table["time"] == utt.egg.time.values).all() and (table["value"] == utt.egg.values).all()


def test_a_file_too_large_for_wav_is_rf64(corpus, monkeypatch):
    monkeypatch.setattr(wav, "_MOST_RIFF_BYTES", 1000)
    export_corpus(corpus, "o", format="wav")
    assert soundfile.info(f"o/{ID}.wav").format == "RF64"
    assert (soundfile.read(f"o/{ID}.wav")[0][:, 0] == corpus[ID].audio.values).all()


def test_a_large_export_is_the_same_from_processes(corpus, tmp_path, monkeypatch):
    export_corpus(corpus, "threads", format="wav")
    monkeypatch.setitem(run.FORMATS, "wav", replace(run.FORMATS["wav"], many=0))
    monkeypatch.setattr(run, "_CLIPS_PER_JOB", 2)
    export_corpus(corpus, "processes", format="wav")
    threads, processes = (  # A float WAV's header holds the time of writing.
        {path.name: path.read_bytes()[-100_000:] for path in (tmp_path / name).iterdir()}
        for name in ("threads", "processes")
    )
    assert threads == processes and f"{ID}.wav" in threads


@pytest.mark.parametrize("format", ["wav", "netcdf"])
def test_a_full_disk_is_an_error_and_leaves_no_part(corpus, tmp_path, format):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
        with pytest.raises(corpuskit.CorpuskitError, match=f"Cannot write .*{ID}"):
            export_corpus(corpus[[ID]], "o", format=format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list((tmp_path / "o").iterdir())
