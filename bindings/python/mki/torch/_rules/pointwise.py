"""Arithmetic, comparisons and activations, with PyTorch's type promotion."""

from collections.abc import Sequence
from functools import partial

import torch

from mki.torch._recipe import SMALL, Number, Steps, rounded, rule
from mki.torch._views import View, broadcast, pointwise_strides, require

Operand = View | Number
HALVES = (torch.float16, torch.bfloat16)
ACTIVATIONS = ("relu", "sigmoid", "silu", "gelu", "gelu_tanh")
# The functions for which PyTorch has the quicker kernel, with the dtypes where it has.
SLOWER = {
    **dict.fromkeys(("cos", "log", "pow", "sin", "sqrt"), (torch.float64,)),
    "gelu": (torch.float32, torch.bfloat16),
    "tanh": (torch.float32,),
}


def promote(a: Operand, b: Operand) -> torch.dtype:
    def stand_in(x: Operand) -> torch.Tensor | Number:
        if isinstance(x, View):
            return torch.empty((0,) * min(x.rank, 1), dtype=x.dtype, device="cpu")
        require(isinstance(x, Number) and (isinstance(x, float) or abs(x) < 2**63))
        return x

    return torch.result_type(stand_in(a), stand_in(b))


def floating(dtype: torch.dtype) -> torch.dtype:
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def result_for(steps: Steps, inputs: Sequence[View], dtype: torch.dtype) -> View:
    shape = broadcast(*(x.shape for x in inputs))
    return steps.result(dtype, shape, pointwise_strides(shape, inputs))


def launch(steps: Steps, function: str, inputs: Sequence[View], y: View) -> View:
    """Inputs in float32 may give a 16-bit result, at the cost of one more pass."""
    dtype = inputs[-1].dtype
    require(y.numel <= SMALL or dtype not in SLOWER.get(function, ()))
    if y.dtype in HALVES and dtype != y.dtype:
        require(y.numel <= SMALL)
        return steps.copy(launch(steps, function, inputs, steps.new(dtype, y.shape)), y)
    if function in ACTIVATIONS:
        return steps.run_into([y], "Activation", *inputs, activationType=function)
    return steps.run_into([y], "Elewise", *inputs, elewiseType=function)


def apply(steps: Steps, function: str, dtype: torch.dtype, *operands: Operand, decides: bool = False) -> View:
    inputs = [steps.convert(x, dtype) for x in operands]
    return launch(steps, function, inputs, result_for(steps, inputs, torch.bool if decides else dtype))


def add(function: str, steps: Steps, a: Operand, b: Operand, alpha: Number) -> View:
    dtype = promote(a, b)
    require(type(alpha) is int or (type(alpha) is float and dtype.is_floating_point))
    require(function == "add" or torch.bool not in (promote(a, a), promote(b, b)))
    if alpha == 1:
        return apply(steps, function, dtype, a, b)
    inputs = [steps.convert(x, dtype) for x in (a, b)]
    y = result_for(steps, inputs, dtype)
    require(inputs[1].numel <= SMALL)
    wide = torch.float32 if dtype in HALVES else dtype
    first, second, factor = (steps.convert(x, wide) for x in (*inputs, rounded(alpha, dtype)))
    return launch(steps, function, [first, steps.run("Elewise", second, factor, elewiseType="mul")], y)


rule("add.Tensor", "add_.Tensor", "add.Scalar", "add_.Scalar")(partial(add, "add"))
rule("sub.Tensor", "sub_.Tensor", "sub.Scalar", "sub_.Scalar")(partial(add, "sub"))


@rule("rsub.Tensor", "rsub.Scalar")
def subtract_from(steps: Steps, a: Operand, b: Operand, alpha: Number) -> View:
    return add("sub", steps, b, a, alpha)


def scale(function: str, steps: Steps, a: Operand, b: Operand) -> View:
    dtype = floating(promote(a, b)) if function == "div" else promote(a, b)
    # PyTorch does not round a lone second operand to 16 bits first.
    if isinstance(b, View):
        is_wider = b.dtype != dtype and all(n == 1 or s == 0 for n, s in zip(b.shape, b.strides, strict=True))
    else:
        is_wider = dtype in HALVES and (abs(b) > torch.finfo(dtype).max or rounded(b, dtype) != b)
    if not (dtype in HALVES and is_wider):
        return apply(steps, function, dtype, a, b)
    inputs = [steps.convert(a, dtype), steps.convert(b, torch.float32)]
    return launch(steps, function, [steps.convert(x, torch.float32) for x in inputs], result_for(steps, inputs, dtype))


rule("mul.Tensor", "mul_.Tensor", "mul.Scalar", "mul_.Scalar")(partial(scale, "mul"))
rule("div.Tensor", "div_.Tensor", "div.Scalar", "div_.Scalar")(partial(scale, "div"))


@rule("div.Tensor_mode", "div_.Tensor_mode")
def divide_and_round(steps: Steps, a: Operand, b: Operand, rounding_mode: str | None) -> View:
    if rounding_mode is None:
        return scale("div", steps, a, b)
    require(rounding_mode == "trunc" and not promote(a, b).is_floating_point)
    # A division by zero would be found after some of a had been overwritten.
    require(not steps.is_in_place)
    return apply(steps, "div", promote(a, b), a, b)


@rule("pow.Tensor_Scalar", "pow_.Scalar")
def power(steps: Steps, x: View, exponent: Number) -> View:
    dtype = promote(x, exponent)
    require(dtype.is_floating_point or exponent >= 0)
    x = steps.convert(x, dtype)
    if exponent == 2:
        return apply(steps, "mul", dtype, x, x)
    # These have kernels of their own in PyTorch, which differ from pow at −0 and −inf.
    if dtype not in HALVES and (function := {0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}.get(exponent)):
        return apply(steps, function, dtype, x)
    require(exponent not in (0.5, -0.5, -1))
    require(x.numel <= SMALL or exponent not in (0, 1, 3, -2))
    if exponent == 3:
        square = steps.run("Elewise", x, x, elewiseType="mul")
        return launch(steps, "mul", [square, x], result_for(steps, [x], dtype))
    return launch(steps, "pow", [x, steps.convert(exponent, dtype)], result_for(steps, [x], dtype))


def combine(function: str, steps: Steps, a: Operand, b: Operand) -> View:
    return apply(steps, function, promote(a, b), a, b)


rule("pow.Tensor_Tensor", "pow_.Tensor")(partial(combine, "pow"))
rule("maximum")(partial(combine, "max"))
rule("minimum")(partial(combine, "min"))


def decide(function: str, steps: Steps, *operands: Operand) -> View:
    return apply(steps, function, promote(operands[0], operands[-1]), *operands, decides=True)


def decide_on_bits(function: str, steps: Steps, *operands: Operand) -> View:
    require(promote(operands[0], operands[-1]) == torch.bool)
    return decide(function, steps, *operands)


for _name, _function in {"eq": "equal", "lt": "less", "gt": "greater"}.items():
    rule(f"{_name}.Tensor", f"{_name}.Scalar")(partial(decide, _function))
for _name, _overload in {"and": ".Tensor", "or": ".Tensor", "not": ""}.items():
    rule(f"logical_{_name}")(partial(decide, _name))
    rule(f"bitwise_{_name}{_overload}")(partial(decide_on_bits, _name))


@rule("where.self")
def where(steps: Steps, condition: View, a: Operand, b: Operand) -> View:
    dtype = promote(a, b)
    inputs = [condition, steps.convert(a, dtype), steps.convert(b, dtype)]
    return launch(steps, "where", inputs, result_for(steps, inputs, dtype))


def in_own_dtype(function: str, steps: Steps, x: View) -> View:
    return apply(steps, function, x.dtype, x)


def in_floats(function: str, steps: Steps, x: View) -> View:
    return apply(steps, function, floating(x.dtype), x)


for _name in ("neg", "abs", "relu", "silu"):
    rule(_name, f"{_name}_")(partial(in_own_dtype, _name))
for _name in ("exp", "log", "sqrt", "rsqrt", "reciprocal", "sin", "cos", "tanh", "erf", "sigmoid"):
    rule(_name, f"{_name}_")(partial(in_floats, _name))


@rule("gelu")
def gelu(steps: Steps, x: View, approximate: str) -> View:
    require(approximate in ("none", "tanh"))
    return in_own_dtype("gelu" if approximate == "none" else "gelu_tanh", steps, x)
