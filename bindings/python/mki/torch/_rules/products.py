"""Matrix products and attention."""

from functools import partial

import torch

from mki.torch._recipe import SMALL, Number, Steps, rule
from mki.torch._views import View, broadcast, preserved_strides, require

# Up to this many rows, a product is bound by memory, whatever the instructions.
FEW_ROWS = 8


def has_quicker_instructions(dtype: torch.dtype) -> bool:
    """PyTorch multiplies 16-bit numbers on AMX where the processor has it. Our own kernels do not."""
    return dtype != torch.float32 and bool(torch.cpu._is_amx_tile_supported())


def multiply(rank: int, steps: Steps, a: View, b: View, bias: View | None = None) -> View:
    require(a.rank == b.rank == rank and a.shape[:-2] == b.shape[:-2] and a.numel and b.numel)
    rows, (depth, columns) = a.shape[-2], b.shape[-2:]
    require(a.numel <= SMALL or max(depth, columns) > 3)  # such a row fills few of a vector's lanes
    require(a.numel <= SMALL or rows <= FEW_ROWS or not has_quicker_instructions(a.dtype))
    return steps.run("MatMul", a, b, bias)


def multiply_and_add(rank: int, steps: Steps, bias: View, a: View, b: View, beta: Number, alpha: Number) -> View:
    require(bias.dtype == a.dtype and isinstance(alpha, Number) and isinstance(beta, Number))
    if alpha == beta == 1:
        return multiply(rank, steps, a, b, bias)
    require(alpha != 0)  # BLAS would not read a and b, and so would not pass on their NaNs
    product = multiply(rank, steps, a, b)
    require(broadcast(bias.shape, product.shape) == product.shape)
    if alpha == 1 and beta == 0:
        return product
    require(a.dtype == torch.float32 and product.numel <= SMALL)
    scaled = steps.run("Elewise", product, steps.convert(alpha, a.dtype), elewiseType="mul")
    if beta == 0:
        return scaled
    offset = steps.run("Elewise", bias, steps.convert(beta, a.dtype), elewiseType="mul")
    return steps.run("Elewise", scaled, offset, elewiseType="add")


for _rank, _product, _sum in ((2, "mm", "addmm"), (3, "bmm", "baddbmm")):
    rule(_product)(partial(multiply, _rank))
    rule(_sum)(partial(multiply_and_add, _rank))


@rule("scaled_dot_product_attention")
def attention(
    steps: Steps,
    q: View,
    k: View,
    v: View,
    mask: View | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> View:
    # Past these, PyTorch takes another way, whose result has other strides.
    require(q.rank == k.rank == v.rank == 4 and q.strides[3] == k.strides[3] == v.strides[3] == 1 and dropout == 0)
    require(torch.backends.cuda.flash_sdp_enabled())  # which, whatever its name, is the switch for CPUs too
    require(q.dtype == k.dtype == v.dtype and k.shape == v.shape and k.numel)
    require(enable_gqa or q.shape[1] == k.shape[1])
    require(mask is None or (mask.rank in (2, 4) and mask.dtype in (torch.bool, q.dtype) and not is_causal))
    queries, keys = q.shape[2], k.shape[2]
    require(q.numel <= SMALL or queries <= FEW_ROWS or not has_quicker_instructions(q.dtype))
    y = steps.new(q.dtype, q.shape, preserved_strides(q))
    if not is_causal:
        return steps.run_into([y], "Attention", q, k, v, mask, scale=scale)
    # `is_causal` aligns the first query with the first key, and ours the last with the last: they agree on a square.
    side = min(queries, keys)
    square_y, *square = (x.narrow(2, 0, side) for x in (y, q, k, v))
    steps.run_into([square_y], "Attention", *square, scale=scale, causal=True)
    if queries > keys:
        later_y, later_q = (x.narrow(2, side, queries - side) for x in (y, q))
        steps.run_into([later_y], "Attention", later_q, k, v, scale=scale)
    return y
