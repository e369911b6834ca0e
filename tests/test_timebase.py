import math

import numpy as np
import pytest

from corpuskit.timebase import Clock, sample_at


@pytest.mark.parametrize(
    ("seconds", "rate", "index"),
    [(1.1, 48_000, 52_800), (3.4, 16_000, 54_400), (3.4, 250, 850), (0.001, 250, 1), (0, 250, 0)],
)
def test_decimal_times_land_on_their_sample(seconds, rate, index):
    assert sample_at(seconds, rate) == index


def test_a_cut_holds_exactly_the_samples_inside_it():
    rng = np.random.default_rng(0)
    for _ in range(200):
        offset, drift = rng.uniform(-1, 1), rng.uniform(-1e-4, 1e-4)
        start, stop = sorted(rng.uniform(-2, 4, 2))
        times = (np.arange(100, 700) / 250 - offset) / (1 + drift)
        inside = 100 + np.flatnonzero((times >= start) & (times < stop))
        assert list(Clock(250, offset, drift).cut(start, stop, range(100, 700))) == inside.tolist()


def test_an_endless_cut_is_the_whole():
    assert Clock(44_100, -0.5673).cut(-math.inf, math.inf, range(7, 9999)) == range(7, 9999)
