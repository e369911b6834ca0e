"""MMCL-PAD from corpus to report, on a synthetic corpus with a part of the label in each stream."""

import subprocess
import sys
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import pandas as pd
import pytest
from three_streams import three_stream_corpus
from tiny import tiny_encoder, tiny_model

from corpuskit.errors import UsageError

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from corpuskit_recipes.core import loop  # noqa: E402
from corpuskit_recipes.core.examples import Examples, Sounds  # noqa: E402
from corpuskit_recipes.core.hardware import Hardware  # noqa: E402
from corpuskit_recipes.encoders.encoder import Encoder  # noqa: E402
from corpuskit_recipes.mmcl_pad.config import Pad  # noqa: E402
from corpuskit_recipes.mmcl_pad.inputs import Inputs, convolutions  # noqa: E402
from corpuskit_recipes.mmcl_pad.ratings import DIMENSIONS, found, unit_labels  # noqa: E402
from corpuskit_recipes.mmcl_pad.recipe import MmclPad  # noqa: E402
from corpuskit_recipes.runs import training  # noqa: E402
from one_step import one_step  # noqa: E402

CPU = Hardware.of("cpu", "float32")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mmcl")
    return three_stream_corpus(folder), tiny_encoder(folder / "encoder")


@pytest.fixture
def corpus(made):
    return made[0]


@pytest.fixture
def small(made):
    return {"encoder": made[1], "label": "signs", "width": 32, "ema": {"width": 16}}


def epochs(*counts):
    return {f"stage{n}": {"epochs": count} for n, count in enumerate(counts, 1)}


def test_each_stream_adds_its_part_and_pad_beats_the_class_mean(corpus, small, no_page):
    trained, tested = corpus.select(speaker=["SA", "SB", "SC"]), corpus.select(speaker="SD")
    config = ["light", small, {"dropout": 0.0, "stride": 12, "pad": {"weight": 10}}]
    config += [epochs(5, 2, 18, 10), {"stage3": {"batch": 8, "learning_rate": 0.003}}]
    table = recipes.ablate("mmcl-pad", "streams", trained, test=tested, out="runs", config=config)
    for run in table.index:
        said = pd.read_csv(f"runs/{run}/predictions.csv")
        for sign, stream in enumerate(("audio", "egg", "ema")):
            right = (said["predicted"].str[sign] == said["true"].str[sign]).mean()
            assert (right > 0.8) == (stream in run), (run, stream)
    whole = table.loc["audio-egg-ema"]
    assert whole["ua"] > table["ua"].drop(whole.name).max() + 0.2
    said = pd.read_csv("runs/audio-egg-ema/predictions.csv", index_col="id")
    split = pd.read_csv("runs/audio-egg-ema/split.csv", index_col="id").query("part == 'train'")
    means = corpus.utterances.loc[split.index].groupby("signs")[DIMENSIONS].mean()
    for name in DIMENSIONS:
        true = tested.utterances[name]
        error = ((said[name] - true) ** 2).mean() ** 0.5
        baseline = ((said["true"].map(means[name]) - true) ** 2).mean() ** 0.5
        assert error < baseline
        keys = [f"rmse_{name}", f"rmse_{name}_unit", f"rmse_{name}_class_mean"]
        assert list(whole[keys]) == pytest.approx([error, error / 6, baseline], rel=1e-4)
    # The model of audio alone takes plain files.
    file = corpus.path.parent / "source/wavfiles/SDFNE00.wav"
    assert recipes.predict("runs/audio", file).loc["SDFNE00", "emotion"][0] == "a"


def test_the_paper_s_stages_go_on_after_a_kill_and_the_saved_model_repeats_them(
    corpus, small, monkeypatch
):
    trained, tested, lines = corpus[:8].utterances.index, corpus[96:104], []
    trained = corpus[[*trained, *corpus[32:40].utterances.index]]
    config = ["paper", small, epochs(1, 2, 2, 1), {"chunk": 200, "window_s": 1.0}]

    def train(out):
        return recipes.train(
            "mmcl-pad", trained, test=tested, out=out, config=config, say=lines.append
        )

    whole, real, done = train("whole"), loop._epoch, []
    assert "The paper preset, on audio, EGG and EMA" in "".join(lines)
    assert all(word in whole.report.read_text() for word in ("RMSE on 1-7", "t-SNE", "Attention"))

    def killed(network, optimizer, schedule, job, stage, epoch, step):
        done.append((stage, epoch))
        if epoch == 1 and done.count(done[-1]) == 1:
            raise KeyboardInterrupt
        return real(network, optimizer, schedule, job, stage, epoch, step)

    monkeypatch.setattr(loop, "_epoch", killed)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(training, "write_report", lambda *_: None)
    for _ in ("stage 2", "stage 3"):
        with pytest.raises(KeyboardInterrupt):
            train("cut")
    cut = train("cut")
    assert len(done) == 3 + 2 + 2 + 2 + 2
    for name in ("predictions.csv", "history.csv", "model/weights.safetensors"):
        assert (whole.path / name).read_bytes() == (cut.path / name).read_bytes()
    again = recipes.predict(whole, tested[2:]).drop(columns="emotion")
    said = pd.read_csv(whole.path / "predictions.csv", index_col="id")
    assert np.allclose(again, said.loc[again.index, again.columns], atol=1e-5)


@pytest.mark.parametrize(
    "config",
    [
        {"streams": ["ema"], "pad": {"labels": "none"}},
        {"streams": ["ema", "egg"], "fusion": "misa", "contrast": {"loss": "iacl"}},
        {"fusion": "mult", "pad": {"labels": "categories"}},
    ],
)
def test_other_streams_and_fusions_train_and_report_no_rmse_without_ratings(
    demo, small, no_page, config
):
    config = [small, {"label": "emotion"}, epochs(1, 1, 1, 1), config]
    trained, tested = demo.select(speaker=["S1", "S2"]), demo.select(speaker="S3")
    run = recipes.train("mmcl-pad", trained, test=tested, out="run", config=config)
    said, history = (pd.read_csv(run.path / name) for name in ("predictions.csv", "history.csv"))
    assert np.allclose(said.filter(regex="^p_").sum(axis=1), 1) and "arousal" not in said
    assert ("stage 2" in set(history["stage"])) == (config[-1].get("streams") != ["ema"])
    assert not run.metrics["more"]


def test_two_processes_have_the_loss_and_gradients_of_one():
    script = Path(__file__).with_name("one_step.py")
    words = ["torch.distributed.run", "--standalone", "--nproc-per-node=2", script, "two"]
    subprocess.run([sys.executable, "-m", *words], check=True, timeout=300)
    alone = one_step(Path("one"))
    assert np.abs(alone[1:]).max() > 0.1
    for rank in (0, 1):
        assert np.allclose(np.load(f"rank{rank}.npy"), alone, atol=1e-5)


def test_the_defaults_are_table_10():
    config = recipes.config_of("mmcl-pad")
    stages = [dict(config)[f"stage{n}"] for n in (1, 2, 3, 4)]
    keys = "batch", "learning_rate", "optimizer", "weight_decay", "step_epochs", "epochs"
    assert [tuple(getattr(stage, key) for key in keys) for stage in stages] == [
        (32, 0.0001, "adam", 0.0001, 50, 100),
        (128, 0.001, "sgd", 0.001, 60, 100),
        (64, 0.001, "adam", 0.001, 40, 80),
        (64, 0.001, "adam", 0.001, 50, 300),
    ]
    assert (config.stage2.momentum, config.width, config.heads) == (0.8, 768, 8)


def test_a_cpu_gets_the_light_preset_and_is_warned_of_the_paper_s(corpus, small):
    defaults, lines = MmclPad.defaults({}, [corpus], CPU), []
    assert recipes.config_of("mmcl-pad", defaults).frozen
    assert MmclPad.defaults({}, [corpus], Hardware(torch.device("cuda")))["preset"] == "paper"
    config = recipes.config_of("mmcl-pad", [defaults, "paper", small, epochs(10**8)])
    MmclPad(config, ["a", "b"], CPU).announce(Examples([corpus]), 5, lines.append)
    assert "days or more" in lines[-1]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("clipped-labels", "No utterance has all of pleasure_clipped"),
        ({"pad": {"scale": [1, 5]}}, "off the scale of 1 to 5"),
        ({"pad": {"labels": "categories"}}, "exist only for happy"),
        ({"width": 30}, "multiple of heads"),
        ({"streams": ["audio"], "fusion": "misa"}, "two or more streams"),
        ({"streams": ["ema"], "ema": {"sensors": ["tongue_tip", "jaw"]}}, "no track of jaw"),
    ],
)
@pytest.mark.filterwarnings("ignore:There is no sensor")
def test_settings_that_cannot_be_met_are_refused_before_any_work(corpus, small, config, message):
    with pytest.raises(UsageError, match=message):
        recipes.train("mmcl-pad", corpus[24:72], out="run", config=[small, config])
    assert not Path("run").exists()


def test_labels_are_put_on_0_to_1(corpus):
    table = pd.DataFrame({"emotion": ["grief", "joy", "neutral"], "category": ["sad", "happy", ""]})
    table[DIMENSIONS] = [(1, 3, 5), (2, np.nan, 2), (5, 5, 4)]
    table[[f"{name}_clipped" for name in DIMENSIONS]] = 2
    lacking = (np.nan,) * 3
    for pad, expected in (
        (Pad(labels="raw", scale=(1, 5)), [(0, 0.5, 1), lacking, (1, 1, 0.75)]),
        (Pad(labels="clipped", scale=(1, 5)), 0.25),
        (Pad(labels="categories"), np.array([(0.59, 1.92, 0.65), (4.71, 4.77, 4.68), lacking]) / 6),
    ):
        assert np.allclose(unit_labels(table, pad), expected, equal_nan=True)
    assert found(Pad(), [corpus]) == {"labels": "raw", "scale": (1, 7)}


@pytest.mark.parametrize("room", [0, 1000])
def test_a_long_utterance_is_the_mean_of_windows_that_cover_it(room):
    clips = [np.arange(count, dtype="f4")[:, None] for count in (30, 4)]
    inputs, rows = Inputs({"ema": clips}, np.array([3, 0.4]), 1.0, CPU.device), np.arange(2)
    inputs = inputs.loaded(room)
    assert bool(inputs.resident) == bool(room)
    highest = inputs.averaged(rows, ["ema"], lambda batch: batch["ema"].padded().maximum())
    assert highest.flatten().tolist() == pytest.approx([(9 + 19 + 29) / 3, 3])
    drawn = [inputs.random(rows, ["ema"])["ema"] for _ in range(20)]
    assert {tuple(one.lengths.tolist()) for one in drawn} == {(10, 4)}
    assert len({int(one.values[0]) for one in drawn}) > 3


def test_the_cached_convolutions_are_those_of_each_clip_alone(made):
    sounds = [np.random.default_rng(size).normal(1, 3, size).astype("f4") for size in (900, 7000)]
    front = tiny_model("wav2vec2").base_model.feature_extractor
    cached = convolutions(Encoder(made[1], CPU), Sounds(sounds), "audio")
    for sound, frames in zip(sounds, cached, strict=True):
        expected = front(torch.tensor((sound - sound.mean()) / sound.std())[None])[0].T
        assert np.allclose(frames, expected.detach(), atol=1e-4)
