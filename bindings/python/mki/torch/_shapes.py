"""Output shapes for PyTorch's symbolic sizes, from an operation's own `InferShape`, which takes only numbers.

An output's extent is linear in the inputs' extents. So each symbolic extent is doubled and tripled in turn, to see how
the outputs follow. One that the operation does not let vary is fixed at its present value.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import optimization_hint

from mki import _core


class Call:
    def __init__(self, operation: str, inputs: list[Any], params: dict[str, Any]) -> None:
        self.operation, self.inputs, self.params = operation, inputs, params
        sizes = [size for each in inputs if isinstance(each, torch.Tensor) for size in each.shape]
        self.symbols = {str(size): size for size in sizes if isinstance(size, torch.SymInt)}
        self.hints = {name: optimization_hint(size) for name, size in self.symbols.items()}

    def infer(self, scaled: Sequence[str] = (), factor: int = 1) -> tuple[_core.TensorDesc, ...]:
        def describe(tensor: torch.Tensor) -> _core.TensorDesc:
            shape = [self.hints.get(str(size), size) * (factor if str(size) in scaled else 1) for size in tensor.shape]
            return _core.TensorDesc(tensor.dtype, shape)

        descs = [describe(each) if isinstance(each, torch.Tensor) else each for each in self.inputs]
        return _core.infer_outputs(self.operation, *descs, **self.params)

    def extents(self, scaled: Sequence[str] = (), factor: int = 1) -> list[int]:
        return [extent for desc in self.infer(scaled, factor) for extent in desc.shape]

    def growth(self, scaled: Sequence[str]) -> list[int] | None:
        """What each output extent gains when those symbols double, or None if they cannot vary."""
        try:
            once, twice, thrice = (self.extents(scaled, factor) for factor in (1, 2, 3))
        except (ValueError, MemoryError):
            return None
        steps = [b - a for a, b in zip(once, twice, strict=True)]
        is_linear = thrice == [extent + step for extent, step in zip(twice, steps, strict=True)]
        return steps if is_linear and self.operation != "SliceOperation" else None  # a slice stops growing at its end


def infer_outputs(operation: str, inputs: list[Any], params: dict[str, Any]) -> list[tuple[torch.dtype, list[Any]]]:
    call = Call(operation, inputs, params)
    symbols, hints, growth = call.symbols, call.hints, call.growth
    sizes: list[Any] = call.extents()
    for hint in set(hints.values()):
        alike = [name for name in symbols if hints[name] == hint]
        groups = [[name] for name in alike] if all(growth([name]) is not None for name in alike) else [alike]
        for group in groups:
            first, steps = symbols[group[0]], growth(group)
            for name in group:
                torch._check(symbols[name] == (hint if steps is None else first))
            for place, step in enumerate(steps or ()):
                if step != 0:
                    slope = Fraction(step, hint)
                    sizes[place] += first * slope.numerator // slope.denominator - step
    remaining = iter(sizes)
    return [(getattr(torch, desc.dtype), [next(remaining) for _ in desc.shape]) for desc in call.infer()]
