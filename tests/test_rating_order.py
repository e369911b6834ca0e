from collections import Counter
from itertools import combinations
from random import Random

import pytest
from corpuskit_annotation.collecting.order import continued, divided, for_practice


@pytest.mark.parametrize(
    ("clips", "raters", "k"), [(100, 7, 3), (2415, 28, 5), (5, 9, 1), (9, 2, 2)]
)
def test_each_clip_gets_k_raters_and_each_rater_a_like_share(clips, raters, k):
    names = [f"r{n}" for n in range(raters)]
    lists = divided(range(clips), dict.fromkeys(names, ()), names, k, Random(0))
    counts = Counter(clip for own in lists.values() for clip in set(own))
    assert counts == dict.fromkeys(range(clips), k)
    assert {len(own) for own in lists.values()} <= {clips * k // raters, -(-clips * k // raters)}
    if clips >= 100:
        assert all(set(a) & set(b) for a, b in combinations(lists.values(), 2))


def test_what_a_retired_rater_heard_still_counts():
    heard = {"gone": {0, 1}, "a": {0}, "b": set()}
    further = divided(range(3), heard, ["a", "b"], 2, Random(0))
    assert Counter(further["a"] + further["b"]) == {1: 1, 2: 2}


@pytest.mark.parametrize("count", [1, 2, 3, 10, 35, 300])
@pytest.mark.parametrize(("share", "tenths"), [(0, 0), (0.1, 1), (0.3, 3), (1, 10)])
def test_a_list_has_practice_each_clip_once_and_its_repeats(count, share, tenths):
    clips = range(count)
    for seed in range(5):
        trials = continued([], clips[:2], clips, clips, share, Random(seed))
        place = {trial: at for at, trial in enumerate(trials)}
        assert len(place) == len(trials)
        assert set(trials[: min(2, count)]) == {(c, "practice") for c in clips[:2]}
        assert sorted(clip for clip, kind in trials if kind == "first") == list(clips)
        gaps = [at - place[clip, "first"] for (clip, kind), at in place.items() if kind == "repeat"]
        assert len(gaps) == -(-count * tenths // 10)
        assert min(gaps, default=99) > (min(20, count // 3) if share < 1 and count >= 10 else 0)


def test_repeats_are_spread_over_the_list():
    trials = continued([], [], range(1000), range(1000), 0.2, Random(0))
    thirds = Counter(at // 400 for at, (_, kind) in enumerate(trials) if kind == "repeat")
    assert all(50 < thirds[third] < 85 for third in range(3))


def test_a_list_goes_on_from_its_past():
    past = continued([], [0, 1], range(40), range(40), 0.25, Random(0))[:30]
    clips = set(range(60)) - {clip for clip, kind in past if kind == "first"}
    whole = past + continued(past, [5, 6], sorted(clips), range(60), 0.25, Random(1))
    assert len(set(whole)) == len(whole)
    assert Counter(kind for _, kind in whole) == {"practice": 2, "first": 60, "repeat": 15}


def test_practice_spans_the_emotions():
    emotions = dict(enumerate(["neutral"] * 50 + ["anger", "grief"]))
    assert {emotions[clip] for clip in for_practice(emotions, Random(0))[:3]} == {
        *emotions.values()
    }
