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


def test_random_windows_differ_between_epochs_and_repeat_under_a_seed(demo):
    dataset = demo.torch_dataset("audio", duration=0.5, window="random")

    def epochs():
        torch.manual_seed(0)
        loader = dataset.loader(8, num_workers=1, persistent_workers=True)
        return [torch.cat([batch["start"] for batch in loader]).tolist() for _ in range(2)]

    first, second = epochs()
    assert first != second
    assert epochs() == [first, second]
