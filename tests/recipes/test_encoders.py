"""Frozen encoders, as tiny random models, against transformers' own outputs."""

import shutil
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import pytest
from tiny import FAMILIES, tiny_encoder, tiny_model, voice

from corpuskit.errors import UsageError

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("family", FAMILIES)
def test_encoder_outputs_equal_transformers(family, english):
    import transformers

    model, some = tiny_model(family), english[:3]
    model.save_pretrained("model")
    got = recipes.encode(some, "model", precision="float32")
    for utterance in some:
        sound = utterance.audio.values
        if family == "whisper":
            # transformers takes only as many frames as the model has positions.
            inner, frames = model.model.encoder, len(sound) // 320
            every = tiny_model(family).model.encoder.embed_positions.weight
            positions = torch.nn.Embedding.from_pretrained(every[:frames])
            inner.embed_positions, inner.config.max_source_positions = positions, frames
            read = transformers.WhisperFeatureExtractor()
            given = read(sound, sampling_rate=16_000, padding=False, return_tensors="pt")
        else:
            inner, read = model.base_model, transformers.Wav2Vec2FeatureExtractor()
            given = read(sound, sampling_rate=16_000, return_tensors="pt")
        with torch.no_grad():
            output = inner(**given, output_hidden_states=True)
        expected = torch.stack([*output.hidden_states[:-1], output.last_hidden_state], 2)[0]
        np.testing.assert_allclose(got[utterance.id], expected, atol=2e-4)
    id = some[1].id
    alone = recipes.encode(some[[id]], "model", layers=[2, 0], precision="float32")[id]
    np.testing.assert_array_equal(alone, got[id][:, [2, 0]])
    mixed = recipes.encode(some[[id]], "model", precision="bfloat16")[id]
    assert 0 < np.linalg.norm(mixed - got[id]) < 0.03 * np.linalg.norm(got[id])


def test_encoder_outputs_are_cached_by_weights_and_not_by_name(german, monkeypatch):
    from corpuskit_recipes.encoders.encoder import Encoder

    model = tiny_model("hubert")
    model.save_pretrained("model")
    first = recipes.encode(german[:2], "model", stride=4)
    model.hubert.feature_projection.projection.bias.data += torch.randn(32)
    del model.hubert.masked_spec_embed  # As in published checkpoints.
    model.save_pretrained("model")
    second = recipes.encode(german[:2], "model", stride=4)
    assert not any(np.allclose(first[id], second[id]) for id in first)
    monkeypatch.delattr(Encoder, "pieces")
    again = recipes.encode(german[:2], shutil.copytree("model", "copy"), stride=4)
    assert all(np.array_equal(again[id], second[id]) for id in first)


def test_an_encoder_that_cannot_be_had_is_an_error_and_leaves_nothing(english, encoder):
    from safetensors.torch import load_file, save_file

    with pytest.raises(UsageError, match="Cannot load the encoder"):
        recipes.train("wdee", english, out="run", config={"encoder": str(Path.cwd() / "a/none")})
    weights = load_file(Path(shutil.copytree(encoder, "part")) / "model.safetensors")
    del weights["model.encoder.layers.0.fc1.weight"]
    save_file(weights, "part/model.safetensors")
    with pytest.raises(UsageError, match=r"lacks weights: layers\.0\.fc1\.weight"):
        recipes.train("wdee", english, out="run", config={"encoder": "part"})
    with pytest.raises(UsageError, match="has layers 0 to 3, and no layer 9"):
        recipes.train("wdee", english, out="run", config={"encoder": encoder, "layer": 9})
    assert not Path("run").exists()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("family", ["wavlm", "whisper"])
def test_packed_weights_change_no_output(family):
    """In float32, which every processor can run."""
    from corpuskit_recipes.core.hardware import Hardware
    from corpuskit_recipes.encoders.encoder import Encoder
    from corpuskit_recipes.encoders.tuning import _pack_linears

    encoder = Encoder(tiny_encoder("model", family), Hardware.of("cpu", "float32"))
    (expected,) = encoder.pieces(voice("anger", 0))
    _pack_linears(encoder._runner)
    assert not any(isinstance(one, torch.nn.Linear) for one in encoder._runner.modules())
    torch.testing.assert_close(*encoder.pieces(voice("anger", 0)), expected, atol=1e-4, rtol=0)
