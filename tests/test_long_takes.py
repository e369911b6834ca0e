"""Synthetic sittings, long enough to be read in parts. benchmarks/long_takes.py runs hours."""

import tracemalloc
from fractions import Fraction
from functools import cache

import av
import numpy as np
import pytest
import soundfile
import soxr
from synthetic import found, sweep, write_ag501
from test_tiers import write

import corpuskit
from corpuskit.demo.writers import write_pos

OFFSET, DRIFT, RATE = 3.21, 50e-6, 16_000
LAYOUT = """
[files]
audio = "{id}_mic"
egg = "{id}_egg"
ema = "{id}"
video = "{id}"
cuts = "{id}_cuts"
"""


@cache
def sitting(count, gap_s):
    """Utterances in a row, as microphone, device and EMA on one clock, and where each starts."""
    rng, starts = np.random.default_rng(0), 1 + gap_s * np.arange(count)
    mic = rng.normal(0, 1e-3, round((starts[-1] + gap_s) * RATE))
    device = rng.normal(0, 1e-3, (len(mic), 2))
    ema = np.resize(sweep(0).ema[:1], (len(mic) // 64, 7, 6))
    ema[..., :3] += np.sin(np.arange(len(ema)) / 20)[:, None, None] * np.arange(1, 8)[:, None]
    for seed, start in enumerate(starts):
        one, at = sweep(seed, 0.0), round(start * RATE)
        for whole, part, rate in ((mic, one.mic, 48_000), (device, one.device, 44_100)):
            part = soxr.resample(part, rate, RATE)
            whole[at : at + len(part)] += part
    return mic, device, ema, starts


def recorded(signal, rate, offset=OFFSET, drift=DRIFT):
    """As a device with its own clock has it."""
    padded = np.concatenate([np.zeros((round(offset * RATE), *signal.shape[1:])), signal])
    return soxr.resample(padded, RATE, rate * (1 + drift))


def write_take(folder, count=24, gap_s=11.0, cut=True):
    mic, device, ema, starts = sitting(count, gap_s)
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / "day_mic.wav", mic, RATE)
    soundfile.write(folder / "day_egg.wav", recorded(device, 44_100), 44_100)
    write_pos(folder / "day.pos", ema)
    if cut:
        spans = [
            (start - 0.101, start + 1.9, f"text {i}") for i, start in enumerate(starts.tolist())
        ]
        words = [(start + 0.5, start + 0.7, "a") for start in starts.tolist()]
        write(folder / "day_cuts.TextGrid", {"utterances": spans, "phone": words}, len(mic) / RATE)
    (folder / "corpuskit.toml").write_text(LAYOUT)
    return starts


def write_camera(path, sound, delay_s=0.0):
    """25 frames a second, with AAC sound that starts ``delay_s`` after the first frame."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", 25, width=16, height=16)
        track = container.add_stream("aac", 32_000, layout="mono")
        for _ in range(round((len(sound) / 32_000 + delay_s) * 25)):
            container.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")))
        frame = av.AudioFrame.from_ndarray(sound.astype("f4")[None], "fltp", "mono")
        frame.rate, frame.time_base, frame.pts = (
            32_000,
            Fraction(1, 32_000),
            round(delay_s * 32_000),
        )
        container.mux([*picture.encode(), *track.encode(frame), *track.encode()])


def device_time(utt, time):
    return time * (1 + utt.alignment.drift) + utt.alignment.offset


def test_a_long_take_is_cut_and_every_stream_follows(tmp_path):
    starts = write_take(tmp_path / "s")
    mic, _, ema, _ = sitting(24, 11.0)
    write_camera(tmp_path / "s/day.mp4", recorded(mic, 32_000, 7.5, -30e-6))
    done = corpuskit.ingest_folder(tmp_path / "s")
    corpus = done.corpus
    assert (len(corpus.usable("audio", "egg", "ema", "video")), found(corpus)) == (24, set())
    assert corpus.utterances["text"].tolist() == [f"text {i}" for i in range(24)]
    whole = soundfile.read(tmp_path / "s/day_mic.wav", dtype="float32")[0]
    for utt, start in zip(corpus, starts - 0.101, strict=True):
        first = round(start * RATE)
        assert (utt.audio.values == whole[first : first + round(2.001 * RATE)]).all()
        assert utt.audio.time[0] == 0 and 0 <= utt.ema.time[0] < 0.004
        for time in (0, 2):
            right = (start + time + OFFSET) * (1 + DRIFT)
            assert device_time(utt, time) == pytest.approx(right, abs=1e-4)
        frame = round((start + float(utt.ema.time[0])) * 250)
        assert utt.ema.position[0].values == pytest.approx(ema[frame, :, :3], abs=1e-4)
        assert utt.video.offset == pytest.approx((start + 7.5) * (1 - 30e-6), abs=1e-3)
        assert utt.video.frames.start == np.ceil(25 * utt.video.offset)
        assert 50 <= len(utt.video.frames) <= 51
    assert corpus.segments("phone", "a").table["start"].tolist() == pytest.approx([0.601] * 24)
    batch = next(corpus[5:6].batches(["audio", "egg", "ema"]))
    between = corpus[5].ema.position.interp(time=0.4).values
    assert batch["ema"][0, 100] == pytest.approx(between, abs=1e-4)
    assert corpuskit.ingest_folder(tmp_path / "s").unchanged == 24
    assert corpuskit.verify(corpus.path).bytes < 1.02 * sum(
        path.stat().st_size for path in (tmp_path / "s").glob("*.[wp]*")
    )


def test_a_long_take_left_whole_is_aligned_in_bounded_memory(tmp_path):
    peaks = []
    for gap_s in (30.0, 90.0):
        write_take(folder := tmp_path / str(gap_s), gap_s=gap_s, cut=False)
        sitting.cache_clear()
        tracemalloc.start()
        corpus = corpuskit.ingest_folder(folder).corpus
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (corpus[0].between(0, 1).egg.channel, found(corpus)) == (2, set())
        for time in (0, corpus[0].duration):
            right = (time + OFFSET) * (1 + DRIFT)
            assert device_time(corpus[0], time) == pytest.approx(right, abs=1e-4)
    assert peaks[1] < 1.3 * peaks[0]


def test_cuts_are_placed_one_by_one_if_the_device_lost_samples(tmp_path):
    starts = write_take(tmp_path / "s", 8, 5.0)
    device = soundfile.read(tmp_path / "s/day_egg.wav")[0]
    soundfile.write(
        tmp_path / "s/day_egg.wav", np.delete(device, np.s_[1_014_300:1_036_350], 0), 44_100
    )
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    right = (starts - 0.101 + OFFSET) * (1 + DRIFT) - 0.5 * (starts > 20)
    assert [utt.alignment.offset for utt in corpus] == pytest.approx(right, abs=2e-4)


def test_cutting_anew_moves_no_label_to_another_utterance(tmp_path):
    write_take(tmp_path / "s", 4, 5.0, cut=False)
    table = tmp_path / "s/day_cuts.csv"
    table.write_text("Start;End;Emotion\n1,0;3;anger\n6;8;sad\n11;13;sad\n")
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert corpus.utterances["category"].tolist() == ["angry", "sad", "sad"]
    corpus.add_labels(corpus.utterances[[]].assign(mark=[1, 2, 3]))
    corpus.add_split("s", corpus.split("random", folds=3))
    tested = [fold.test[0].labels["mark"] for fold in corpuskit.load("s").splits["s"]]
    corpus.override("day_002", "audio", "exclude", reason="cough")
    table.write_text("start,end\n1,3\n11,13\n")
    after = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert after.utterances["mark"].fillna(0).to_dict() == {"day_001": 1, "day_002": 3}
    assert len(after.usable("audio")) == 2
    marks = [fold.test.utterances["mark"].tolist() for fold in after.splits["s"]]
    assert marks == [[mark] * bool(mark != 2) for mark in tested]
    table.write_text("start,end\n0.1,0.9\n1,3\n11.1,13\n16,18\n")
    after = corpuskit.ingest_folder(tmp_path / "s").corpus
    assert after.utterances["mark"].fillna(0).tolist() == [0, 1, 0, 0]
    table.write_text("start,end\n1,3\n11,x\n")
    done = corpuskit.ingest_folder(tmp_path / "s")
    assert (len(done.corpus), done.leftovers["cause"].item()) == (4, "in row 3, 'x' is not a time.")


def test_sweeps_are_found_in_one_egg_file_and_one_camera_file(tmp_path):
    mic, device, _, starts = sitting(24, 11.0)
    order = [5, 0, 23, 11, 99, 12]
    for number, seed in enumerate(order, 1):
        write_ag501(tmp_path / "anna", number, sweep(seed, 0.0, pitch_hz=120 if seed < 99 else 133))
    soundfile.write(tmp_path / "anna/long.wav", recorded(device, 44_100), 44_100)
    write_camera(tmp_path / "anna/C0001.MP4", recorded(mic, 32_000, 2, 0), delay_s=0.5)
    corpus = corpuskit.ingest_folder(tmp_path / "anna").corpus
    assert found(corpus) == {("anna_0005", name, "missing", "error") for name in ("egg", "video")}
    for utt, seed in zip(corpus, order, strict=True):
        if seed != 99:
            right = (starts[seed] + OFFSET) * (1 + DRIFT)
            assert utt.alignment.offset == pytest.approx(right, abs=2e-4)
            assert utt.video.offset == pytest.approx(starts[seed] + 2.5, abs=1e-3)
            assert len(utt.egg) < (utt.duration + 0.21) * 44_100
    before = corpuskit.verify(corpus.path).bytes
    write_ag501(tmp_path / "anna", 7, sweep(7, 0.0))
    done = corpuskit.ingest_folder(tmp_path / "anna")
    assert (done.added, done.unchanged, len(done.corpus.usable("egg", "video"))) == (1, 6, 6)
    assert corpuskit.verify(corpus.path).bytes < before + 1e6


def test_a_video_whose_sound_is_anothers_is_flagged(tmp_path):
    for number, seed in ((1, 1), (2, 7)):
        write_ag501(tmp_path / "anna", number)
        sound = soxr.resample(np.r_[np.zeros(24_000), sweep(seed).mic], 48_000, 32_000)
        write_camera(tmp_path / f"anna/{number:04}.mp4", sound)
    corpus = corpuskit.ingest_folder(tmp_path / "anna").corpus
    assert found(corpus) == {("anna_0002", "video", "video_unplaced", "warning")}
    assert corpus[0].between(0.01, 0.2).video.frames == range(13, 18)


def two_takes(tmp_path, table):
    for seed, name in enumerate(("anna", "bob")):
        (tmp_path / "s").mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"s/{name}.wav", sweep(seed).mic, 48_000)
        write_pos(tmp_path / f"s/{name}.pos", sweep(seed).ema)
    (tmp_path / "s/cuts.csv").write_text(table)
    (tmp_path / "s/sheet.csv").write_text("id,sex,mood\nanna,f,\nbob_001,m,calm\n")
    layout = 'files = { audio = "{id}", ema = "{id}.pos", cuts = "cuts.csv" }\nsheet.file = "sheet"'
    (tmp_path / "s/corpuskit.toml").write_text(layout)
    return corpuskit.ingest_folder(tmp_path / "s")


@pytest.mark.parametrize("heading", ["file", "audio_file"])
def test_one_table_for_several_takes(tmp_path, heading):
    rows = "anna.wav,0.2013,1,1\nana.wav,1,1.5,1\nanna.wav,1.2,9,2\nbob.wav,0.5,1,1\n"
    done = two_takes(tmp_path, f"{heading},start,end,take\n{rows}")
    assert done.corpus.utterances[["sex", "take", "mood"]].fillna("").T.to_dict("list") == {
        "anna_001": ["female", 1, ""],
        "anna_002": ["female", 2, ""],
        "bob_001": ["male", 1, "calm"],
    }
    assert done.leftovers["source"].tolist() == ["cuts.csv, row 3"]
    assert found(done.corpus) == {("anna_002", "audio", "length", "error")}
    corpuskit.export_corpus(done.corpus, "o", format="mview")
    position = corpuskit.read_ema("o/anna_001.mat").position
    whole = corpuskit.read_ema("s/anna.pos").position.interp(time=position.time.values + 0.201313)
    assert (len(position), position.values) == (200, pytest.approx(whole.values, abs=1e-3))


def test_a_table_that_does_not_say_whose_rows_are(tmp_path):
    with pytest.raises(corpuskit.CorpuskitError, match="needs a file column"):
        two_takes(tmp_path, "start,end,text\n0,1,a\n")
