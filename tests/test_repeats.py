"""Repeats, practice, replays and categories, from a table to the report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpuskit_annotation import analyse, read_ratings, write_report
from rated import PAD, analysed, panel

from corpuskit import CorpuskitError


def with_repeats(first, again):
    parts = [first.assign(presentation="first"), again.assign(presentation="repeat")]
    return pd.concat(parts, ignore_index=True)


def test_repeats_and_practice_change_no_label_and_no_reliability():
    first = panel(30, 4)
    extra = first[:40].assign(**dict.fromkeys(PAD, 1))
    table = pd.concat([extra.assign(presentation="Practice"), with_repeats(first, extra)])
    plain, full = analysed(first), analysed(table.reset_index(drop=True))
    for name in ("labels", "reliability", "fences", "outlier_rates", "annotator_dimensions"):
        pd.testing.assert_frame_equal(getattr(plain, name), getattr(full, name))
    assert full.ratings.notes == ["Passed over as practice: 40 answers."]
    assert plain.consistency.empty
    assert "consistency" not in plain.annotators


def test_the_figures_of_a_worked_example():
    """x's 1, 3, 5, 7 vary by 20/3, and the repeats differ by 0 and 2: 1 - 2 / (40/3) = 0.85.

    Of x's six pairs of categories five differ, and of the repeats half: 1 - (1/2) / (5/6) = 0.4.
    """
    first = pd.DataFrame(
        {
            "item": list("abcdab"),
            "rater": list("xxxxyy"),
            "emotion": ["anger", "anger", "sad", "sad", "anger", "anger"],
            "P": [1, 3, 5, 7, 4, 4],
            "category": ["angry", "angry", "sad", "other", "angry", "sad"],
            "rt": [1, 2, 3, 4, 5, 8],
            "replays": [0, 3, 1, 0, 0, 1],
        }
    )
    again = first[:2].assign(P=[1, 5], category=["angry", "calm"], replays=9)
    analysis = analysed(with_repeats(first, again))
    rows = analysis.consistency.set_index("dimension")
    assert rows.loc["pleasure"].tolist() == ["x", 2, 0.5, 1, pytest.approx(0.85)]
    assert rows.at["category", "consistency"] == pytest.approx(0.4)
    assert analysis.annotators["replays"].tolist() == [1, 0.5]
    assert analysis.effort[["item", "replays", "median_time"]].to_numpy().tolist() == [
        ["b", 2, 5],
        ["c", 1, 3],
        ["d", 0, 4],
        ["a", 0, 3],
    ]
    page = write_report(analysis, "out").read_text(encoding="utf-8")
    assert "chose the intended emotion 67% of the time" in page
    assert "The median rater has 0.62" in page
    assert pd.read_csv("out/confusion.csv").to_numpy().tolist() == [
        ["anger", "angry", 3, 0.75, True],
        ["anger", "sad", 1, 0.25, False],
        ["sad", "other", 1, 0.5, False],
        ["sad", "sad", 1, 0.5, True],
    ]
    assert {"consistency.csv", "effort.csv"} < {path.name for path in Path("out").iterdir()}
    assert analysed(with_repeats(first, again), drop=["x"]).consistency.empty


def test_a_rater_who_cannot_repeat_themselves_is_flagged():
    first, rng = panel(60, 6), np.random.default_rng(0)
    again = first[: 6 * 20].copy()
    again[PAD] = (again[PAD] + rng.integers(-1, 2, (len(again), 3))).clip(1, 7)
    assert analysed(with_repeats(first, again)).flags.empty
    again.loc[again["rater"] == "r3", PAD] = rng.integers(1, 8, (20, 3))
    flags = analysed(with_repeats(first, again)).flags
    assert flags[["rater", "check"]].to_numpy().tolist() == [["r3", "inconsistent"]]


def test_a_corpus_says_which_category_is_right_for_its_emotion(corpus):
    table = pd.DataFrame({"item": "CDEMIS01", "rater": ["x", "y"], "category": ["sad", "angry"]})
    confusion = analyse(read_ratings(table, corpus=corpus)).confusion
    assert confusion.query("as_intended")[["emotion", "perceived"]].values.tolist() == [
        ["grief", "sad"]
    ]


def test_a_labs_own_presentation_column_is_still_passed_over():
    ratings = read_ratings(panel(3, 2).assign(presentation=["first", "second"] * 3))
    assert (len(ratings.table), ratings.notes) == (6, ["Columns that were not used: presentation."])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"presentation": ["first", "repaet"]}, "row 2: presentation cannot be 'repaet'"),
        ({"presentation": "practice"}, "only practice"),
        ({"presentation": "outdated_first"}, "earlier takes"),
        ({"recording_hash": ["a" * 32, "b" * 32]}, "two different recordings"),
        ({"replays": [0, -1]}, "row 2: replays cannot be '-1'"),
    ],
)
def test_faults_in_an_export_are_named(change, cause):
    with pytest.raises(CorpuskitError, match=cause):
        read_ratings(panel(1, 2).assign(recording_hash="a" * 32).assign(**change))


def test_an_exports_categories_stay_choices_when_all_agree():
    table = panel(4, 2).rename(columns={"emotion": "category"}).assign(recording_hash="a" * 32)
    assert "category" in read_ratings(table).dimensions
