"""Applying a saved run to files and corpora."""

import subprocess
import sys
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from quick import quick
from stored_runs import NAMES, SOUNDS, STORED, stored_run
from tiny import PITCHES, voice

from corpuskit.errors import UsageError


@pytest.mark.usefixtures("no_page")
def test_predict_takes_any_rate_stereo_and_long_files(english, encoder):
    recipe, config = quick("layer-pool", encoder)
    run = recipes.train(recipe, english, out="run", config=[*config, {"folds": 1}])
    sound = voice("sadness", 1)
    Path("in").mkdir()
    soundfile.write("in/plain.wav", sound, 16_000, "FLOAT")
    soundfile.write("in/quiet.wav", sound / 30, 16_000, "FLOAT")
    soundfile.write("in/44k.flac", soxr.resample(sound, 16_000, 44_100), 44_100)
    soundfile.write("in/right.wav", np.c_[0 * sound, sound], 16_000, "FLOAT")
    soundfile.write("in/opposed.wav", np.c_[sound, -sound], 16_000, "FLOAT")
    soundfile.write("in/long.wav", np.r_[np.zeros(80 * 16_000), np.tile(sound, 100)], 16_000)
    soundfile.write("in/silent.wav", 0 * sound, 16_000)
    soundfile.write("in/click.wav", sound[:160], 16_000)
    Path("in/broken.wav").write_text("not sound")
    with pytest.warns(UserWarning) as caught:
        table = recipes.predict(run, "in", out="out.csv")
    assert [Path(str(one.message).split(": ")[0]).stem for one in caught] == [
        *("broken", "click", "silent")
    ]
    assert table.loc[["broken", "click", "silent"]].isna().all(axis=None)
    assert table["emotion"].dropna().tolist() == ["sadness"] * 6
    for same in ("quiet", "right", "opposed"):
        assert table.at[same, "p_anger"] == pytest.approx(table.at["plain", "p_anger"], abs=1e-4)
    assert pd.read_csv("out.csv")["id"].tolist() == table.index.tolist()
    with pytest.raises(UsageError, match=r"broken\.wav"):
        recipes.predict(run, "in/broken.wav")


def test_predict_in_a_new_process(svm, english):
    words = [sys.executable, "-m", "corpuskit", "predict", svm.path, english.path.parent / "wav"]
    subprocess.run([*words, "--out", "out.csv"], check=True)
    here = recipes.predict(svm, english)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv", index_col="id"), here, atol=1e-9)


def test_files_with_one_name_are_told_apart(svm):
    for emotion in PITCHES:
        Path(emotion).mkdir()
        soundfile.write(f"{emotion}/01.wav", voice(emotion, 5), 16_000)
    table = recipes.predict(svm, ".")
    assert table["emotion"].to_dict() == {f"{name}/01.wav": name for name in PITCHES}


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_run_still_says_what_it_said(name):
    """This also fails if the features that they learnt from change."""
    got = recipes.predict(stored_run(name), SOUNDS)
    expected = pd.read_csv(STORED / f"{name}.csv", index_col="id")
    assert got["emotion"].to_dict() == expected["emotion"].to_dict()
    # layer-pool's encoder runs in bfloat16 on some processors, and trees turn on the last digit.
    tolerance = 0.03 if name in ("layer-pool", "ef-ken") else 0.001
    np.testing.assert_allclose(
        np.log(got.iloc[:, 1:]), np.log(expected.iloc[:, 1:]), rtol=tolerance, atol=tolerance / 3
    )
