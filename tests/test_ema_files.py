import struct
import zlib

import numpy as np
import pytest
import scipy.io

import corpuskit
from corpuskit.errors import FileError

NAMES = ["X", "Y", "Z", "phi", "theta", "RMS", "Extra"]


def counting(frames=5, channels=16):
    return np.arange(1, frames * channels * 7 + 1, dtype="<f4").reshape(frames, channels, 7) / 4


def pos(values, version="V003", size=402, rate=250, channels=None, more=""):
    header = f"AG50xDATA_{version}\n{size:08}\nNumberOfChannels={channels or values.shape[1]}\n"
    header += f"SamplingFrequencyHz={rate}\n{more}"
    return header.encode().ljust(min(size, 4096), b"\0") + values.tobytes()


def read(tmp_path, name, contents, **options):
    (tmp_path / name).write_bytes(contents)
    return corpuskit.read_ema(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("version", "size", "channels", "rate"),
    [("V002", 70, 16, 250), ("V003", 402, 8, 1250), ("V003", 4096, 24, 250)],
)
def test_ag501(tmp_path, version, size, channels, rate):
    values = counting(channels=channels)
    ema = read(tmp_path, "a.POS", pos(values, version, size, rate))
    assert ema.position.dims == ("time", "sensor", "axis")
    np.testing.assert_array_equal(ema.position, values[..., :3])
    np.testing.assert_array_equal(ema.angles, values[..., 3:5])
    np.testing.assert_array_equal(ema.residual, values[..., 5])
    np.testing.assert_array_equal(ema.time, np.arange(5) / rate)


def test_unused_channels_are_left_out_and_sensors_can_be_named(tmp_path):
    values = counting()
    values[:, 1] = values[:, 3:] = 0
    assert read(tmp_path, "a.pos", pos(values)).sensor.values.tolist() == ["ch1", "ch3"]
    named = corpuskit.read_ema(tmp_path / "a.pos", sensors={"tip": 3})
    np.testing.assert_array_equal(named.position.sel(sensor="tip"), values[:, 2, :3])
    with pytest.raises(FileError, match="tip is on channel 17"):
        corpuskit.read_ema(tmp_path / "a.pos", sensors={"tip": 17})


def test_ag500_with_angles_and_with_a_unit_vector(tmp_path):
    values = counting(channels=12)
    ema = read(tmp_path, "a.pos", values.tobytes())
    assert ema.attrs["rate"] == 200
    np.testing.assert_array_equal(ema.residual, values[..., 5])
    values[..., 3:6] = (0, 0.75**0.5, 0.5)
    ema = read(tmp_path, "a.pos", values.tobytes())
    np.testing.assert_array_equal(ema.residual, values[..., 6])
    np.testing.assert_allclose(ema.angles[0, 0], [90, 30], atol=1e-4)


def export(separator="\t", header=True, decimal=".", end="\n", before="", after=""):
    lines = [[f"Ch{c}_{name}" for c in range(1, 9) for name in NAMES]] * header
    lines += [[f"{v:.2f}".replace(".", decimal) for v in frame.flat] for frame in counting(5, 8)]
    return before + "".join(separator.join(line) + after + end for line in lines)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"separator": ","},
        {"separator": "  "},
        {"separator": ";", "decimal": ","},
        {"decimal": ","},
        {"separator": " ", "decimal": ","},
        {"end": "\r\n\r\n"},
        {"after": "\t"},
        {"before": "Sweep 21\n\n"},
    ],
)
def test_text_export_as_people_save_it(tmp_path, form, header, encoding):
    ema = read(tmp_path, "a.txt", export(header=header, **form).encode(encoding))
    np.testing.assert_array_equal(ema.position, counting(5, 8)[..., :3])
    assert ema.attrs["rate"] == 250


def test_text_export_takes_a_rate(tmp_path):
    assert read(tmp_path, "a.txt", export().encode(), rate=1250).time[1] == 1 / 1250


def mat(tmp_path, compressed=True, **variables):
    scipy.io.savemat(tmp_path / "made.mat", variables, do_compression=compressed)
    return (tmp_path / "made.mat").read_bytes()


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("frames", [1, 5000])
def test_stem_e2va_matrix(tmp_path, compressed, frames):
    matrix = np.random.default_rng(0).normal(size=(frames, 42))
    ema = read(tmp_path, "a.mat", mat(tmp_path, compressed, note="hello", x=matrix))
    np.testing.assert_array_equal(ema.position.sel(sensor="lower_lip"), matrix[:, 6:9])
    np.testing.assert_array_equal(ema.residual.sel(sensor="tongue_tip"), matrix[:, 41])


GOOD = pos(counting())


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.pos", b"", "empty"),
        ("a.pos", GOOD[:-236], "16 channels, but the data ends 212 bytes into frame 4"),
        ("a.pos", GOOD[:8], "cut short"),
        ("a.pos", GOOD[:100], "cut short"),
        ("a.pos", GOOD[:402], "no frames"),
        ("a.pos", pos(counting(), version="V009"), "V009"),
        ("a.pos", pos(counting(), size=99_999_999), "header's size"),
        ("a.pos", pos(counting(), channels=2_000_000_000), "NumberOfChannels=2000000000"),
        ("a.pos", pos(counting(), rate="nan"), "SamplingFrequencyHz=nan"),
        ("a.pos", pos(counting(), more="Calf_Channel_0=1\n"), "CalcPos"),
        ("a.amp", GOOD, "CalcPos"),
        ("a.pos", b"RIFF" + np.random.default_rng(0).bytes(3356), "WAV"),
        ("a.pos", b"Lorem ipsum," * 280, "not a Carstens"),
        ("a.pos", counting(channels=12).tobytes()[:-8], "cut short"),
        ("a.txt", export().encode()[:-40], "line 6 .* cut short"),
        ("a.txt", export().replace("15.25", "l5.25").encode(), "line 3.*l5.25"),
        ("a.txt", b"2.182\twav\tTag1\n", "not a Carstens text export"),
        ("a.mat", b"not a matrix", "not a MATLAB file"),
        ("a.xyz", b"1", r"\.pos"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_with_their_cause(tmp_path, name, contents, cause):
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        read(tmp_path, name, contents)


def test_bad_matlab_files(tmp_path):
    good = mat(tmp_path, x=np.random.default_rng(0).normal(size=(100, 42)))
    inner = bytearray(zlib.decompress(good[136:]))
    inner[32:36] = struct.pack("<I", 2_000_000_000)
    packed = zlib.compress(inner)
    for contents, cause in [
        (good[:5000], "cut short"),
        (good[:900] + bytes(8) + good[908:], "damaged"),
        (good[:128] + struct.pack("<II", 15, len(packed)) + packed, r"\(2000000000, 42\) has"),
        (mat(tmp_path, x=np.ones((100, 40))), r"frames x 42 .* x \(100, 40\)"),
    ]:
        with pytest.raises(FileError, match=cause):
            read(tmp_path, "a.mat", contents)


def test_damage_anywhere_gives_only_our_own_error(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for name, good in (("a.pos", GOOD), ("a.mat", mat(tmp_path, x=counting(5, 6).reshape(5, 42)))):
        for _ in range(200):
            damaged = bytearray(good)
            damaged[rng.integers(min(len(good), 300))] = rng.integers(256)
            try:
                read(tmp_path, name, damaged)
            except FileError:
                refused += 1
    assert refused > 100
