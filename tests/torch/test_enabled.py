"""`mki.torch.enabled()` beside the rest of PyTorch. `test_opinfo.py` checks each operation's numbers."""

import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
import torch
from torch.autograd import forward_ad
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import mki.torch
from mki.torch import _native


@pytest.fixture(params=["python", "native"])
def enabled(request):
    torch.manual_seed(0)
    return partial(mki.torch.enabled, intercept=request.param)


@pytest.fixture
def agree(enabled):
    """Compares a function's result with PyTorch's, once new and once from the cache, and returns the second's calls."""

    def check(function):
        expected = function()
        for _ in range(2):
            with enabled() as calls:
                result = function()
            assert_close(result, expected, check_stride=True, equal_nan=True)
        return calls

    return check


def test_it_counts_what_it_handles_and_declines(enabled):
    x, z = torch.ones(2, 3), torch.ones(2, dtype=torch.complex64)
    with enabled() as calls:
        x.t().mul(2).mul(2).lgamma()
        with enabled() as inner:
            z.mul(z).abs().exp()
        assert calls.handled == {"aten::mul": 2, "aten::exp": 1}
    x.mul(2)
    with enabled():
        x.mul(2)
    assert (inner.handled, inner.declined) == ({"aten::exp": 1}, {"aten::mul": 1, "aten::abs": 1})
    assert (calls.handled["aten::mul"], calls.declined) == (2, {"aten::lgamma": 1, "aten::mul": 1, "aten::abs": 1})


def test_a_handled_call_has_our_kernels_digits(enabled):
    x = torch.tensor([-8.0])
    exact = x.double() * torch.special.erfc(-x.double() / 2**0.5) / 2
    assert functional.gelu(x).item() == 0  # PyTorch's 1 + erf has cancelled
    for _ in range(2):
        with enabled():
            assert_close(functional.gelu(x), exact.float(), rtol=1e-5, atol=0)


def test_it_ends_with_its_block_and_leaves_other_threads_alone(enabled):
    x, seen = torch.tensor([-8.0]), []
    with pytest.raises(KeyError), enabled() as calls:
        other = threading.Thread(target=lambda: seen.append(functional.gelu(x).item()))
        other.start()
        other.join()
        raise KeyError
    assert (seen, functional.gelu(x).item(), calls.handled) == ([0], 0, {})


def test_scalars_that_compare_equal_are_told_apart(agree):
    x = torch.tensor([3, -4])
    calls = agree(lambda: [x * 1, x * 1.0, x * True, 1 / (x * 0.0), 1 / (x * -0.0), x.add(x, alpha=3), 2 - x])
    assert not calls.declined


def test_the_default_dtype_is_followed(agree):
    x = torch.tensor([1, 2])
    try:
        for dtype in (torch.float64, torch.float32):
            torch.set_default_dtype(dtype)
            assert agree(lambda: x / 3).handled == {"aten::div": 1}
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_16_bit_product_keeps_its_scalars_range(agree):
    assert agree(partial(torch.mul, torch.tensor([1e-3], dtype=torch.float16), 1e6)).handled


def test_errors_in_data_and_overlap_are_pytorchs(enabled):
    table, x = torch.ones(3, 2), torch.arange(4.0)
    with enabled() as calls:
        for index in (3, -1):
            with pytest.raises(IndexError, match="index out of range in self"):
                functional.embedding(torch.tensor([index]), table)
            functional.embedding(torch.tensor([2]), table)
            with pytest.raises(RuntimeError, match="refer to a single memory location"):
                x[1:].add_(x[:-1])
    assert (calls.handled, calls.declined) == ({"aten::embedding": 2}, {"aten::embedding": 2, "aten::add_": 2})
    assert x.tolist() == [0, 1, 2, 3]


def test_an_operand_that_is_copied_first_still_may_not_overlap_the_target(enabled):
    x = torch.arange(4.0)
    with enabled():
        for _ in range(2):
            with pytest.raises(RuntimeError, match="refer to a single memory location"):
                x[1:].add_(x[:-1], alpha=2)
        assert x.add_(x, alpha=2).tolist() == [0, 3, 6, 9]


def test_a_call_that_records_a_gradient_goes_straight_to_pytorch(agree):
    x, weight = torch.ones(3), torch.ones(3, requires_grad=True)
    assert agree(lambda: x + weight).declined == {"aten::add": 1}
    assert agree(torch.no_grad()(lambda: x + weight)).handled == {"aten::add": 1}


def test_torch_func_works_with_numbers(agree):
    def f(x):
        return (2 * x / 3 + torch.multiply(x, 2).subtract(1).true_divide(4) ** 2 - 2 / x).sum()

    x = torch.rand(4) + 1
    for transform in (torch.func.grad, torch.func.jacrev, torch.func.jacfwd, torch.func.hessian):
        agree(partial(transform(f), x))
    agree(partial(torch.func.vjp(f, x)[1], torch.tensor(1.0)))
    agree(partial(torch.vmap(torch.func.grad(f)), torch.stack([x, x])))


@pytest.mark.filterwarnings("ignore:flex_attention called without")
def test_higher_order_operators_work(agree):
    from torch.nn.attention.flex_attention import flex_attention

    x = torch.randn(1, 1, 4, 16)
    agree(partial(torch.cond, torch.tensor(True), torch.sin, torch.cos, (x,)))
    agree(partial(flex_attention, x, x, x))


def test_a_chosen_attention_backend_is_obeyed(agree):
    attend = partial(functional.scaled_dot_product_attention, *torch.randn(3, 2, 3, 2, 4).transpose(2, 3))
    assert agree(attend).handled
    with sdpa_kernel(SDPBackend.MATH):
        assert not agree(attend).handled


def test_in_place_calls_keep_autograds_rules(enabled):
    weight, x = torch.ones(3, requires_grad=True), torch.ones(3)
    with torch.inference_mode():
        inferred = torch.ones(3)
    with enabled() as calls:
        for _ in range(2):
            loss = (weight * x).sum()
            assert x.add_(1) is x
            with pytest.raises(RuntimeError, match="modified by an inplace operation"):
                loss.backward()
            with pytest.raises(RuntimeError, match="a leaf Variable"):
                weight.mul_(2)
            with torch.inference_mode():
                inferred.sub_(x)
            with pytest.raises(RuntimeError, match="inference tensor outside"):
                inferred.sub_(x)
    assert (calls.handled["aten::add_"], calls.handled["aten::sub_"], weight.tolist()) == (2, 2, [1, 1, 1])


def test_autocast_converts_before_we_compute(agree):
    x, weight = torch.randint(4, (3, 8)).float(), torch.randint(4, (5, 8)).float()
    with torch.autocast("cpu", torch.bfloat16):
        assert agree(partial(functional.linear, x, weight)).handled["aten::mm"] == 1


def test_transforms_and_other_tensors_are_left_to_pytorch(agree):
    x = torch.rand(4)

    def tangent():
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(forward_ad.make_dual(x, x).sin()).tangent

    assert agree(torch.no_grad()(x.sin)).handled
    for function in (tangent, partial(torch.vmap(torch.sin), x), x.to("meta").sin, x._neg_view().clone):
        assert not agree(function).handled
    assert not agree(lambda: x.to_sparse().neg().values()).handled


def test_a_dispatch_mode_sees_every_call(enabled):
    seen, x = [], torch.ones(2)

    class Watcher(TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls):
            return False

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    with enabled() as calls, Watcher():
        x.neg().neg()
    assert (seen, calls.handled) == ([torch.ops.aten.neg.default] * 2, {})


@pytest.mark.parametrize(("queries", "keys"), [(5, 5), (3, 7), (7, 3), (1, 6)])
def test_is_causal_aligns_the_first_query_with_the_first_key(agree, queries, keys):
    q, k, v = torch.randn(2, queries, 4, 8).transpose(1, 2), torch.randn(2, 2, keys, 8), torch.randn(2, 2, keys, 8)
    calls = agree(partial(functional.scaled_dot_product_attention, q, k, v, is_causal=True, enable_gqa=True))
    assert calls.handled == {"aten::scaled_dot_product_attention": 1}


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_transformer_gives_the_same_logits_and_gradients(agree, family):
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {"vocab_size": 99, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    grouped = {"num_key_value_heads": 2, "intermediate_size": 96} if family == "llama" else {}
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **sizes, **grouped)).eval()
    tokens, mask = torch.randint(99, (2, 9)), torch.arange(9) >= torch.tensor([[0], [3]])

    def prefill_and_decode():
        first = model(tokens[:, :-1], attention_mask=mask[:, :-1])
        second = model(tokens[:, -1:], attention_mask=mask, past_key_values=first.past_key_values)
        return model(tokens).logits, first.logits, second.logits

    calls = agree(torch.inference_mode()(prefill_and_decode))
    assert calls.handled["aten::scaled_dot_product_attention"] == 6
    assert {"aten::embedding", "aten::mm", "aten::add", "aten::cat"} <= calls.handled.keys()
    calls = agree(lambda: torch.autograd.grad(model(tokens, labels=tokens).loss, list(model.parameters())))
    assert {"aten::mm", "aten::embedding_dense_backward"} <= calls.handled.keys()


def test_without_a_compiler_it_intercepts_in_python(tmp_path):
    program = """
import mki, pytest, sys
assert "torch" not in sys.modules
with mki.torch.enabled() as calls:
    sys.modules["torch"].ones(2).neg()
assert calls.handled["aten::neg"] == 1
with pytest.raises(RuntimeError, match="needs a C"), mki.torch.enabled(intercept="native"):
    pass
"""
    environment = os.environ | {"CXX": str(tmp_path / "absent"), "XDG_CACHE_HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "It intercepts in Python" in result.stderr
    assert not list(tmp_path.rglob("*.so"))


def test_the_interceptor_comes_only_from_a_private_folder_and_a_spoilt_one_is_rebuilt(tmp_path, monkeypatch):
    (tmp_path / "empty.cpp").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(_native, "_compiler_command", lambda: [os.environ["CXX"], "-shared", tmp_path / "empty.cpp"])
    monkeypatch.setattr(_native.ctypes, "PyDLL", lambda path: (Path(path).resolve(), Path(path).read_bytes()))
    library, content = _native._load()
    assert (library.parent, library.parent.stat().st_mode & 0o777) == (tmp_path / "mki/torch", 0o700)
    library.write_bytes(content[:1000])
    assert _native._load() == (library, content)
    library.parent.chmod(0o777)
    assert _native._load()[0].parent != library.parent


def test_an_unknown_way_to_intercept_is_refused():
    with pytest.raises(ValueError, match="intercept is 'c'"), mki.torch.enabled(intercept="c"):
        pass
