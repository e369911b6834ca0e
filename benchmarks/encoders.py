"""Encoder extraction beside a plain float32 transformers loop.

    python benchmarks/encoders.py WORK [CORPUS]

Without a corpus it needs no download: the models have the real sizes and random weights, and the
clips are synthetic noise with lengths like EmoDB's. Loading the model is timed on both sides.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import soundfile
import torch
import transformers as hf
from corpuskit_recipes.core.hardware import Hardware
from timing import ratio

import corpuskit

CLIPS, PADDED_CLIPS = 120, 4


def synthetic(work: Path) -> tuple[corpuskit.Corpus, str, str]:
    rng = np.random.default_rng(0)
    (work / "wav").mkdir()
    for i, seconds in enumerate(rng.lognormal(0.96, 0.34, CLIPS)):
        soundfile.write(work / f"wav/{i}.wav", rng.normal(0, 0.1, int(seconds * 16_000)), 16_000)
    hf.Wav2Vec2Model(hf.Wav2Vec2Config()).save_pretrained(work / "wav2vec2")
    small = {"d_model": 768, "encoder_layers": 12, "encoder_attention_heads": 12}
    small |= {"encoder_ffn_dim": 3072, "decoder_layers": 1, "decoder_attention_heads": 12}
    hf.WhisperModel(hf.WhisperConfig(**small)).save_pretrained(work / "whisper")
    corpus = corpuskit.ingest_folder(work / "wav", layout="plain", out=work / "corpus").corpus
    return corpus, str(work / "wav2vec2"), str(work / "whisper")


def ours(corpus: corpuskit.Corpus, name: str) -> tuple[float, list[np.ndarray]]:
    start = time.perf_counter()
    outputs = recipes.encode(corpus, name, layers=[12], device="cpu")
    return time.perf_counter() - start, [one[:, 0] for one in outputs.values()]


@torch.inference_mode()
def plain(sounds: list[np.ndarray], name: str, whisper: bool) -> tuple[float, list[np.ndarray]]:
    """Whisper's time is the same for every clip, so a few are timed and the rest counted."""
    start = time.perf_counter()
    model = hf.AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    read = hf.WhisperFeatureExtractor() if whisper else hf.Wav2Vec2FeatureExtractor()
    model, some = (model.encoder, sounds[:PADDED_CLIPS]) if whisper else (model, sounds)
    loaded = time.perf_counter()
    given = (read(sound, sampling_rate=16_000, return_tensors="pt") for sound in some)
    outputs = [model(**one).last_hidden_state[0].numpy() for one in given]
    return loaded - start + (time.perf_counter() - loaded) * len(sounds) / len(some), outputs


def main(work: Path, name: str | None) -> None:
    os.environ["CORPUSKIT_CACHE"] = str(work / "cache")
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    if name:
        whole = corpuskit.load(name)
        corpus = whole[:: max(1, len(whole) // CLIPS)][:CLIPS]
        wav2vec2, whisper = "facebook/wav2vec2-base-960h", "openai/whisper-small"
    else:
        corpus, wav2vec2, whisper = synthetic(work)
    sounds = list(corpus.signals("audio").values())
    seconds = sum(map(len, sounds)) / 16_000
    kind = "bfloat16" if Hardware.of("cpu").mixed(training=False) else "float32"
    print(
        f"{len(sounds)} clips, {seconds:.0f} s; ours in {kind}; {torch.get_num_threads()} threads"
    )
    for model in (wav2vec2, whisper):
        hf.AutoModel.from_pretrained(model)  # Or the first side would pay for imports and the disk.
        (slow, expected), (fast, got) = plain(sounds, model, model == whisper), ours(corpus, model)
        line = f"{Path(model).name}: plain {seconds / slow:.2f}x real time, "
        line += f"ours {seconds / fast:.1f}x"
        ratio(f"encode, {Path(model).name}, {kind}", "a plain loop", slow, fast)
        if model == wav2vec2:
            expected, got = np.concatenate(expected), np.concatenate(got)
            line += f"; relative error {np.linalg.norm(got - expected) / np.linalg.norm(got):.1e}"
        print(f"{line}; cached {ours(corpus, model)[0]:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
        main(Path(folder), sys.argv[2] if len(sys.argv) > 2 else None)
