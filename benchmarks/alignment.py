"""How often alignment is right, beside a plain correlation peak, and how often it refuses.

Usage: python benchmarks/alignment.py DATA
DATA holds emodb/, ravdess/ and stem-e2va/.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import soxr
from pairs import DEVICE_RATE, MIC_RATE, pair, soil, speech
from timing import figure, ratio

import corpuskit

# The method's constants were set on these speakers and on the STEM-E2VA sample.
DEVELOPMENT = ("emodb/wav/03", "emodb/wav/08", *(f"Actor_0{n}" for n in range(1, 5)))


def known_offsets(name: str, paths: list[Path]) -> None:
    rng = np.random.default_rng(2027)
    rows = []
    for path in paths:
        made = pair(path, rng)
        start = time.perf_counter()
        found = corpuskit.align(made.mic, MIC_RATE, made.device, DEVICE_RATE)
        middle = time.perf_counter()
        other = soxr.resample(made.device, DEVICE_RATE, MIC_RATE)
        plain = scipy.signal.correlate(other, made.mic, method="fft").argmax() - len(made.mic) + 1
        seconds = (middle - start, time.perf_counter() - middle)
        errors = (found.offset - made.offset) * MIC_RATE, plain - made.offset * MIC_RATE
        rows.append((*np.abs(errors), found.inverted == (not made.inverted), *seconds))
    ours, plain, wrong_sign, our_time, plain_time = np.array(rows).T
    what = f"{name} ({len(rows):,} pairs)"
    ratio(f"align, {what}", "a plain peak", plain_time.mean(), our_time.mean())
    figure(
        "  Within a sample; over 1 ms off",
        f"{np.mean(ours <= 1):.2%}; {np.sum(ours > 48)} (a plain peak: {np.mean(plain <= 1):.1%}; "
        f"{np.mean(plain > 48):.1%})",
    )
    figure(
        "  Median error; refused; wrong polarity",
        f"{np.nanmedian(ours):.2f} samples; {np.isnan(ours).sum()}; {wrong_sign.sum():.0f}",
    )


def verdicts(name: str, pairs: list[tuple[Path, Path]], *, hum: bool = False) -> None:
    rng = np.random.default_rng(2027)
    found = []
    for paths in pairs:
        mic, (other, rate) = speech(paths[0]), soundfile.read(paths[1], always_2d=True)
        other = other[:, 0]
        if hum:
            mic, other = (soil(speech(path), rng, 40, 50) for path in paths)
        found.append(corpuskit.align(mic, MIC_RATE, other, MIC_RATE if hum else rate))
    low, high = min(one.confidence for one in found), max(one.confidence for one in found)
    accepted = sum(one.ok for one in found)
    figure(name, f"{accepted} of {len(found):,} ok, confidence {low:.2f} to {high:.2f}")


def main(data: Path) -> None:
    def held_out(pattern: str) -> list[Path]:
        paths = sorted(data.glob(pattern))
        return [path for path in paths if not any(one in path.as_posix() for one in DEVELOPMENT)]

    emodb, ravdess = held_out("emodb/wav/*.flac"), held_out("ravdess/*/*.flac")
    mics = sorted(data.glob("stem-e2va/wavfiles/*.wav"))
    known_offsets("held-out speakers", emodb + ravdess)
    known_offsets("the sample", 5 * mics)

    def device(mic: Path) -> Path:
        return mic.parents[1] / "glottalwave" / mic.name

    verdicts("STEM-E2VA, true pairs", [(mic, device(mic)) for mic in mics])
    others = [(one, device(other)) for one, other in itertools.permutations(mics, 2)]
    verdicts("STEM-E2VA, every other pair", others)
    # Two of RAVDESS's clips are one recording.
    twice = [
        (first, second)
        for first, second in zip(ravdess[::2], ravdess[1::2], strict=True)
        if not np.array_equal(speech(first), speech(second))
    ]
    verdicts("RAVDESS, a sentence and its repetition", twice)
    verdicts("The same, with 50 Hz hum in both", twice, hum=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
