"""EF-KEN's 200 features as a loop of librosa calls, the way a script would get them."""

import librosa
import numpy as np

FRAMES = {"sr": 16_000, "n_fft": 512, "win_length": 400, "hop_length": 160}


def ef_ken(y: np.ndarray) -> np.ndarray:
    feature, short = librosa.feature, {k: v for k, v in FRAMES.items() if k != "sr"}
    mfcc = feature.mfcc(y=y, n_mfcc=12, **FRAMES)
    varying = np.vstack(
        [
            feature.zero_crossing_rate(y, frame_length=400, hop_length=160),
            feature.rms(y=y, frame_length=400, hop_length=160),
            feature.spectral_centroid(y=y, **FRAMES),
            feature.spectral_bandwidth(y=y, **FRAMES),
            feature.spectral_rolloff(y=y, **FRAMES),
            feature.spectral_flatness(y=y, **short),
            feature.chroma_stft(y=y, tuning=0, **FRAMES),
            mfcc,
        ]
    )
    delta = feature.delta(mfcc, mode="nearest")
    mel = librosa.power_to_db(feature.melspectrogram(y=y, **FRAMES))
    return np.concatenate([varying.mean(1), varying.std(1), delta.std(1), mel.mean(1)])
