"""The typed functions under PyTorch's compiler and exporter. The reference is PyTorch's own operators."""

import pytest
import torch
from torch.nn import functional

import mki
import mki.torch
from mki._calling import FUNCTIONS

torch.manual_seed(0)
WEIGHT, SCALE = torch.randn(16, 8), torch.randn(8)


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.packed = mki.pack_weight(WEIGHT)

    def forward(self, x):
        normed, total = mki.rms_norm(x, SCALE, residual=mki.mul(x, 2))
        hidden = mki.swiglu(mki.linear(normed, self.packed))
        return mki.top_k(mki.concat([hidden, total]), 2)[0], mki.sum(hidden, axes=1), mki.sample(hidden, temperature=0)


def expected_of(x):
    gate, up = (functional.rms_norm(3 * x, [8], SCALE, 1e-5) @ WEIGHT.T).chunk(2, 1)
    hidden = functional.silu(gate) * up
    return torch.cat([hidden, 3 * x]).topk(2)[0], hidden.sum(1), hidden.argmax(1)


@pytest.fixture(autouse=True)
def forget_what_was_compiled():
    torch.compiler.reset()


def test_one_graph_serves_every_token_count():
    compiled = torch.compile(Layer(), backend="aot_eager", fullgraph=True, dynamic=True)
    for count, stance in [(3, "default"), (5, "fail_on_recompile"), (40, "fail_on_recompile")]:
        x = torch.randn(count, 8)
        with torch.compiler.set_stance(stance):
            torch.testing.assert_close(compiled(x), expected_of(x), atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_has_our_operators_and_a_dynamic_size(strict):
    shapes = ({0: torch.export.Dim("tokens", min=2, max=99)},)
    exported = torch.export.export(Layer(), (torch.randn(3, 8),), dynamic_shapes=shapes, strict=strict)
    assert "torch.ops.mki.linear" in str(exported)
    x = torch.randn(7, 8)
    torch.testing.assert_close(exported.module()(x), expected_of(x), atol=1e-4, rtol=1e-5)


def test_a_compiled_function_writes_the_callers_states_and_out():
    def step(k, cache, other, out):
        mki.kv_cache_write(k, mki.neg(k), cache, other, torch.tensor([3]))
        return mki.add(cache, 1, out=out)

    k, (cache, other, out) = torch.randn(1, 1, 4), (torch.zeros(2, 2, 1, 4) for _ in range(3))
    torch.compile(step, backend="aot_eager", fullgraph=True)(k, cache, other, out)
    torch.testing.assert_close([cache[1, 1], other[1, 1], out[1, 1]], [k[0], -k[0], k[0] + 1])


def test_a_gradient_is_never_lost_in_silence():
    x = torch.ones(2, requires_grad=True)
    for function in (torch.ops.mki.relu, torch.compile(lambda x: mki.relu(x), backend="aot_eager")):
        with pytest.raises(ValueError, match="requires a gradient"):
            function(x)


def test_every_function_that_gives_tensors_is_an_operator():
    assert {name for name in FUNCTIONS if not hasattr(torch.ops.mki, name)} == {"pack_weight", "import_weight"}


X, HEADS = torch.randn(3, 8), torch.randn(3, 2, 4)
SLOTS = (torch.tensor([0, 3]), torch.tensor([0]), torch.tensor([-1, -1, 1]))
CACHE = torch.randn(2, 2, 2, 4)


@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("add.default", (X, X[:1]), {}),
        ("cast.default", (X,), {"out_dtype": "float16"}),
        ("fill.default", (), {"number": 2, "dims": [3]}),
        ("linear.default", (X, WEIGHT), {}),
        ("rms_norm.two", (X, SCALE, None, X), {}),
        ("rope.two", (HEADS, HEADS, X[:, :2], X[:, 2:4], torch.arange(3)), {"pairing": "halves"}),
        ("split.default", (X,), {"axis": 1, "sizes": [3, 5]}),
        ("slice.default", (X,), {"starts": [1], "ends": [5]}),
        ("moe_route.default", (X,), {"k": 2}),
        ("ragged_attention.two", (HEADS, HEADS, HEADS, SLOTS[0]), {"return_lse": True}),
        ("kv_cache_write.default", (HEADS, HEADS, CACHE.clone(), CACHE.clone(), torch.arange(3)), {}),
        (
            "kv_cache_write.default",
            (HEADS, HEADS, CACHE.char(), CACHE.char(), torch.arange(3), CACHE.sum(3), CACHE.sum(3)),
            {},
        ),
        ("adjust_logits.default", (X.clone(), torch.tensor([[1], [2], [3]]), None, None, torch.full((3,), 2.0)), {}),
        ("verify_draft.default", (HEADS, torch.tensor([[1], [2], [3]])), {"rand_seed": 1}),
        ("merge_attention.default", (CACHE, CACHE.sum(3)), {}),
        ("causal_conv.default", (X, WEIGHT.T[:, :4], None, torch.randn(2, 3, 8), *SLOTS), {}),
        (
            "linear_attention.default",
            (HEADS, HEADS, HEADS, -X[:, :2].abs(), X[:, :2], torch.randn(2, 2, 4, 4), *SLOTS),
            {},
        ),
    ],
)
def test_opcheck_passes(name, arguments, keywords):
    packet, overload = name.split(".")
    torch.library.opcheck(getattr(getattr(torch.ops.mki, packet), overload), arguments, keywords)
