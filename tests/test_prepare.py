"""A known head motion, bite plane, gap and noise are put into synthetic sweeps, and taken out."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from synthetic import command, found, write_stem

import corpuskit
from corpuskit.demo.writers import write_pos

RATE, FRAMES = 250, 1000
TIME = np.arange(FRAMES) / RATE
HEAD = np.array([[10, 0, 70], [-90, 70, 40], [-90, -70, 40]], float)
PLATE = np.array([[0, 0, 0], [-30, 20, 0], [-30, -20, 0]], float)
ROOM = Rotation.from_euler("xyz", [8, -20, 35], degrees=True), np.array([15, -30, 40])
LAYOUT = """id = "{n}"
files = { ema = "{n}" }
labels = { speaker = "S" }
[ema]
sensors = { nose = 1, left = 2, right = 3, tip = 4 }
reference = ["nose", "left", "right"]
"""
AXES = np.array([[0, 0.6, 0.8], [1, 0, 0], [0, 1, 0], [0.6, 0, 0.8], *[[0, 0, 1]] * 3])


def write_raw(path, values):
    write_pos(path, values)
    path.write_bytes(path.read_bytes().replace(b"normpos", b"calcpos", 1))


def tip(time=TIME):
    return np.c_[-15 + 4 * np.sin(9 * time), 0.5 * np.cos(5 * time), 3 * np.sin(14 * time) - 2]


def in_room(path, moving=1.0, own=None):
    """Channels 1 to 3 on the head, 4 on the tongue, and 5 to 7 on a bite plate if it is in."""
    points = np.concatenate(
        [np.tile(HEAD, (FRAMES, 1, 1)), tip()[:, None] if own is None else own], 1
    )
    turn = Rotation.from_euler(
        "xyz", moving * np.c_[9 * np.sin(2 * TIME), 12 * np.sin(3 * TIME), 5 * TIME], degrees=True
    )
    shift = moving * np.c_[20 * np.sin(TIME), 6 * TIME, 8 * np.sin(4 * TIME)]
    values = np.zeros((FRAMES, points.shape[1], 6))
    for i in range(points.shape[1]):
        values[:, i, :3] = (ROOM[0] * turn).apply(points[:, i]) + ROOM[1] + shift
        x, y, z = (ROOM[0] * turn).apply(AXES[i]).T
        values[:, i, 3:] = np.c_[
            np.degrees(np.c_[np.arctan2(y, x), np.arcsin(z)]), np.full(FRAMES, 3)
        ]
    if path:
        write_raw(path, values)
    return values


@pytest.fixture
def lab(tmp_path):
    in_room(tmp_path / "lab/1.pos")
    in_room(tmp_path / "lab/bite.pos", -0.5, np.tile(np.r_[[[-9, 0, 0]], PLATE], (FRAMES, 1, 1)))
    (tmp_path / "lab/corpuskit.toml").write_text(LAYOUT)
    return tmp_path / "lab"


def ingest(lab):
    return corpuskit.ingest_folder(lab).corpus


def error_mm(utt, right):
    return np.linalg.norm(utt.ema.position.sel(sensor="tip").values - right, axis=1).max()


@pytest.mark.parametrize("reference", [None, ["nose", 2]])
@pytest.mark.parametrize("lowpass", [None, 20])
def test_head_motion_is_undone(lab, reference, lowpass):
    raw = ingest(lab)
    still = ROOM[0].apply(tip()) + ROOM[1]
    corpus = corpuskit.prepare_ema(raw, reference=reference, lowpass=lowpass)
    assert error_mm(raw["1"], still) > 20
    assert error_mm(corpus["1"], still) < 0.01
    assert corpus["1"].raw_ema.identical(raw["1"].ema)
    assert ("1", "ema", "erms", "warning") in found(raw) - found(corpus)
    assert found(corpuskit.unprepare_ema(corpus)) == found(raw)


def test_the_bite_plane_gives_the_heads_own_frame(lab):
    corpus = corpuskit.prepare_ema(ingest(lab), bite="bite", bite_sensors=[5, 6, "ch7"])
    ema = corpus["1"].ema
    assert error_mm(corpus["1"], tip()) < 0.01
    assert abs(ema.position[:, :3] - HEAD).max() < 0.01
    assert abs(ema.angles.sel(sensor="tip") - [0, np.degrees(np.arcsin(0.8))]).max() < 0.01
    batch = next(corpus.select(id="1").batches("ema"))
    assert batch["ema"][0] == pytest.approx(ema.position.values, abs=1e-4)
    assert corpus["1"].between(1.3, 1.5).ema.position.values == pytest.approx(
        ema.position.values[325:375], abs=1e-6
    )
    with pytest.raises(corpuskit.CorpuskitError, match="upside down"):
        corpuskit.prepare_ema(corpus, bite="bite", bite_sensors=[5, 7, 6])


def test_preparing_twice_is_preparing_once_and_later_sweeps_are_covered(lab):
    options = {"bite": "bite", "bite_sensors": [5, 6, 7], "lowpass": 4}
    once = corpuskit.prepare_ema(ingest(lab), **options)
    assert corpuskit.prepare_ema(once, **options)["1"].ema.identical(once["1"].ema)
    in_room(lab / "2.pos", moving=-1.5)
    later = ingest(lab)
    assert abs(later["2"].ema.position - once["1"].ema.position).max() < 0.01
    assert later["2"].findings.empty


def test_short_gaps_are_filled_and_long_ones_still_exclude(lab):
    for name, frames in (("short", 12), ("long", 13)):
        values = in_room(None)
        values[300 : 300 + frames, 3] = values[500:505, 0] = 0
        write_raw(lab / f"{name}.pos", values)
    raw = ingest(lab)
    corpus = corpuskit.prepare_ema(raw, bite="bite", bite_sensors=[5, 6, 7])
    assert raw.status.loc[["short", "long"], "ema"].tolist() == ["excluded", "excluded"]
    assert corpus.status.loc[["short", "long"], "ema"].tolist() == ["usable", "excluded"]
    assert error_mm(corpus["short"], tip()) < 0.2
    lost = corpus["long"].ema.position.isnull().any(["sensor", "axis"])
    assert np.flatnonzero(lost).tolist() == list(range(300, 313))


def test_the_filter_takes_out_noise_and_delays_nothing(lab):
    buzz = 0.3 * np.sin(2 * np.pi * 80 * TIME)[:, None]
    in_room(lab / "1.pos", 0, (tip() + buzz)[:, None])
    corpus = corpuskit.prepare_ema(ingest(lab), reference=[])
    assert error_mm(corpus["1"].between(0.2, 3.8), (ROOM[0].apply(tip()) + ROOM[1])[50:950]) < 1e-3


def test_the_palate(lab):
    x = -40 + 35 * np.abs(np.sin(TIME))
    roof = 15 - 0.02 * (x + 30) ** 2
    in_room(lab / "palate.pos", 0.7, np.c_[x, 0 * x, roof - 6 * (TIME > 2)][:, None])
    options = {"bite": "bite", "bite_sensors": [5, 6, 7], "lowpass": None}
    utt = corpuskit.prepare_ema(ingest(lab), palate="palate", palate_sensor="tip", **options)["1"]
    x, _, z = utt.palate.values.T
    assert len(x) >= 35 and z == pytest.approx(15 - 0.02 * (x + 30) ** 2, abs=0.01)
    assert "palate" in [line.get_label() for line in utt.plot_sagittal().axes[0].lines]


def test_what_the_recording_software_did_is_not_done_again(data, tmp_path):
    (tmp_path / "l.toml").write_text('files = { ema = "{id}.pos" }')
    raw = corpuskit.ingest_folder(data / "ema/ag501", layout="l.toml").corpus
    corpus = corpuskit.prepare_ema(raw, reference=[1, 2], lowpass=5)
    assert (corpus[0].ema.position == raw[0].ema.position).all()


def test_nor_what_an_export_has_been_through(lab, tmp_path):
    once = corpuskit.prepare_ema(ingest(lab), lowpass=3)
    corpuskit.export_corpus(once.select(id="1"), "out", format="mview")
    (tmp_path / "again.toml").write_text('files = { ema = "{id}.mat" }')
    again = corpuskit.ingest_folder("out", layout="again.toml").corpus
    twice = corpuskit.prepare_ema(again, reference=[1, 2, 3], lowpass=3)
    assert (twice[0].ema.position.values == once["1"].ema.position.values).all()


def test_nor_stem_e2vas_own(tmp_path):
    write_stem(tmp_path / "s", "ABFNE01")
    raw = ingest(tmp_path / "s")
    assert (corpuskit.prepare_ema(raw)[0].ema.position == raw[0].ema.position).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reference": ["nose"]}, "cannot fix the head"),
        ({"reference": ["ear", 2]}, "called 'ear'"),
        ({"lowpass": 125}, "under 125"),
        ({"fill": 50}, "in seconds"),
        ({"bite": "1", "bite_sensors": [5, 6, 7]}, "never has a position"),
        ({"bite": "bite"}, "three sensors"),
    ],
)
def test_mistakes(lab, options, cause):
    with pytest.raises(corpuskit.CorpuskitError, match=cause):
        corpuskit.prepare_ema(ingest(lab), **options)


def test_the_command(lab):
    ingest(lab)
    result = command("prepare", "lab", "--bite", "bite", "--bite-sensors", "5,6,7")
    assert "head held by channels 1, 2, 3; levelled" in result.stdout
    assert error_mm(corpuskit.load("lab")["1"], tip()) < 0.01


def test_a_reference_sensor_that_was_stuck_on_again(lab):
    values = in_room(None, moving=0)
    values[:, 0, :3] += ROOM[0].apply([8, 0, 3])
    write_raw(lab / "2.pos", values)
    corpus = corpuskit.prepare_ema(ingest(lab))
    assert {one for one in found(corpus) if one[2] == "reference_slip"} == {
        ("2", "ema", "reference_slip", "error")
    }
