"""Write synthetic signals as the devices write real ones."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import soundfile

from corpuskit.demo.speech import EMA_RATE, Signal

__all__ = ["write_pos", "write_video", "write_wav"]

_CHANNELS = 16
_HEADER_BYTES = 402
_VIDEO_RATE, _WIDTH, _HEIGHT = 25, 160, 120


def write_wav(path: Path, samples: Signal, rate: int) -> None:
    """16-bit, and clipped at full scale as a converter would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, np.clip(samples, -1, 32767 / 32768), rate, "PCM_16", format="WAV")


def write_pos(path: Path, values: Signal) -> None:
    """An AG501 sweep (V003) with the sensors on the first of 16 channels."""
    frames = np.zeros((len(values), _CHANNELS, 7), "<f4")
    frames[:, : values.shape[1], :6] = values
    header = (
        f"AG50xDATA_V003\n{_HEADER_BYTES:08}\nNumberOfChannels={_CHANNELS}\n"
        f"SamplingFrequencyHz={EMA_RATE}\nnormpos.version=synthetic\n"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header.encode().ljust(_HEADER_BYTES, b"\0") + frames.tobytes())


def write_video(path: Path, values: Signal) -> None:
    """A drawn mouth that follows the lip sensors. Needs PyAV."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    rows, columns = np.ogrid[-_HEIGHT // 2 : _HEIGHT // 2, -_WIDTH // 2 : _WIDTH // 2]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=_VIDEO_RATE)
        stream.codec_context.width, stream.codec_context.height = _WIDTH, _HEIGHT
        for frame in values[:: EMA_RATE // _VIDEO_RATE]:
            aperture = 2 * (frame[0, 2] - frame[1, 2]) - 34
            mouth = (rows / aperture) ** 2 + (columns / 50) ** 2 < 1
            picture = np.where(mouth, 40, 200).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        container.mux(stream.encode())
