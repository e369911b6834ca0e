import multiprocessing

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")

STREAMS = ["audio", "egg", "ema"]
METHODS = [name for name in ("fork", "spawn") if name in multiprocessing.get_all_start_methods()]


@pytest.mark.parametrize("method", METHODS)
def test_a_plain_dataloader_with_workers(demo, method):
    dataset = demo.torch_dataset(STREAMS, duration=2, labels=["emotion"])
    loader = torch.utils.data.DataLoader(dataset, 8, num_workers=2, multiprocessing_context=method)
    right = demo.batches(STREAMS, duration=2, size=8, labels=["emotion"])
    for batch, same in zip(loader, right, strict=True):
        assert batch.keys() == same.keys()
        for key, value in same.items():
            np.testing.assert_array_equal(batch[key], value)


def test_the_loader_pads_whole_utterances_and_reshuffles(demo):
    loader = demo.torch_dataset("audio").loader(4, shuffle=True, num_workers=1)
    first, second = ([id for batch in loader for id in batch["id"]] for _ in range(2))
    assert first != second
    assert (sorted(first), len(loader)) == (demo.usable("audio").utterances.index.tolist(), 9)
    full = demo.torch_dataset("audio").loader(4, shuffle=True, drop_last=True)
    assert [len(batch["id"]) for batch in full] == [4] * 8
    batch = next(iter(loader))
    assert batch["audio"].shape[1] == batch["audio_span"].max()


@pytest.mark.parametrize("options", [{}, {"collate_fn": dict}], ids=["threads", "processes"])
def test_random_windows_differ_between_epochs_and_repeat_under_a_seed(demo, options):
    dataset = demo.torch_dataset("audio", duration=0.5, window="random")

    def epochs():
        torch.manual_seed(0)
        loader = dataset.loader(8, num_workers=1, persistent_workers=True, **options)
        return [torch.cat([batch["start"] for batch in loader]).tolist() for _ in range(2)]

    first, second = epochs()
    assert first != second
    assert epochs() == [first, second]


def test_the_loader_starts_processes_only_for_work_of_the_users(demo):
    dataset = demo.torch_dataset(STREAMS, duration=2)
    right = demo.batches(STREAMS, duration=2, size=8)
    for batch, same in zip(dataset.loader(8, num_workers=2), right, strict=True):
        assert not batch["audio"].is_shared()
        np.testing.assert_array_equal(batch["ema"], same["ema"])
    assert next(iter(dataset.loader(8, num_workers=1, collate_fn=dict)))["audio"].is_shared()


@pytest.mark.parametrize("drop_last", [False, True])
def test_ranks_share_each_epoch_whatever_their_own_seeds(demo, drop_last):
    dataset = demo.torch_dataset("audio", duration=0.1)
    everything = demo.usable("audio").utterances.index
    options = {"shuffle": True, "drop_last": drop_last, "world_size": 4}
    loaders = [dataset.loader(4, rank=rank, **options) for rank in range(4)]
    next(iter(loaders[0]))  # One rank looks at a batch.

    def epoch():
        shares = [[batch["id"] for batch in loader] for loader in loaders]
        assert {*map(len, shares), *map(len, loaders)} == {2 if drop_last else 3}
        return [id for share in shares for ids in share for id in ids]

    first, second = epoch(), epoch()
    for ids in (first, second):
        assert len(set(ids) & set(everything)) == len(ids) == (32 if drop_last else 35)
    assert first != second
    for loader in loaders:
        loader.sampler.set_epoch(0)
    assert epoch() == first
    assert not list(dataset.loader(64, shuffle=True, drop_last=True))
