"""MMCL-PAD's losses, encoders and fusions, against plain loops and transformers."""

import copy
import math

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from corpuskit_recipes.mmcl_pad.clips import Packed  # noqa: E402
from corpuskit_recipes.mmcl_pad.config import Contrast, MmclPadConfig  # noqa: E402
from corpuskit_recipes.mmcl_pad.context import Context, convolve  # noqa: E402
from corpuskit_recipes.mmcl_pad.encoders import Adapted, FineTuned  # noqa: E402
from corpuskit_recipes.mmcl_pad.fusion import FUSIONS, Attention, moment_discrepancy  # noqa: E402
from corpuskit_recipes.mmcl_pad.layers import through  # noqa: E402
from corpuskit_recipes.mmcl_pad.losses import mmcl, temperatures  # noqa: E402
from corpuskit_recipes.mmcl_pad.network import Contrastive, Network  # noqa: E402
from corpuskit_recipes.mmcl_pad.replay import Room  # noqa: E402
from tiny import tiny_model  # noqa: E402

close = torch.testing.assert_close
LENGTHS = [9, 1, 23, 14, 5]
# The last is alone in its class; the first two have the same PAD, and the fourth has none.
LABELS = [0, 0, 1, 1, 0, 1, 2]
PAD = [(0.2, 0.9, 0.8)] * 2 + [(0.7, 0.3, 0.1), (math.nan,) * 3]
PAD += [(0.21, 0.88, 0.8), (0.9, 0.1, 0.4), (0.5, 0.5, 0.5)]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def clips(*shape, lengths=LENGTHS):
    return Packed(torch.randn(sum(lengths), *shape), np.array(lengths))


def each(packed):
    return [Packed(one, np.array([len(one)])) for one in packed.values.split(LENGTHS)]


def looped(anchors, others, pad):
    """Eqs. 8, 10 and 13 as printed. Both lists hold (utterance, vector)."""
    losses = []
    for i, z in anchors:
        positive, negative = [], []
        for j, other in others:
            if other is not z:
                d = math.dist(PAD[i], PAD[j]) if pad else math.nan
                tau = 0.07 if math.isnan(d) else max(d, 0.07)
                term = torch.exp(torch.dot(z / z.norm(), other / other.norm()) / tau)
                (positive if LABELS[i] == LABELS[j] else negative).append(term)
        if positive:
            losses.append(-torch.log(sum(positive) / (sum(positive) + sum(negative))))
    return sum(losses) / len(losses)


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("weights", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.5, 2, 3)])
def test_losses_equal_their_equations_in_value_and_gradient(pad, weights):
    audio, egg = (torch.randn(7, views, 5, dtype=float, requires_grad=True) for views in (2, 1))
    a, g = ([(i, view) for i, views in enumerate(one) for view in views] for one in (audio, egg))
    terms = looped(a, a, pad), looped(g, g, pad), looped(a, g, pad) + looped(g, a, pad)
    expected = sum(weight * term for weight, term in zip(weights, terms, strict=True))
    tau = temperatures(torch.tensor(PAD, dtype=float) * pad)
    loss = mmcl(audio, egg, torch.tensor(LABELS), tau, weights=weights)
    close(loss, expected)
    close(*(torch.autograd.grad(one, [audio, egg]) for one in (loss, expected)))


@pytest.mark.parametrize("labels", [[0], [0, 1, 2], [1, 1, 1]])
def test_a_batch_without_positives_or_without_negatives_costs_nothing(labels):
    egg = torch.randn(len(labels), 1, 5, requires_grad=True)
    loss = mmcl(None, egg, torch.tensor(labels), temperatures(torch.zeros(len(labels), 3)))
    loss.backward()
    assert loss == 0
    close(egg.grad, torch.zeros_like(egg))


def test_the_loss_holds_where_its_exponentials_overflow():
    egg = torch.tensor([[[1.0, 0]], [[-1.0, 0]], [[1.0, 0]]])
    with torch.autocast("cpu", torch.bfloat16):
        loss = mmcl(None, egg, torch.tensor([0, 0, 1]), torch.full((3, 3), 1e-3))
    assert float(loss) == pytest.approx((2000 + math.log(2)) / 2)


def test_the_shifted_view_rolls_each_clip_within_its_own_length():
    packed, shifts = clips(3), [4, 1, 22, 0, 7]
    views = packed.with_shifted(np.array(shifts)).values.split(LENGTHS * 2)
    for clip, shift, first, second in zip(each(packed), shifts, views, views[5:], strict=False):
        assert torch.equal(first, clip.values)
        assert np.array_equal(second, np.roll(clip.values, shift, 0))


@pytest.mark.parametrize(("taps", "time"), [(128, 1), (128, 64), (128, 169), (15, 58)])
def test_the_fft_gives_the_positional_convolution(taps, time):
    conv = torch.nn.Conv1d(8, 8, taps, padding=taps // 2, groups=2, bias=False)
    conv, values = torch.nn.utils.parametrizations.weight_norm(conv, dim=2), torch.randn(3, time, 8)
    close(convolve(conv, values), conv(values.mT)[..., :time].mT)


@pytest.mark.parametrize("family", ["wav2vec2", "wav2vec2-stable", "hubert"])
def test_a_batch_equals_transformers_on_each_clip_alone(family):
    model = tiny_model(family).base_model.double()
    context, sounds = Context(copy.deepcopy(model)).eval(), torch.randn(9000, dtype=float)
    sounds = [one[None] for one in sounds.split([400, 6000, 2600])]
    frames = [model.feature_extractor(one)[0].T.detach() for one in sounds]
    ours = context(Packed(torch.cat(frames), np.array([*map(len, frames)]))).values
    theirs = torch.cat([model(one).last_hidden_state[0] for one in sounds])
    close(ours, theirs)
    direction = torch.randn_like(ours)
    for one in (ours, theirs):
        one.backward(direction)
    pairs = (
        (context.position, model.encoder.pos_conv_embed),
        (context.projection, model.feature_projection),
    )
    for pair in pairs:
        close(*([one.grad for one in module.parameters()] for module in pair))
    key = model.encoder.layers[1].attention.k_proj.weight
    close(context.layers[1].qkv_weight.grad.chunk(3)[1], key.grad)


def test_the_spare_tokens_of_a_cuda_graph_change_nothing():
    layers, packed = Context(tiny_model("wav2vec2").base_model).eval().layers, clips(32)
    room = Room().grown(np.array([100] * 7)).grown(packed.lengths)
    edges = torch.tensor(room.edges(packed.lengths))
    assert edges[-1] == room.tokens and edges.diff().max() <= room.longest
    assert len(edges) == len(room.edges(np.array([1])))
    filled = torch.cat([packed.values, torch.randn(room.tokens - sum(LENGTHS), 32)])
    alone = through(layers, packed.values, edges[:6], max(LENGTHS), compiled=False)
    close(through(layers, filled, edges, room.longest, compiled=False)[: len(alone)], alone)


def fine_tuned():
    return FineTuned(Context(tiny_model("wav2vec2").base_model), 16)


@pytest.mark.parametrize(
    ("fusion", "frozen"), [*((name, True) for name in FUSIONS), ("attention", False)]
)
def test_padding_changes_no_output(fusion, frozen):
    ema = {"sensors": ["tip"], "width": 8}
    config = MmclPadConfig(streams=["audio", "egg", "ema"], width=16, fusion=fusion, ema=ema)
    network = Network(config, 3, (lambda: Adapted(2, 6, 16, 0.1)) if frozen else fine_tuned).eval()
    shape = (2, 6) if frozen else (16,)
    batch = {"audio": clips(*shape), "egg": clips(*shape), "ema": clips(4)}
    rows = zip(*map(each, batch.values()), strict=True)
    alone = [network.fusion(network.tokens(dict(zip(batch, row, strict=True)))) for row in rows]
    close(network.fusion(network.tokens(batch)).vector, torch.cat([one.vector for one in alone]))


def test_attention_is_equations_4_to_7():
    fusion, keys, queries = Attention(2, 16, 8, 0.0).eval(), torch.randn(6, 16), torch.randn(4, 16)
    (layer,), heads, weights = fusion.attentions, [], []
    matrices = layer.in_proj_weight.view(3, 8, 2, 16)
    for head in range(8):
        q, k, v = (x @ w[head].T for x, w in zip((queries, keys, keys), matrices, strict=True))
        weights.append((q @ k.T / math.sqrt(2)).softmax(1))
        heads.append(weights[-1] @ v)
    found = queries + layer.out_proj(torch.cat(heads, 1))
    expected = [torch.layer_norm(one, [16]).amax(0) for one in (keys, found)]
    streams = [Packed(one, np.array([len(one)])).padded() for one in (keys, queries)]
    close(fusion(streams).vector[0], torch.cat(expected))
    close(fusion.maps(streams)[0][0], sum(weights) / 8)


def test_misa_compares_five_central_moments():
    moment = pytest.importorskip("scipy.stats").moment
    one, other = torch.rand(2, 30, 4, dtype=float)
    gaps = [(one - other).mean(0), *(moment(one, k) - moment(other, k) for k in range(2, 6))]
    assert moment_discrepancy(one, other) == pytest.approx(sum(map(np.linalg.norm, gaps)))


def test_a_batch_in_parts_has_the_whole_batch_s_gradient_and_holds_less():
    loss = Contrastive({"audio": fine_tuned(), "egg": fine_tuned()}, 16, Contrast()).eval()
    batch, results = (
        {name: clips(16, lengths=[20, 9, 31, 25, 12, 30, 3]) for name in loss.encoders},
        [],
    )
    for chunk in (None, 40):
        for encoder in loss.encoders.values():
            encoder.context.chunk = chunk
        held = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, held=held: held.append(x) or x, lambda x: x
        ):
            value = loss(batch, torch.tensor(LABELS), torch.tensor(PAD), np.arange(7))
        gradients = torch.autograd.grad(value, list(loss.parameters()))
        results.append((value, gradients, sum(one.nbytes for one in held)))
    whole, parts = results
    close(parts[:2], whole[:2], atol=1e-4, rtol=1e-3)
    assert parts[2] < whole[2] / 10


def test_the_second_pass_of_a_part_drops_out_the_same_units():
    """Else the gradient would not be that of the loss, which finite differences give."""
    context, packed = Context(tiny_model("wav2vec2").base_model).double().train(), clips(16)
    context.chunk, step, weights = 20, torch.randn(52, 16, dtype=float), torch.randn(52, 32)

    def loss(distance):
        torch.manual_seed(1)
        return (context(packed.holding(packed.values + distance * step)).values * weights).sum()

    at = torch.zeros((), dtype=float, requires_grad=True)
    (slope,) = torch.autograd.grad(loss(at), at)
    close(slope, (loss(1e-6) - loss(-1e-6)) / 2e-6, rtol=1e-6, atol=0)
