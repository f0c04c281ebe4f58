"""Operations along axes: reductions, sorts, softmax and norms."""

from functools import partial

import torch

from mki.torch._recipe import SMALL, Steps, rule
from mki.torch._views import Numbers, View, preserved_strides, require


def summed_as(steps: Steps, x: View, dtype: torch.dtype | None) -> View:
    """Integers are added as int64. A narrower dtype is left to PyTorch, which may round before or after adding."""
    if dtype is None:
        return x if x.dtype.is_floating_point else steps.convert(x, torch.int64)
    require(dtype.itemsize >= x.dtype.itemsize or not x.dtype.is_floating_point)
    return steps.convert(x, dtype)


def reduce(function: str, steps: Steps, x: View, dims: Numbers | None = None, keepdim: bool = False) -> View:
    require(x.numel)
    return steps.run("Reduce", x, reduceType=function, axes=dims or (), keepDims=keepdim)


rule("amax", "max")(partial(reduce, "max"))
rule("amin", "min")(partial(reduce, "min"))


def total(function: str, steps: Steps, x: View, dims: Numbers | None, keepdim: bool, dtype: torch.dtype | None) -> View:
    return reduce(function, steps, summed_as(steps, x, dtype), dims, keepdim)


def grand_total(function: str, steps: Steps, x: View, dtype: torch.dtype | None) -> View:
    return total(function, steps, x, None, False, dtype)


def position(function: str, steps: Steps, x: View, dim: int | None, keepdim: bool) -> View:
    if dim is not None:
        return reduce(function, steps, x, (dim,), keepdim)
    return reduce(function, steps, x.reshape((x.numel,)), (0,)).reshape((1,) * x.rank if keepdim else ())


def extreme(function: str, steps: Steps, x: View, dim: int, keepdim: bool) -> tuple[View, View]:
    indices = reduce(function, steps, x, (dim,), True)
    values = steps.run("GatherElements", x, indices, axis=dim)
    shape = tuple(n for axis, n in enumerate(values.shape) if keepdim or axis != x.axis(dim))
    return values.reshape(shape), indices.reshape(shape)


for _name, _overload in {"sum": "dim_IntList", "mean": "dim"}.items():
    rule(f"{_name}.{_overload}")(partial(total, _name))
    rule(_name)(partial(grand_total, _name))
for _name in ("max", "min"):
    rule(f"arg{_name}")(partial(position, f"arg{_name}"))
    rule(f"{_name}.dim")(partial(extreme, f"arg{_name}"))


@rule("cumsum")
def cumsum(steps: Steps, x: View, dim: int, dtype: torch.dtype | None) -> View:
    x = summed_as(steps, x, dtype)
    require(x.numel <= SMALL or x.dtype != torch.float64)  # we keep its rounding errors too, which is slower
    return steps.run("Cumsum", x, axis=dim)


@rule("topk")
def top_k(steps: Steps, x: View, k: int, dim: int, largest: bool, _sorted: bool) -> list[View]:
    require(k > 0)
    outputs = [steps.new(dtype, x.narrow(x.axis(dim), 0, k).shape) for dtype in (x.dtype, torch.int64)]
    steps.run_into(outputs, "TopK", x, k=k, axis=dim, largest=largest)
    return outputs


@rule("sort")
def sort(steps: Steps, x: View, dim: int, descending: bool) -> list[View]:
    outputs = [steps.new(dtype, x.shape, preserved_strides(x)) for dtype in (x.dtype, torch.int64)]
    steps.run_into(outputs, "TopK", x, k=x.shape[x.axis(dim)], axis=dim, largest=descending)
    return outputs


@rule("sort.stable")
def stable_sort(steps: Steps, x: View, _stable: bool | None, dim: int, descending: bool) -> list[View]:
    return sort(steps, x, dim, descending)


def softmax(log: bool, steps: Steps, x: View, dim: int, half_to_float: bool) -> View:
    require(not half_to_float)
    return steps.run("Softmax", x, axis=dim, log=log)


rule("_softmax")(partial(softmax, False))
rule("_log_softmax")(partial(softmax, True))


def norm(kind: str, steps: Steps, x: View, row: Numbers, weight: View | None, bias: View | None, eps: float) -> View:
    require(row and x.shape[-len(row) :] == row)
    return steps.run("Norm", x, weight, bias, normType=kind, epsilon=eps, beginAxis=-len(row))


@rule("layer_norm")
def layer_norm(
    steps: Steps, x: View, row: Numbers, weight: View | None, bias: View | None, eps: float, _cudnn: bool
) -> View:
    return norm("layer_norm", steps, x, row, weight, bias, eps)


@rule("rms_norm")
def rms_norm(steps: Steps, x: View, row: Numbers, weight: View | None, eps: float | None) -> View:
    # Versions of PyTorch differ on the default for 16 bits, and on the strides of the result.
    require((eps is not None or x.dtype == torch.float32) and x.is_contiguous())
    return norm("rms_norm", steps, x, row, weight, None, torch.finfo(torch.float32).eps if eps is None else eps)
