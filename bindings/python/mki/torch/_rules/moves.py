"""Copies, fills and lookups."""

from collections.abc import Sequence

import torch

from mki.torch._recipe import SMALL, Number, Steps, dtype_name, rounded, rule
from mki.torch._views import Numbers, View, broadcast, dense_strides, preserved_strides, require


def strides_in(memory_format: torch.memory_format | None, x: View) -> Numbers:
    if memory_format == torch.contiguous_format:
        return dense_strides(x.shape)
    require(memory_format in (None, torch.preserve_format))
    return preserved_strides(x)


@rule("clone")
def clone(steps: Steps, x: View, memory_format: torch.memory_format | None) -> View:
    require(isinstance(x, View))
    return steps.copy(x, steps.new(x.dtype, x.shape, strides_in(memory_format, x)))


@rule("_to_copy")
def convert(
    steps: Steps,
    x: View,
    dtype: torch.dtype | None,
    layout: torch.layout | None,
    device: torch.device | None,
    pin_memory: bool | None,
    _non_blocking: bool,
    memory_format: torch.memory_format | None,
) -> View:
    require(isinstance(x, View) and layout in (None, torch.strided) and device in (None, torch.device("cpu")))
    require(not pin_memory)
    return steps.copy(x, steps.new(dtype or x.dtype, x.shape, strides_in(memory_format, x)))


@rule("copy_")
def copy(steps: Steps, y: View, x: View, _non_blocking: bool) -> View:
    require(isinstance(x, View))
    return steps.copy(x.expand(y.shape), steps.result(y.dtype, y.shape))


@rule("fill_.Scalar", "fill_.Tensor", "zero_")
def fill(steps: Steps, x: View, value: View | Number = 0) -> View:
    y = steps.result(x.dtype, x.shape)
    if not isinstance(value, View):
        return steps.run_into([y], "Fill", value=rounded(value, y.dtype), dims=y.shape, dtype=dtype_name(y.dtype))
    require(value.rank == 0)
    return steps.run_into([y], "Fill", steps.convert(value, y.dtype), dims=y.shape)


@rule("masked_fill.Scalar", "masked_fill_.Scalar")
def masked_fill(steps: Steps, x: View, mask: View, value: Number) -> View:
    y = steps.result(x.dtype, broadcast(x.shape, mask.shape))
    x = x if x.shape == y.shape else x.expand(y.shape)
    return steps.run_into([y], "MaskedFill", x, mask, value=rounded(value, x.dtype))


@rule("cat")
def concatenate(steps: Steps, parts: Sequence[View], dim: int) -> View:
    require(len({part.dtype for part in parts}) == 1)
    # PyTorch gives channels last if all parts might be so, and ignores a part of shape [0] whatever the others' rank.
    require(not all(part.rank in (4, 5) and part.strides[1] <= min(part.strides[2:]) for part in parts))
    return steps.run("Concat", *(part for part in parts if part.shape != (0,)), axis=dim)


@rule("flip")
def flip(steps: Steps, x: View, dims: Numbers) -> View:
    require(dims and x.is_dense())
    y, count = steps.new(x.dtype, x.shape, x.strides), len(dims)
    return steps.run_into([y], "Slice", x, starts=[-1] * count, ends=[-(2**63)] * count, axes=dims, steps=[-1] * count)


@rule("embedding")
def embedding(steps: Steps, weight: View, indices: View, *_for_the_backward: object) -> View:
    require(weight.rank == 2)
    return steps.run("Gather", weight, indices)


@rule("embedding_dense_backward")
def embedding_backward(steps: Steps, grad: View, indices: View, rows: int, padding_idx: int, scaled: bool) -> View:
    padding = padding_idx if 0 <= padding_idx < rows else None
    return steps.run("EmbeddingBackward", grad, indices, numWeights=rows, paddingIdx=padding, scaleGradByFreq=scaled)


@rule("index_select")
def index_select(steps: Steps, x: View, dim: int, index: View) -> View:
    require(index.rank <= 1)
    return steps.run("Gather", x, index if index.rank else index.reshape((1,)), axis=dim)


@rule("gather")
def gather(steps: Steps, x: View, dim: int, index: View, _sparse_grad: bool) -> View:
    require(index.dtype == torch.int64)
    require(index.numel <= SMALL or x.dtype.itemsize <= 2)  # PyTorch is quicker on wider elements
    return steps.run("GatherElements", x, index, axis=dim)


@rule("scatter.src")
def scatter(steps: Steps, x: View, dim: int, index: View, updates: View, reduction: str = "none") -> View:
    require(index.dtype == torch.int64)
    return steps.run("ScatterElements", x, index, updates, axis=dim, reduction=reduction)


@rule("scatter_add")
def scatter_add(steps: Steps, x: View, dim: int, index: View, updates: View) -> View:
    require(x.numel <= SMALL or not x.dtype.is_floating_point)  # we add in float64, which is slower
    return scatter(steps, x, dim, index, updates, "add")
