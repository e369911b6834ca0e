import struct
import sys

import numpy as np
import pytest
import soundfile
from synthetic import sweep

from corpuskit.demo.writers import write_video
from corpuskit.errors import FileError, MissingExtraError
from corpuskit.formats.audio import read_audio
from corpuskit.formats.video import fingerprint, read_video

NOISE = np.random.default_rng(0).integers(-(2**23), 2**23, (20_000, 2), np.int32) << 8


@pytest.mark.parametrize(
    ("subtype", "samples"),
    [
        ("PCM_16", (NOISE >> 16).astype(np.int16)),
        ("PCM_24", NOISE),
        ("FLOAT", (NOISE / 2**29).astype(np.float32)),
        ("DOUBLE", NOISE / 3e9),
    ],
)
def test_samples_keep_their_precision(tmp_path, subtype, samples):
    soundfile.write(tmp_path / "嗯.egg", samples, 20_000, subtype, format="WAV")
    read, rate = read_audio(tmp_path / "嗯.egg")
    assert (read.dtype, rate) == (samples.dtype, 20_000)
    np.testing.assert_array_equal(read, samples)


@pytest.mark.parametrize(
    "format", ["WAV", "WAVEX", "FLAC", "AIFF", "W64", "RF64", "AU", "CAF", "NIST"]
)
@pytest.mark.parametrize("kept", [30, 40_000, -1000])
def test_a_cut_short_file_is_refused(tmp_path, format, kept):
    soundfile.write(path := tmp_path / "a.wav", NOISE, 48_000, "PCM_16", format=format)
    assert len(read_audio(path)[0]) == 20_000
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(FileError, match=r"a\.wav: .*cut short"):
        read_audio(path)


def patched(path, **fields):
    soundfile.write(path, NOISE, 48_000, "PCM_16")
    contents = bytearray(path.read_bytes())
    for name, value in fields.items():
        struct.pack_into("<I", contents, {"riff": 4, "rate": 24, "data": 40}[name], value)
    path.write_bytes(contents)
    return path


def test_absurd_headers(tmp_path):
    with pytest.raises(FileError, match="4,000,000,000 bytes"):
        read_audio(patched(tmp_path / "a.wav", data=4_000_000_000))
    with pytest.raises(FileError, match="2,000,000,000 Hz"):
        read_audio(patched(tmp_path / "a.wav", rate=2_000_000_000))
    soundfile.write(path := tmp_path / "a.flac", NOISE, 48_000)
    contents = bytearray(path.read_bytes())
    contents[21] |= 0x0F
    path.write_bytes(contents)
    with pytest.raises(FileError, match="over the limit"):
        read_audio(path)


def test_a_file_that_was_written_to_a_pipe_is_whole(tmp_path):
    path = patched(tmp_path / "a.wav", riff=2**32 - 1, data=2**32 - 1)
    assert len(read_audio(path)[0]) == 20_000


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "empty"), (b"hello" * 100, "not a sound file"), (b"version https://git-lfs", "LFS")],
)
def test_other_things_named_wav(tmp_path, contents, cause):
    (tmp_path / "a.wav").write_bytes(contents)
    with pytest.raises(FileError, match=cause):
        read_audio(tmp_path / "a.wav")


def test_nan_samples(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.array([0, np.nan]), 48_000, "FLOAT")
    with pytest.raises(FileError, match="NaN"):
        read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_video_metadata(tmp_path, suffix):
    write_video(path := tmp_path / f"a{suffix}", sweep().ema[:400])
    video = read_video(path)
    assert (video.frame_rate, video.frame_count, video.width, video.height) == (25, 40, 160, 120)
    assert video.size == path.stat().st_size


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_cut_short_video_is_refused(tmp_path, suffix):
    write_video(path := tmp_path / f"a{suffix}", sweep().ema)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(FileError, match="cut short"):
        read_video(path)


def test_a_video_in_a_makers_own_codec_is_refused(tmp_path):
    write_video(path := tmp_path / "a.avi", sweep().ema[:400])
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"QQ99"))
    with pytest.raises(FileError, match="does not know its codec"):
        read_video(path)


def test_a_large_video_is_told_by_its_start_end_and_size(tmp_path):
    hashes = set()
    for size, place in [
        (200 << 20, 0),
        (200 << 20, 5),
        (200 << 20, (200 << 20) - 99),
        (201 << 20, 0),
    ]:
        with (tmp_path / "a.mp4").open("wb") as file:
            file.truncate(size)
            file.seek(place)
            file.write(b"x")
        hashes.add(fingerprint(tmp_path / "a.mp4"))
    assert len(hashes) == 4


def test_video_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(MissingExtraError, match=r'pip install ".\[video\]"'):
        read_video(tmp_path / "a.mp4")
