"""One pass, divided among ranks and workers."""

from itertools import product

import numpy as np
import pytest

from corpuskit.dataset.shares import batch_sizes
from corpuskit.errors import UsageError


def test_ranks_get_equally_many_batches_whenever_that_can_be():
    for count, size, ranks in product(range(1, 60), range(1, 7), range(1, 7)):
        steps = [n for n in range(1, 60) if n * ranks <= count <= n * ranks * size]
        if not steps:
            with pytest.raises(UsageError, match="equally many"):
                batch_sizes(count, size, ranks, drop_last=False)
            continue
        sizes = batch_sizes(count, size, ranks, drop_last=False)
        assert (len(sizes), sizes.sum()) == (steps[0] * ranks, count)
        assert 1 <= sizes.min() <= sizes.max() <= size
        assert (sizes[: -2 * ranks] == size).all()


@pytest.mark.parametrize(
    "window", [{}, {"duration": 1, "window": "random"}, {"duration": 1, "window": "sliding"}]
)
@pytest.mark.parametrize(("ranks", "workers"), [(1, 3), (2, 1), (4, 2)])
def test_shares_neither_overlap_nor_lose_anything(demo, window, ranks, workers):
    def batches(**share):
        return list(demo.batches("audio", size=4, shuffle=True, seed=3, **window, **share))

    def items(batches):
        rows = (zip(one["id"], one["start"], one["audio"], strict=True) for one in batches)
        return sorted(
            (*key, np.trim_zeros(row, "b").tobytes()) for some in rows for *key, row in some
        )

    shares = [
        [
            batch
            for worker in range(workers)
            for batch in batches(rank=rank, world_size=ranks, worker=worker, num_workers=workers)
        ]
        for rank in range(ranks)
    ]
    assert len(set(map(len, shares))) == 1
    assert items([batch for share in shares for batch in share]) == items(batches())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shuffle": True, "world_size": 2}, "the same seed"),
        ({"shuffle": True, "num_workers": 2}, "the same seed"),
        ({"rank": 1}, "rank is a whole number .* not 1, with world_size=1"),
        ({"rank": "0", "world_size": 2}, "not '0'"),
        ({"num_workers": 0}, "num_workers=0"),
        ({"world_size": 2, "size": 1}, "35 items in batches of 1"),
    ],
)
def test_shares_that_could_overlap_or_hang_are_refused(demo, options, cause):
    with pytest.raises(UsageError, match=cause):
        demo.batches("audio", **options)
