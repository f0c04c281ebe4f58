"""PyTorch's conventions, in terms of our operations. Each rule declines a call that PyTorch would refuse."""

from mki.torch._rules import moves, pointwise, products, rows

__all__ = ["moves", "pointwise", "products", "rows"]
