"""Tiny encoders with random weights, and a small synthetic corpus whose emotions are easy."""

import numpy as np
import soundfile

FAMILIES = ("wav2vec2", "wav2vec2-stable", "hubert", "wavlm", "wavlm-stable", "whisper")
PITCHES = {"anger": 260, "neutral": 170, "sadness": 105}


def tiny_model(family):
    """With its head or decoder, as checkpoints come."""
    import torch
    import transformers

    torch.manual_seed(0)
    if family == "whisper":
        sizes = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 8, "vocab_size": 8}
        sizes |= {"encoder_layers": 3, "encoder_attention_heads": 2}
        sizes |= {"decoder_layers": 1, "decoder_attention_heads": 1}
        sizes |= dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)
        sizes |= {"decoder_start_token_id": 0, "begin_suppress_tokens": None, "init_std": 0.1}
        model = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(**sizes))
        return model.eval()
    name, _, stable = family.partition("-")
    config = transformers.AutoConfig.for_model(
        name,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=3,
        num_attention_heads=2,
        conv_dim=(16,) * 7,
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=2,
        initializer_range=0.1,
        do_stable_layer_norm=bool(stable),
        conv_bias=bool(stable),
        feat_extract_norm="layer" if stable else "group",
    )
    model = transformers.AutoModelForCTC.from_config(config)
    for module in model.modules():
        if isinstance(module, torch.nn.GroupNorm | torch.nn.LayerNorm):
            module.weight.data.uniform_(0.5, 1.5)
            module.bias.data.uniform_(-0.2, 0.2)
    return model.eval()


def tiny_encoder(folder, family="wav2vec2"):
    tiny_model(family).save_pretrained(folder)
    return str(folder)


def voice(emotion, seed, *, seconds=0.6, rate=16_000):
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    pitch = PITCHES[emotion] * rng.uniform(0.96, 1.04)
    tone = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 12))
    swell = 0.55 - 0.45 * np.cos(2 * np.pi * time / 0.3)
    return (0.15 * tone * swell + 0.002 * rng.standard_normal(len(time))).astype(np.float32)


def tiny_corpus(folder, *, speakers=4, takes=3, language="en", emotions=PITCHES, seed=0):
    """Returns the corpus. Its files are in ``folder / "wav"``."""
    import corpuskit

    (folder / "wav").mkdir(parents=True)
    rows = ["file,speaker,emotion,language,text"]
    for speaker in range(speakers):
        for emotion in emotions:
            for take in range(takes):
                name = f"{language}{speaker}_{emotion}_{take}"
                sound = voice(emotion, [seed, len(rows)], seconds=0.6 + 0.1 * (take % 3))
                soundfile.write(folder / "wav" / f"{name}.wav", sound, 16_000)
                rows.append(f"{name},s{speaker},{emotion},{language},t{take}")
    (folder / "wav/metadata.csv").write_text("\n".join(rows))
    return corpuskit.ingest_folder(folder / "wav", layout="plain", out=folder / language).corpus
