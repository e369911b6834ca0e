"""A synthetic lab recording: three sittings on an AG501, with faults planted in some sweeps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from corpuskit.demo.speech import (
    DEVICE_RATE,
    EMA_RATE,
    MIC_RATE,
    PLAIN,
    SENSORS,
    Manner,
    Signal,
    synthesize,
)
from corpuskit.demo.writers import write_pos, write_video, write_wav

__all__ = ["FAULTS", "LAYOUT", "Sweep", "Truth", "make_sweep", "write_recording"]

LAYOUT = """\
# SYNTHETIC recordings, written by `corpuskit demo`. Nobody spoke them.
name = "demo"
synthetic = true
id = "{folder}_{sweep}"
required = ["audio", "egg", "ema"]

[files]
audio = "wav/{sweep}"
ema = "pos/{sweep}"
egg = "egg/*"
video = "video/{sweep}"

[labels]
speaker = "{folder}"
material = "syllables"

[sheet]
file = "metadata.csv"

[egg]
pair = "sound"

[ema.sensors]
""" + "".join(f"{name} = {channel}\n" for channel, name in enumerate(SENSORS, 1))

_SPEAKERS = {"S1": ("male", 110), "S2": ("female", 200), "S3": ("female", 180)}
# Each has a factor of pitch, and a manner, so that measures and models have something to find.
_EMOTIONS = {
    "neutral": (1.0, PLAIN),
    "happy": (1.25, Manner(effort=0.75, contact=0.5, movement=1.3)),
    "anger": (1.15, Manner(effort=1.3, contact=0.75, movement=1.15)),
    "sadness": (0.9, Manner(effort=0.4, contact=0.4, movement=0.55)),
}
_TEXTS = 3
_TIP, _MIDDLE, _LIP = (
    list(SENSORS).index(name) for name in ("tongue_tip", "tongue_middle", "lower_lip")
)


@dataclass
class Sweep:
    """The signals of one sweep, open to damage before they are written."""

    mic: Signal
    device: Signal
    ema: Signal


@dataclass(frozen=True)
class Truth:
    """What was put into an utterance."""

    offset: float
    fault: str | None
    """The name of the check that should find it."""


def make_sweep(
    seed: int, offset: float, *, pitch_hz: float = 120, syllables: int = 6, manner: Manner = PLAIN
) -> Sweep:
    speech = synthesize(seed, pitch_hz=pitch_hz, syllables=syllables, manner=manner)
    return Sweep(speech.microphone(), speech.device(offset), speech.ema)


def _room_sound(sweep: Sweep) -> None:
    sweep.device[:, 1] = 0.8 * np.roll(sweep.device[:, 0], 23)


def _lost_contact(sweep: Sweep) -> None:
    later = sweep.device[round(0.4 * len(sweep.device)) :, 1]
    later[:] = np.random.default_rng(0).normal(0, 0.02, len(later))


def _overdriven_egg(sweep: Sweep) -> None:
    sweep.device[:, 1] *= 5


def _swap(sweep: Sweep) -> None:
    sweep.device = sweep.device[:, ::-1]


def _other_take(sweep: Sweep) -> None:
    sweep.device = make_sweep(0, 0.1).device


def _overdriven_microphone(sweep: Sweep) -> None:
    sweep.mic *= 14


def _dropout(sweep: Sweep) -> None:
    sweep.ema[150:260, _MIDDLE] = 0


def _loose_coil(sweep: Sweep) -> None:
    sweep.ema[200:240, _TIP, :3] += (6, 2, -9)


def _sliding_coil(sweep: Sweep) -> None:
    sweep.ema[:, _TIP, 0] += np.linspace(0, 45, len(sweep.ema))


def _poor_fit(sweep: Sweep) -> None:
    sweep.ema[:, _LIP, 5] += np.linspace(15, 45, len(sweep.ema))


def _early_stop(sweep: Sweep) -> None:
    sweep.ema = sweep.ema[: -round(0.2 * EMA_RATE)]


FAULTS: dict[str, Callable[[Sweep], None]] = {
    "egg_absent": _room_sound,
    "egg_unstable": _lost_contact,
    "egg_clipped": _overdriven_egg,
    "swapped_channels": _swap,
    "alignment": _other_take,
    "clipped_audio": _overdriven_microphone,
    "dead_sensor": _dropout,
    "jumping_sensor": _loose_coil,
    "erms": _sliding_coil,
    "residual": _poor_fit,
    "length": _early_stop,
}


def write_recording(folder: Path) -> dict[str, Truth]:
    """Write the recordings, their layout and their metadata sheet. Returns the truth, by id."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "corpuskit.toml").write_text(LAYOUT, encoding="utf-8")
    rng = np.random.default_rng(0)
    planted = iter([*FAULTS, "unreadable"])
    truth, sheet = {}, ["id,sex,emotion,text"]
    prompts = [(emotion, text) for emotion in _EMOTIONS for text in range(1, _TEXTS + 1)]
    for speaker, (sex, pitch_hz) in _SPEAKERS.items():
        for number, (emotion, text) in enumerate(prompts, 1):
            id, offset = f"{speaker}_{number:04}", round(rng.uniform(-0.1, 0.4), 3)
            fault = next(planted) if number % _TEXTS == 0 else None
            factor, manner = _EMOTIONS[emotion]
            sweep = make_sweep(
                len(sheet), offset, pitch_hz=pitch_hz * factor, syllables=5 + text, manner=manner
            )
            if speaker == "S2":
                sweep.device[:, 0] *= -1  # One sitting's device is wired the other way round.
            if fault in FAULTS:
                FAULTS[fault](sweep)
            _write_sweep(folder / speaker, number, sweep, cut_short=fault == "unreadable")
            truth[id] = Truth(offset, fault)
            sheet.append(f"{id},{sex},{emotion},{text:02}")
    (folder / "metadata.csv").write_text("\n".join(sheet) + "\n", encoding="utf-8")
    return truth


def _write_sweep(sitting: Path, number: int, sweep: Sweep, *, cut_short: bool) -> None:
    write_wav(sitting / f"wav/{number:04}.wav", sweep.mic, MIC_RATE)
    write_wav(sitting / f"egg/REC{number:03}.wav", sweep.device, DEVICE_RATE)
    write_pos(pos := sitting / f"pos/{number:04}.pos", sweep.ema)
    if cut_short:
        pos.write_bytes(pos.read_bytes()[:100_000])
    if find_spec("av"):
        write_video(sitting / f"video/{number:04}.mp4", sweep.ema)
