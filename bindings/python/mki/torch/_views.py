"""Tensors as the rules see them, with no data, and the strides that PyTorch gives to results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

Numbers = tuple[int, ...]


class DeclineError(Exception):
    """The call is left to PyTorch: it is invalid, or we would be wrong or slower."""


def require(condition: object) -> None:
    if not condition:
        raise DeclineError


@dataclass(frozen=True)
class View:
    """`memory` counts through the tensor arguments of a call, and then through the tensors that its rule makes."""

    memory: int
    dtype: torch.dtype
    shape: Numbers
    strides: Numbers
    offset: int = 0

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    def has_strides(self, strides: Numbers) -> bool:
        """The stride of an axis of extent 1 does not count."""
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, strides, strict=True))

    def is_contiguous(self) -> bool:
        return self.has_strides(dense_strides(self.shape))

    def is_dense(self) -> bool:
        """Whether its elements lie side by side, in any order."""
        return self.has_strides(dense_strides(self.shape, sorted(range(self.rank), key=self.strides.__getitem__)))

    def axis(self, dim: int) -> int:
        require(-self.rank <= dim < self.rank)
        return dim % self.rank

    def expand(self, shape: Numbers) -> "View":
        require(broadcast(self.shape, shape) == shape)
        kept = (0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True))
        return replace(self, shape=shape, strides=(*[0] * (len(shape) - self.rank), *kept))

    def narrow(self, axis: int, start: int, length: int) -> "View":
        shape = (*self.shape[:axis], length, *self.shape[axis + 1 :])
        return replace(self, shape=shape, offset=self.offset + start * self.strides[axis])

    def reshape(self, shape: Numbers) -> "View":
        require(self.is_contiguous())
        return replace(self, shape=shape, strides=dense_strides(shape))


def broadcast(*shapes: Numbers) -> Numbers:
    rank = max(map(len, shapes))
    extents = [set(axis) - {1} for axis in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)]
    require(all(len(choices) <= 1 for choices in extents))
    return tuple(min(choices, default=1) for choices in extents)


def dense_strides(shape: Numbers, order: Sequence[int] | None = None) -> Numbers:
    """`order` lists the axes from the innermost. By default they are row-major."""
    strides = [0] * len(shape)
    stride = 1
    for axis in reversed(range(len(shape))) if order is None else order:
        strides[axis] = stride
        stride *= shape[axis]
    return tuple(strides)


def _stride_order(shape: Numbers, all_strides: Sequence[Numbers]) -> list[int]:
    """The axes from the innermost, as the first tensor that tells two of them apart has them."""

    def belongs_outside(inner: int, outer: int) -> bool | None:
        for strides in all_strides:
            a, b = strides[inner], strides[outer]
            if a and b and (a != b or shape[inner] > shape[outer]):
                return a >= b
        return None

    # No total order, so the result depends on the sort: PyTorch's is by insertion, and steps over undecided pairs.
    order = list(reversed(range(len(shape))))
    for start in range(1, len(shape)):
        moving = start
        for place in reversed(range(start)):
            verdict = belongs_outside(order[place], order[moving])
            if verdict:
                order[place], order[moving], moving = order[moving], order[place], place
            elif verdict is not None:
                break
    return order


def preserved_strides(x: View) -> Numbers:
    """Those of `torch.empty_like(x)`."""
    return x.strides if x.is_dense() else dense_strides(x.shape, _stride_order(x.shape, [x.strides]))


def pointwise_strides(shape: Numbers, inputs: Sequence[View]) -> Numbers:
    """Those of the result of a pointwise operation."""
    if all(x.shape == shape for x in inputs):
        for order in [None, *([(1, 3, 2, 0)] if len(shape) == 4 else [])]:  # contiguous, or channels last
            if all(x.has_strides(dense_strides(shape, order)) for x in inputs):
                return dense_strides(shape, order)
        if inputs[0].is_dense() and all(x.strides == inputs[0].strides for x in inputs):
            return inputs[0].strides

    def spread(x: View) -> Numbers:
        new = len(shape) - x.rank
        return (0,) * new + tuple(s if n == m else 0 for n, m, s in zip(x.shape, shape[new:], x.strides, strict=True))

    return dense_strides(shape, _stride_order(shape, [spread(x) for x in inputs]))
