"""Kinematics and gestures, of movements whose derivatives and landmarks are known."""

import numpy as np
import pytest
import xarray as xr

import corpuskit
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.signals.gestures import LANDMARKS

NAMES = ["UL", "LL", "left_corner", "RightCorner", "TT", "nose"]
REST = [[60, 0, -40], [60, 0, -60], [45, 24, -50], [45, -24, -50], [30, 1, -45], [70, 0, 9]]
OMEGA = 2 * np.pi * 5
ORDER = list(LANDMARKS)


def still(rate=250, seconds=1):
    time = np.arange(round(rate * seconds)) / rate
    position = np.tile(np.array(REST, float), (len(time), 1, 1))
    coords = {"time": time, "sensor": NAMES, "axis": list("xyz")}
    return xr.Dataset({"position": (("time", "sensor", "axis"), position)}, coords), position, time


def speaking(rate=250):
    """At 5 Hz, the tongue tip goes round a circle of 4 mm, and the lower lip 5 mm up and down."""
    ema, position, time = still(rate)
    position[:, 4, 0] += 4 * np.cos(OMEGA * time)
    position[:, 4, 2] += 4 * np.sin(OMEGA * time)
    position[:, 1, 2] += 5 * np.sin(OMEGA * time)
    return ema, position, time


def closing(rate=250, size=10):
    """The lower lip rises from 0.2 to 0.4 s, stays, and falls from 0.5 to 0.8 s."""
    ema, position, time = still(rate)
    phase = np.interp(time, [0.2, 0.4, 0.5, 0.8], [0, 1, 1, 2])
    position[:, 1, 2] += size * (1 - np.cos(np.pi * phase)) / 2
    return ema, position, time


@pytest.mark.parametrize("rate", [100, 250, 1250])
def test_derivatives(rate):
    ema, _, time = speaking(rate)
    inner = (time > 0.15) & (time < 0.85)
    table, sine, cosine = corpuskit.kinematics(ema), np.sin(OMEGA * time), np.cos(OMEGA * time)
    for column, size, shape in (
        ("TT_dz", 4, sine),
        ("TT_vx", 4 * OMEGA, -sine),
        ("TT_speed", 4 * OMEGA, 1),
        ("TT_az", 4 * OMEGA**2, -sine),
        ("TT_acceleration", 4 * OMEGA**2, 1),
        ("lip_aperture", 5, 4 - sine),
        ("lip_aperture_velocity", 5 * OMEGA, -cosine),
        ("lip_spread", 48, 1),
    ):
        assert abs(table[column] / size - shape)[inner].max() < 0.005, column
    assert table.attrs["missing_values"] == 0
    assert "nose_x" not in table


@pytest.mark.parametrize("lost", [0, np.nan, 1e30])
def test_lost_frames_make_no_jump(lost):
    ema, position, _ = speaking()
    position[50:53, 4] = position[150:190, 4] = lost
    table = corpuskit.kinematics(ema)
    assert table.index[table["TT_speed"].isna()].tolist() == list(range(150, 190))
    np.testing.assert_allclose(table["TT_speed"].dropna(), 4 * OMEGA, rtol=0.1)
    assert table.attrs["missing_values"] == 40 * 14


def test_flat_arrays_and_lacking_sensors():
    _, position, _ = speaking()
    table = corpuskit.kinematics(position[..., ::2], 250, lips=("ch1", "ch2"))
    assert table["ch5_speed"].median() == pytest.approx(4 * OMEGA, rel=0.005)
    assert table["lip_aperture"].max() == pytest.approx(25, abs=0.02)
    assert table["lip_spread"].isna().all()
    with pytest.warns(UserWarning, match="no sensor 'jaw'"):
        found = corpuskit.features(speaking()[0], "kinematic", sensors=["TT", "jaw"])
    assert found.isna().tolist() == [name.startswith("jaw") for name in found.index]


def test_the_features_do_not_tell_where_the_sensors_were_glued():
    ema, _, _ = speaking()
    found = corpuskit.features(ema, "kinematic")
    moved = corpuskit.features(ema + np.random.default_rng(0).normal(0, 9, (6, 3)), "kinematic")
    np.testing.assert_allclose(moved, found, atol=1e-4)
    expected = {"LL_dz_sd": 5 / 2**0.5, "LL_dz_size": 10 / np.pi, "TT_speed_p50": 4 * OMEGA}
    assert found[list(expected)].to_dict() == pytest.approx(expected, rel=0.005)


def test_the_28_of_a_corpus(demo):
    corpus = demo[:3].usable("ema")
    frames, table = corpuskit.features(corpus, "kinematic-frames"), corpuskit.kinematics(corpus)
    assert (len(frames.columns), frames.rate) == (28, 250)
    own = table[table["id"] == corpus[0].id]
    np.testing.assert_array_equal(frames[corpus[0].id], own[list(frames.columns)])
    tip = corpus[0].ema["position"].sel(sensor="tongue_tip", axis="z")
    np.testing.assert_allclose(own["tongue_tip_dz"], tip - tip.mean(), atol=0.2)


@pytest.mark.parametrize("track", ["lip_aperture", "LL", "LL_z"])
@pytest.mark.parametrize("rate", [100, 250])
def test_landmarks(rate, track):
    found = corpuskit.gestures(closing(rate)[0], track=track).iloc[0]
    slow = np.arcsin(0.2) / np.pi
    expected = [0.2 + 0.2 * slow, 0.3, 0.4 - 0.2 * slow, 0.5 + 0.3 * slow, 0.65, 0.8 - 0.3 * slow]
    np.testing.assert_allclose(
        found[ORDER].drop("constriction").astype(float), expected, atol=0.003
    )
    assert found["target"] < found["constriction"] < found["release"]
    assert found["closing_speed"] == pytest.approx(5 * np.pi / 0.2, rel=0.01)
    assert found["opening_distance"] == pytest.approx(10 * np.cos(np.pi * slow), rel=0.01)


def test_landmarks_outside_the_interval_or_in_a_gap_are_missing():
    ema, position, _ = closing()
    found = corpuskit.gestures(ema.sel(time=slice(0.25, 0.47))).iloc[0]
    assert found[["peak_velocity", "target"]].tolist() == pytest.approx([0.3, 0.387], abs=0.004)
    assert found[["onset", "release", "offset"]].isna().all()
    position[60:85, 1] = 0
    found = corpuskit.gestures(ema).iloc[0]
    assert found[ORDER[:3]].isna().all()
    assert found["release_peak_velocity"] == pytest.approx(0.65, abs=0.003)


def test_direction():
    found = corpuskit.gestures(closing(size=-10)[0], towards="maximum").iloc[0]
    assert found["peak_velocity"] == pytest.approx(0.3, abs=0.003)


def test_landmarks_stay_in_order_on_real_loops(data):
    path = data / "ema/mview/F01_B01_S01_R01_N.mat"
    ema, phones = corpuskit.read_ema(path), corpuskit.read_tiers(path).query("tier == 'phone'")
    for phone in phones.itertuples():
        part = ema.sel(time=slice(phone.start - 0.12, phone.stop + 0.12))
        assert corpuskit.gestures(part, track="TT").loc[0, ORDER].dropna().is_monotonic_increasing
        if phone.label in ("B", "M", "P"):
            assert phone.start < corpuskit.gestures(part).loc[0, "constriction"] < phone.stop


@pytest.mark.parametrize(
    "ema",
    [
        closing(size=0.5)[0],
        still(seconds=0.01)[0],
        still(seconds=0)[0],
        still()[0] * 0,
        still()[0] * np.nan,
    ],
)
def test_no_gesture_is_invented(ema):
    table = corpuskit.gestures(ema)
    assert table[ORDER].isna().all(axis=None)
    assert table.attrs["missing"] == {"unmeasurable": ["signal"]}


def test_gestures_of_labelled_intervals(corpus, tmp_path):
    (tmp_path / "ABFNE01.txt").write_text("0.3\t0.9\tfirst\n0.9\t1.5\tsecond\n")
    corpus = corpus.add_tiers(tmp_path / "ABFNE01.txt")
    table = corpuskit.gestures(corpus.segments(corpus.tiers["tier"].iat[0]), track="tongue_tip")
    assert table["segment_label"].tolist() == ["first", "second"]
    assert table["constriction"].between(table["segment_start"], table["segment_stop"]).all()


def test_mistakes():
    ema, position, _ = still()
    with pytest.raises(UnknownNameError, match="lip_aperture, lip_spread, UL"):
        corpuskit.gestures(ema, track="TT_w")
    with pytest.raises(UnknownNameError, match="no sensor 'jaw'"):
        corpuskit.kinematics(ema, sensors=["jaw"])
    with pytest.raises(UsageError, match="set lips to two of ch1"):
        corpuskit.gestures(position, 250)
    with pytest.raises(UsageError, match="rate"):
        corpuskit.kinematics(position)
    with pytest.raises(UsageError, match="do not come evenly"):
        corpuskit.kinematics(ema.drop_isel(time=range(50, 60)))
    with pytest.raises(UsageError, match="share of the peak"):
        corpuskit.gestures(ema, threshold=20)


def test_a_dataset_is_read_by_its_labels_not_by_their_order():
    ema, _, _ = speaking()
    expected = corpuskit.kinematics(ema)
    for other in (ema.transpose("sensor", ...), ema.sel(axis=["z", "x", "y"])):
        assert corpuskit.kinematics(other).equals(expected)
    from_above = corpuskit.kinematics(ema.sel(axis=["x", "y"]))
    assert from_above["TT_y"].equals(expected["TT_y"]) and not from_above["TT_z"].any()


def test_a_rate_is_refused_where_it_would_be_ignored(demo):
    with pytest.raises(UsageError, match="Only bare positions"):
        corpuskit.kinematics(demo, 250)
