"""MVIEW, NDI Wave and EST_Track."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy.spatial.transform import Rotation

import corpuskit
from corpuskit.errors import FileError


@pytest.mark.parametrize("name", ["esttrack.bin", "esttrack.txt"])
def test_counting_tracks(data, name):
    ema = corpuskit.read_ema(data / "ema/counting" / name)
    right = np.arange(1, 841).reshape(10, 12, 7)
    assert (ema.position == right[..., :3]).all() and (ema.angles == right[..., 3:5]).all()
    assert (ema.residual == right[..., 5]).all()
    assert ema.time.values == pytest.approx(np.arange(1, 11) / 200)


def test_a_real_ndi_export(data):
    path = data / "ema/ndi/Example3.tsv"
    ema, table = corpuskit.read_ema(path), pd.read_csv(path, sep="\t")
    live = table.columns[3::9][table.iloc[0, 5::9].notna().to_numpy()]
    assert (ema.rate, [f"Sensor {n} Id" for n in ema.channel.values]) == (100, list(live))
    real = ema.dropna("time", how="all", subset=["position"])
    assert (ema.sizes["time"], real.sizes["time"]) == (101, 100)
    assert real.time.values == pytest.approx(table.iloc[:, 0], abs=2e-4)
    at = table.columns.get_loc("Sensor 10 Id")
    assert (real.position.sel(sensor="ch10") == table.iloc[:, at + 2 : at + 5].to_numpy()).all()
    x, y, z = Rotation.from_quat(table.iloc[0, 8:12], scalar_first=True).apply([0, 0, 1])
    right = np.degrees([np.arctan2(y, x), np.arcsin(z)])
    assert ema.angles[0, 0].values == pytest.approx(right, abs=1e-3)


def test_a_real_mview_file_is_a_whole_utterance(data, tmp_path):
    (path,) = (data / "ema/mview").iterdir()
    audio, _, _, tip, *_ = scipy.io.loadmat(path, simplify_cells=True)[path.stem]
    ema = corpuskit.read_ema(path)
    assert ema.sensor.values.tolist() == ["TR", "TB", "TT", "UL", "LL", "ML", "JAW", "JAWL"]
    assert ema.rate == 100 and (ema.position.sel(sensor="TT") == tip["SIGNAL"][:, :3]).all()
    with pytest.raises(corpuskit.CorpuskitError) as caught:
        corpuskit.ingest_folder(path.parent)
    (tmp_path / "l.toml").write_text(caught.value.draft, encoding="utf-8")
    corpus = corpuskit.ingest_folder(path.parent, layout="l.toml").corpus
    assert (corpus[0].audio == audio["SIGNAL"]).all() and corpus[0].ema.equals(ema)
    assert corpus.segments("word", "BIRCH")[0].span == pytest.approx(audio["WORDS"][2]["OFFS"])
    assert len(corpus.usable("audio", "ema")) == 1


def mocha(path, order="<", frames=5):
    names = ["ul_x", "tt_x", "****", "ul_y", "tt_y", "****"]
    header = f"EST_File Track\nDataType binary\nByteOrder {'01' if order == '<' else '10'}\n"
    header += f"NumFrames {frames}\nNumChannels 6\nBreaksPresent true\n"
    header += "".join(f"Channel_{i} {name}\n" for i, name in enumerate(names)) + "EST_Header_End\n"
    rows = [[0.002 * i, i != 2, -1100, 2000 + i, 0, 150, -775, 0] for i in range(5)]
    path.write_bytes(header.encode() + np.array(rows, f"{order}f4").tobytes())
    return path


@pytest.mark.parametrize("order", "<>")
def test_mochas_flat_tracks_in_hundredths(tmp_path, order):
    ema = corpuskit.read_ema(mocha(tmp_path / "a.ema", order))
    assert (ema.rate, ema.sensor.values.tolist()) == (500, ["ul", "tt"])
    assert ema.position[1].values.tolist() == [[-11, 0, 1.5], [20.01, 0, -7.75]]
    assert ema.position[2].isnull().all()


NDI = "AudioTime[s]\tMeasId\tWavId\tSensor 2 Id\tSensor 2 Status\tX\tY\tZ\tQ0\tQx\tQy\tQz\n"


def ndi(times):
    return NDI + "".join(
        f"{t}\t1\t1\t1\t55\t{i}.5\t2\t3\t1\t0\t0\t0\n" for i, t in enumerate(times)
    )


@pytest.mark.parametrize("saved", [str, lambda t: t.replace("\t", ";").replace(".", ",")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_ndi_keeps_its_times_over_skipped_frames(tmp_path, saved, encoding):
    (tmp_path / "a.tsv").write_text(saved(ndi([0.0125, 0.015, 0.0175, 0.025])), encoding=encoding)
    ema = corpuskit.read_ema(tmp_path / "a.tsv")
    assert ema.time.values == pytest.approx(0.0125 + np.arange(6) / 400)
    assert ema.position.sel(sensor="ch2", axis="x").fillna(-1).values.tolist() == [
        0.5,
        1.5,
        2.5,
        -1,
        -1,
        3.5,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ndi([0.01, 0.02, 0.02]), "does not advance after frame 2"),
        (ndi([0.01, 0.02, 0.03, 9e7]), "over the limit"),
        (ndi([0.01, 0.02])[:-9], "line 3 .* cut short"),
        (ndi([0.01, 0.02]).replace("X\tY", "Y\tX"), "are not x, y, z"),
        (NDI, "too few frames"),
        ("EST_File Track\nNumFrames 2\nNumChannels 1\nEST_Header_End\n0 1 5\n1 1 5\n", "tt_x"),
        ("EST_File Track\nNumFrames -1\nNumChannels 1\nEST_Header_End\n", "NumFrames"),
        ("EST_File Track\nNumFrames 2", "inside its header"),
    ],
)
def test_faults(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(FileError, match=cause):
        corpuskit.read_ema(tmp_path / "a.txt")


def test_a_track_that_promises_more_than_it_has(tmp_path):
    with pytest.raises(FileError, match=r"999,999,999 frames.*cut short"):
        corpuskit.read_ema(mocha(tmp_path / "a.ema", frames=999_999_999))
