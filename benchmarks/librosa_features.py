"""EF-KEN's 200 features as a loop of librosa calls. Usage: librosa_features.py OUT.csv FILE..."""

import sys

import librosa
import numpy as np
import soundfile

FRAMES = {"n_fft": 512, "win_length": 400, "hop_length": 160}


def ef_ken(y: np.ndarray, *, shared: bool = False) -> np.ndarray:
    """With ``shared``, the calls take one STFT, as an expert would write them."""
    feature, rate = librosa.feature, 16_000
    magnitude = power = {"y": y, **FRAMES}
    if shared:
        magnitude = {"S": np.abs(librosa.stft(y, **FRAMES))}
        power = {"S": magnitude["S"] ** 2}
    mel = librosa.power_to_db(feature.melspectrogram(sr=rate, **power))
    mfcc = feature.mfcc(sr=rate, n_mfcc=12, **({"S": mel} if shared else power))
    varying = np.vstack(
        [
            feature.zero_crossing_rate(y, frame_length=400, hop_length=160),
            feature.rms(y=y, frame_length=400, hop_length=160),
            feature.spectral_centroid(sr=rate, **magnitude),
            feature.spectral_bandwidth(sr=rate, **magnitude),
            feature.spectral_rolloff(sr=rate, **magnitude),
            feature.spectral_flatness(**magnitude),
            feature.chroma_stft(sr=rate, tuning=0, **power),
            librosa.onset.onset_strength(S=mel, center=False),
            feature.spectral_contrast(sr=rate, **magnitude)[:6],
            mfcc,
        ]
    )
    bands = librosa.power_to_db(feature.melspectrogram(sr=rate, n_mels=24, **power))
    return np.concatenate(
        [
            varying.mean(1),
            varying.std(1),
            feature.delta(np.vstack([varying[:6], mfcc]), mode="nearest").std(1),
            feature.delta(mfcc, width=3, order=2, mode="nearest").std(1),
            bands.mean(1),
            bands.std(1),
            np.percentile(bands, 90, axis=1, method="lower"),
            feature.delta(bands, width=3, mode="nearest").std(1),
        ]
    )


if __name__ == "__main__":
    rows = [ef_ken(soundfile.read(path, dtype="float32")[0]) for path in sys.argv[2:]]
    np.savetxt(sys.argv[1], rows, delimiter=",")
