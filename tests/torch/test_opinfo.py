"""PyTorch's own reference inputs give the same results, strides, gradients and errors under `enabled()`.

A seeded part of them by default, and all with MKI_TEST_FULL=1.
"""

import os
import random
import warnings
from functools import partial

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_map_only

import mki.torch
from mki.torch._recipe import RULES
from mki.torch._replay import DTYPES

IS_FULL = os.environ.get("MKI_TEST_FULL") == "1"
SAMPLES_IN_PART = 12

# The OpInfos that reach an ATen operation of another name. Each other operation has one of its own name.
REACHED_THROUGH = {
    "_log_softmax": "log_softmax",
    "_softmax": "softmax",
    "_to_copy": "to",
    "copy_": "nn.functional.pad",
    "embedding": "nn.functional.embedding",
    "embedding_dense_backward": "nn.functional.embedding",
    "gelu": "nn.functional.gelu",
    "layer_norm": "nn.functional.layer_norm",
    "relu": "nn.functional.relu",
    "rms_norm": "nn.functional.rms_norm",
    "scaled_dot_product_attention": "nn.functional.scaled_dot_product_attention",
    "silu": "nn.functional.silu",
    "zero_": "zero_",
}
# Two orders of addition err as much as each other, but in other elements. Here ours may err four times PyTorch's worst.
SUMS = ("nn.functional.scaled_dot_product_attention",)
# In-place forms that their OpInfo leaves out.
IN_PLACE = {"nn.functional.relu": torch.relu_}
OPERATIONS = sorted({overload.partition(".")[0] for overload in RULES})


def opinfo_name(operation):
    return REACHED_THROUGH.get(operation) or REACHED_THROUGH.get(operation.rstrip("_"), operation.rstrip("_"))


def chosen(samples, seed):
    samples = list(samples)
    return samples if IS_FULL else random.Random(seed).sample(samples, min(len(samples), SAMPLES_IN_PART))


def copy_of(x, dtype=None):
    """With the same strides, unless they repeat elements."""
    is_repeating = 0 in x.stride() if x.layout == torch.strided else True
    if is_repeating:
        return x.detach().to(dtype or x.dtype).requires_grad_(x.requires_grad)
    copy = torch.empty_strided(x.shape, x.stride(), dtype=dtype or x.dtype).copy_(x.detach())
    return copy.requires_grad_(x.requires_grad)


def in_float64(x):
    return copy_of(x, torch.float64 if x.is_floating_point() else None)


def with_gradients(function, *args, **kwargs):
    y = tree_flatten(function(*args, **kwargs))[0][0]
    leaves = [x for x in tree_flatten((args, kwargs))[0] if isinstance(x, torch.Tensor) and x.requires_grad]
    weights = torch.rand(y.shape, generator=torch.Generator().manual_seed(0)).to(y.dtype)
    return y, torch.autograd.grad(y, leaves, weights, allow_unused=True) if y.requires_grad else ()


def outcome(function, arguments):
    """The results as a list, or the exception."""
    try:
        return tree_flatten(function(*arguments[0], **arguments[1]))[0]
    except Exception as error:
        return error


def significant_strides(x):
    return [stride for extent, stride in zip(x.shape, x.stride(), strict=True) if extent > 1 and x.numel()]


def check_values(name, ours, theirs, exact_result):
    """Beyond PyTorch's default tolerance, an element must be as near to the float64 result as PyTorch's is."""
    rtol, atol = torch.testing._comparison.default_tolerances(ours)
    is_close = torch.isclose(ours, theirs, rtol, atol, equal_nan=True) if ours.is_floating_point() else ours == theirs
    if not is_close.all():
        assert ours.is_floating_point(), f"ours {ours[~is_close][:4]}, PyTorch {theirs[~is_close][:4]}"
        exact = exact_result()
        their_error = (theirs - exact).abs()
        is_close |= (ours - exact).abs() <= (4 * their_error.nan_to_num(0, 0).max() if name in SUMS else their_error)
        is_close |= torch.isclose(ours, exact.to(ours.dtype), rtol, atol, equal_nan=True)
        assert is_close.all(), f"ours {ours[~is_close][:4]}, PyTorch {theirs[~is_close][:4]}, {exact[~is_close][:4]}"


def axis_of_unordered_ties(name, sample):
    """Where PyTorch does not specify the order of equal elements, indices need only lead to the same values."""
    if name == "topk":
        return sample.args[1] if len(sample.args) > 1 else -1
    if name == "sort" and not sample.kwargs.get("stable"):
        return sample.args[0] if sample.args else sample.kwargs.get("dim", -1)
    return None


def check_sample(info, function, sample):
    """Returns the operations that we handled."""

    def arguments(copy=copy_of):
        return tree_map_only(torch.Tensor, copy, ((sample.input, *sample.args), sample.kwargs))

    runs = []
    for _ in range(2):  # Python answers the first call, and the native cache the second
        given = arguments()
        with mki.torch.enabled(intercept="native") as calls:
            runs.append(outcome(function, given))
    expected = outcome(function, arguments())
    for results in runs:
        if isinstance(expected, Exception) or isinstance(results, Exception):
            assert (type(results), str(results)) == (type(expected), str(expected))
            continue
        for number, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
            if not isinstance(theirs, torch.Tensor) or not calls.handled:
                continue
            assert (ours.dtype, ours.shape, ours.requires_grad) == (theirs.dtype, theirs.shape, theirs.requires_grad)
            assert significant_strides(ours) == significant_strides(theirs)
            if (
                number == 1
                and ours.dtype == torch.int64
                and (dim := axis_of_unordered_ties(info.name, sample)) is not None
            ):
                ours, theirs = sample.input.gather(dim, ours), sample.input.gather(dim, theirs)
            check_values(
                info.name, ours, theirs, lambda number=number: outcome(function, arguments(in_float64))[number]
            )
    return set(calls.handled)


def cases_of(info):
    """Pairs of a function and its sample."""
    dtypes = [dtype for dtype in (getattr(torch, name) for name in DTYPES) if dtype in info.supported_dtypes("cpu")]
    if not dtypes:
        return
    if not IS_FULL:
        dtypes = {dtypes[0], dtypes[-1], random.Random(info.name).choice(dtypes)}
    for dtype in dtypes:
        for sample in chosen(info.reference_inputs("cpu", dtype), f"{info.name} {dtype}"):
            yield info.op, sample
            if in_place := IN_PLACE.get(info.name, info.inplace_variant):
                yield in_place, sample
    if info.supports_autograd:
        for sample in chosen(info.sample_inputs("cpu", torch.float32, requires_grad=True), info.name):
            yield partial(with_gradients, info.op), sample
    for error in info.error_inputs("cpu") if info.error_inputs_func else ():
        if "out" not in error.sample_input.kwargs:  # copying would undo their overlap with the inputs
            yield info.op, error.sample_input


@pytest.mark.parametrize("name", sorted(set(map(opinfo_name, OPERATIONS))))
def test_the_reference_inputs_agree(name):
    warnings.simplefilter("ignore")
    handled, failures = set(), []
    for info in (info for info in op_db if info.name == name):
        for function, sample in cases_of(info):
            try:
                handled |= check_sample(info, function, sample)
            except AssertionError as error:
                failures.append(f"{getattr(function, '__name__', 'gradient')} of {sample.summary()}: {error}")
    assert not failures, "\n".join([f"{len(failures)} failed", *failures[:5]])
    assert {f"aten::{operation}" for operation in OPERATIONS if opinfo_name(operation) == name} <= handled


@pytest.mark.skipif(not IS_FULL, reason="it needs MKI_TEST_FULL=1")
def test_every_other_operation_still_reaches_pytorch():
    warnings.simplefilter("ignore")
    for info in (info for info in op_db if torch.float32 in info.supported_dtypes("cpu")):
        for sample in list(info.sample_inputs("cpu", torch.float32, requires_grad=info.supports_autograd))[:2]:
            function = partial(with_gradients, info.op) if info.supports_autograd else info.op
            arguments = ((sample.input, *sample.args), sample.kwargs)
            expected = outcome(function, arguments)
            with mki.torch.enabled(intercept="python"):
                results = outcome(function, arguments)
            assert type(results) is type(expected), f"{info.name}: {results}"
