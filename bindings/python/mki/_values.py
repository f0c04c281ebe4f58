"""The tensors of a program that is being recorded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mki import _core
from mki._calling import FUNCTIONS
from mki._libraries import Symbolic

if TYPE_CHECKING:
    from mki._program import Program


@dataclass(frozen=True)
class Extent:
    """`fixed + per_token * tokens`. Arithmetic on `mki.TOKENS` gives these."""

    fixed: int
    per_token: int

    @staticmethod
    def of(extent: ExtentLike) -> Extent:
        if isinstance(extent, Extent):
            return extent
        if isinstance(extent, int | np.integer):
            return Extent(int(extent), 0)
        if extent == "tokens":
            return TOKENS
        raise TypeError(f'an extent is {extent!r}, needs an integer, "tokens", or arithmetic on mki.TOKENS')

    def __add__(self, other: ExtentLike) -> Extent:
        return Extent(self.fixed + Extent.of(other).fixed, self.per_token + Extent.of(other).per_token)

    def __sub__(self, other: ExtentLike) -> Extent:
        return self + Extent.of(other) * -1

    def __mul__(self, factor: int) -> Extent:
        return Extent(self.fixed * factor, self.per_token * factor)

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        factor = "" if self.per_token == 1 else f"{self.per_token}*"
        return f"{factor}tokens{f'{self.fixed:+}' if self.fixed else ''}" if self.per_token else str(self.fixed)

    def pair(self) -> tuple[int, int]:
        return self.fixed, self.per_token

    def json(self) -> int | str:
        return repr(self) if self.per_token else self.fixed


ExtentLike = int | str | Extent
TOKENS = Extent(0, 1)


class Value(Symbolic):
    """A tensor of a `Program`. The typed functions record a call when they get one. Views cost nothing in a run."""

    __slots__ = ("name", "program", "recorded")
    __array_ufunc__ = None  # so that `array * value` comes here

    def __init__(self, program: Program, name: str, recorded: _core.RecordedValue) -> None:
        self.program, self.name, self.recorded = program, name, recorded

    @property
    def dtype(self) -> str:
        return self.recorded.dtype

    @property
    def shape(self) -> tuple[int | Extent, ...]:
        return tuple(Extent(fixed, per_token) if per_token else fixed for fixed, per_token in self.recorded.extents)

    def reshape(self, *shape: ExtentLike | Sequence[ExtentLike]) -> Value:
        """The same elements in the same order. One extent may be -1. A layout that would need a copy is an error."""
        dims = [Extent.of(extent) for extent in _spread(shape)]
        recorded = self.program.recorder.reshape(self.recorded, [extent.pair() for extent in dims])
        return self.program.add_view(self, recorded, view="reshape", dims=[extent.json() for extent in dims])

    def narrow(self, axis: int, start: ExtentLike, length: ExtentLike) -> Value:
        """`length` elements of one axis. A negative `start` counts from the end."""
        first, count = Extent.of(start), Extent.of(length)
        recorded = self.program.recorder.narrow(self.recorded, axis, first.pair(), count.pair())
        return self.program.add_view(self, recorded, view="narrow", axis=axis, start=first.json(), length=count.json())

    def permute(self, *axes: int | Sequence[int]) -> Value:
        recorded = self.program.recorder.permute(self.recorded, _spread(axes))
        return self.program.add_view(self, recorded, view="permute", axes=_spread(axes))

    def record(self, name: str, inputs: Sequence[Any], values: Sequence[Any], options: dict[str, Any]) -> Any:
        return self.program.add_call(FUNCTIONS[name], inputs, values, options)

    def repeat_for_each_row(self, number: float, dtype: str) -> Value:
        fixed, per_token = self.recorded.extents[0]
        one = self.program.add_number(number, dtype)
        most: Value = self.record("expand", (one,), ([fixed + per_token * self.program.max_tokens],), {})
        return most.narrow(0, 0, Extent(fixed, per_token))

    def _apply(self, name: str, a: object, b: object) -> Value:
        result: Value = self.record(name, (a, b), (), {})
        return result

    def __add__(self, other: object) -> Value:
        return self._apply("add", self, other)

    def __sub__(self, other: object) -> Value:
        return self._apply("sub", self, other)

    def __rsub__(self, other: object) -> Value:
        return self._apply("sub", other, self)

    def __mul__(self, other: object) -> Value:
        return self._apply("mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __bool__(self) -> bool:
        raise TypeError("a value of a program has no elements until the program runs")

    def __repr__(self) -> str:
        return f"<mki.Value {self.name} {self.dtype}{list(self.shape)}>"


def _spread(arguments: Any) -> list[Any]:
    return list(arguments[0] if len(arguments) == 1 and isinstance(arguments[0], list | tuple) else arguments)
