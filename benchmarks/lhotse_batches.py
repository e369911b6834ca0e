"""The same three-stream batches through lhotse."""

import time
from pathlib import Path

import lhotse
import numpy as np
import scipy.io
import soundfile
import soxr
import torch

RATE, SECONDS, EMA_FRAMES = 16_000, 3.4, 850

# Its default tries each backend in turn for every read, and is slower.
lhotse.set_current_audio_backend("LibsndfileBackend")


def convert(source: Path, folder: Path, ids: list[str]) -> None:
    """Do ahead of time all that can be: 16 kHz mono WAVs, and positions as .npy."""
    folder.mkdir(parents=True, exist_ok=True)
    for id in ids:
        if (folder / f"{id}.npy").exists():
            continue
        for part, channel in (("wavfiles", 0), ("glottalwave", 1)):
            samples, rate = soundfile.read(source / part / f"{id}.wav", always_2d=True)
            lower = soxr.resample(samples[:, channel], rate, RATE).clip(-1, 1)
            soundfile.write(folder / f"{id}-{part}.wav", lower, RATE)
        ema = scipy.io.loadmat(source / "matfiles" / f"{id}.mat")[id].reshape(-1, 7, 6)
        np.save(folder / f"{id}.npy", ema[..., :3].astype(np.float32))


class Windows(torch.utils.data.Dataset):
    """Reads each window with ``Recording.load_audio``, which is lhotse's shortest path."""

    def __init__(self, source: Path, converted: Path, ids: list[str], *, resample: bool) -> None:
        def recording(id: str, part: str) -> lhotse.Recording:
            if resample:
                return lhotse.Recording.from_file(source / part / f"{id}.wav").resample(RATE)
            return lhotse.Recording.from_file(converted / f"{id}-{part}.wav")

        self.items = [
            (recording(id, "wavfiles"), recording(id, "glottalwave"), converted / f"{id}.npy")
            for id in ids
        ]

    def __getitem__(self, indices: list[int]) -> tuple[np.ndarray, np.ndarray]:
        sound = np.zeros((2, len(indices), round(RATE * SECONDS)), np.float32)
        ema = np.zeros((len(indices), EMA_FRAMES, 7, 3), np.float32)
        for row, index in enumerate(indices):
            *recordings, positions = self.items[index]
            for stream, recording in enumerate(recordings):
                span = SECONDS if recording.duration > SECONDS + 0.01 else None
                samples = recording.load_audio(recording.channel_ids[-1], duration=span)[0]
                sound[stream, row, : len(samples)] = samples[: sound.shape[2]]
            frames = np.load(positions)[:EMA_FRAMES]
            ema[row, : len(frames)] = frames
        return sound, ema


def windows_per_second(windows: Windows, workers: int) -> float:
    """Of one shuffled epoch, after one that is not timed."""
    order = np.random.default_rng(0).permutation(len(windows.items)).tolist()
    plan = [order[start : start + 64] for start in range(0, len(order), 64)]
    loader = torch.utils.data.DataLoader(
        windows, None, sampler=plan, num_workers=workers, persistent_workers=workers > 0
    )
    for _ in range(2):
        start = time.perf_counter()
        count = sum(len(ema) for _, ema in loader)
    return count / (time.perf_counter() - start)
