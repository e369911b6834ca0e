import math

import numpy as np
import pytest
import scipy.signal
import soxr

import corpuskit
from corpuskit.demo.speech import synthesize

SAMPLE = 1 / 48_000


def speech(seed=0, syllables=8):
    return synthesize(seed, syllables=syllables).microphone()


def delayed(sound, seconds, rate=44_100):
    """By an exact fraction of a sample, through a phase ramp."""
    size = 2 ** math.ceil(math.log2(2 * len(sound) + abs(seconds) * 48_000))
    ramp = np.exp(-2j * np.pi * np.fft.rfftfreq(size, SAMPLE) * seconds)
    late = np.fft.irfft(np.fft.rfft(sound, size) * ramp)[: len(sound) + int(seconds * 48_000)]
    return soxr.resample(late, 48_000, rate)


@pytest.mark.parametrize("offset", [0, 0.00031, -0.5673, 1.23456, 40.00007])
@pytest.mark.parametrize("rate", [16_000, 22_050, 44_100, 47_952, 96_000])
def test_offset_to_a_fraction_of_a_sample(offset, rate):
    mic = speech()
    found = corpuskit.align(mic, 48_000, delayed(mic, offset, rate), rate)
    assert found.ok
    assert found.offset == pytest.approx(offset, abs=SAMPLE / 4)
    assert (found.drift, found.inverted) == (0, False)


@pytest.mark.parametrize("seed", range(6))
def test_inversion_hum_noise_and_echo(seed):
    mic, rng = speech(seed), np.random.default_rng(seed)
    other = -delayed(mic + 0.7 * np.roll(mic, 200 + 400 * seed), 0.2101)
    other += other.std() * rng.standard_normal(len(other))
    other += 0.5 * np.sin(2 * np.pi * 50 * np.arange(len(other)) / 44_100)
    mic = mic + 0.5 * np.sin(2 * np.pi * 50 * np.arange(len(mic)) * SAMPLE)
    found = corpuskit.align(mic, 48_000, other, 44_100)
    assert (found.ok, found.inverted) == (True, True)
    assert found.offset == pytest.approx(0.2101, abs=SAMPLE)


def test_polarity_is_open_when_the_phase_is_turned_by_a_quarter():
    mic = speech()
    found = corpuskit.align(mic, 48_000, scipy.signal.hilbert(mic).imag, 48_000)
    assert (found.ok, found.inverted) == (True, None)


def test_a_small_overlap_and_a_short_excerpt():
    mic = speech(syllables=16)
    late = corpuskit.align(mic[:120_000], 48_000, mic[90_000:], 48_000)
    assert late.offset == pytest.approx(-90_000 * SAMPLE, abs=SAMPLE)
    short = corpuskit.align(mic, 48_000, mic[60_000:75_000], 48_000)
    assert short.offset == pytest.approx(-60_000 * SAMPLE, abs=SAMPLE)


@pytest.mark.parametrize("ppm", [0, 50, -200])
@pytest.mark.parametrize("trim", [0, 400_000])
def test_drift(ppm, trim):
    mic = np.concatenate([speech(seed, 20) for seed in range(6)])
    other = np.concatenate([np.zeros(22_050), soxr.resample(mic, 48_000, 44_100 * (1 + ppm / 1e6))])
    found = corpuskit.align(mic, 48_000, other[: len(other) - trim], 44_100)
    assert found.offset == pytest.approx(0.5, abs=SAMPLE)
    assert found.drift == pytest.approx(ppm / 1e6, abs=5e-7)


def test_dropped_samples_are_refused():
    mic = np.concatenate([speech(seed, 20) for seed in range(6)])
    assert not corpuskit.align(mic, 48_000, np.delete(mic, range(700_000, 704_000)), 48_000).ok


UNRELATED = {
    "other speech": lambda: speech(1),
    "noise": lambda: np.random.default_rng(0).standard_normal(100_000),
    "hum": lambda: np.sin(2 * np.pi * 50 * np.arange(100_000) * SAMPLE),
    "silence": lambda: np.zeros(100_000),
    "a constant": lambda: np.ones(100_000),
    "NaN": lambda: np.full(100_000, np.nan),
    "ten samples": lambda: speech()[30_000:30_010],
    "nothing": lambda: np.zeros(0),
    "the sound twice": lambda: np.concatenate([speech(), speech()]),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_refusal(kind):
    for pair in ((speech(), UNRELATED[kind]()), (UNRELATED[kind](), speech())):
        found = corpuskit.align(pair[0], 48_000, pair[1], 48_000)
        assert not found.ok
        assert math.isnan(found.offset)
        assert 0 <= found.confidence < 0.5


def test_units_do_not_matter():
    mic = speech()
    found = corpuskit.align(mic * 1e-12, 48_000, (mic[480:] * 30_000).astype(np.int16), 48_000)
    assert found.offset == pytest.approx(-0.01, abs=SAMPLE)


def test_two_channels_and_bad_rates_are_explained():
    with pytest.raises(corpuskit.CorpuskitError, match=r"other\[:, 0\]"):
        corpuskit.align(speech(), 48_000, np.zeros((1000, 2)), 44_100)
    with pytest.raises(corpuskit.CorpuskitError, match="rate of mic"):
        corpuskit.align(speech(), 48, speech(), 44_100)


@pytest.mark.parametrize("place", [0.3, 0.5, 0.7])
def test_dropped_samples_in_a_short_file_are_refused(place):
    mic = speech()
    first = round(place * len(mic))
    assert not corpuskit.align(mic, 48_000, np.delete(mic, range(first, first + 2400)), 48_000).ok


@pytest.mark.parametrize("phase", [0.1, 0.2, 0.3])
def test_mains_buzz_in_both_does_not_pull_the_peak(phase):
    mic = speech()
    angle = 2 * np.pi * 50 * np.arange(len(mic)) * SAMPLE
    here, there = (mic + mic.std() * np.sign(np.sin(angle + turn)) for turn in (0, phase))
    assert corpuskit.align(here, 48_000, there, 48_000).offset == pytest.approx(0, abs=SAMPLE)
