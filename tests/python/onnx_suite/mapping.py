"""ONNX's operators as calls of mki. NumPy only makes views and indices: every result comes from `mki.run`.

A function takes a node's inputs by position and its attributes by name, so an attribute that it lacks is an error.
It returns the outputs, with None for one that mki does not have.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

import mki

Array = NDArray[Any]
Operator = Callable[..., Any]


def elewise(function: str, *inputs: Array | float) -> Array:
    return mki.run("Elewise", *inputs, elewiseType=function)


def folded(function: str, first: Array, *rest: Array) -> Array:
    return reduce(partial(elewise, function), rest, first) if rest else mki.run("Copy", first)


def or_equal(function: str, a: Array, b: Array) -> Array:
    return elewise("or", elewise(function, a, b), elewise("equal", a, b))


def cast_like(x: Array, like: Array, *, saturate: int = 1, **_for_other_8_bit_floats: object) -> Array:
    """mki saturates in E4M3 and overflows in E5M2. ONNX does either in both."""
    if like.dtype.name == "float8_e5m2" and saturate:
        x = clip(x, np.array(-57344, x.dtype), np.array(57344, x.dtype))
    if like.dtype.name == "float8_e4m3fn" and not saturate:
        overflows = mki.run("Elewise", mki.run("Elewise", x, elewiseType="abs"), 464, elewiseType="greater")
        x = mki.run("MaskedFill", x, overflows, value=np.nan)
    return mki.run("Elewise", x, elewiseType="cast", outDtype=like.dtype)


def cast(x: Array, *, to: int, **attributes: Any) -> Array:
    return cast_like(x, np.empty(0, onnx.helper.tensor_dtype_to_np_dtype(to)), **attributes)


def clip(x: Array, low: Array | None = None, high: Array | None = None) -> Array:
    raised = mki.run("Copy", x) if low is None else elewise("max", x, low)
    return raised if high is None else elewise("min", raised, high)


def activation(function: str, x: Array) -> Array:
    return mki.run("Activation", x, activationType=function)


def gelu(x: Array, *, approximate: str = "none") -> Array:
    return activation({"none": "gelu", "tanh": "gelu_tanh"}[approximate], x)


def swish(x: Array, *, alpha: float = 1) -> Array:
    return elewise("div", activation("silu", elewise("mul", x, alpha)), alpha)


def reduced(function: str, x: Array, axes: Any = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Array:
    if len(axes) == 0 and noop_with_empty_axes:
        return mki.run("Copy", x)
    return mki.run("Reduce", x, reduceType=function, axes=np.asarray(axes).tolist(), keepDims=bool(keepdims))


def global_pool(function: str, x: Array) -> Array:
    return reduced(function, x, range(2, x.ndim))


def arg_extreme(function: str, x: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Array:
    if not select_last_index:
        return reduced(function, x, [axis], keepdims=keepdims)
    backwards = mki.run("Slice", x, starts=[-1], ends=[-(2**63)], axes=[axis], steps=[-1])
    return elewise("sub", x.shape[axis] - 1, reduced(function, backwards, [axis], keepdims=keepdims))


def cumsum(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Array:
    return mki.run("Cumsum", x, axis=axis.item(), exclusive=bool(exclusive), reverse=bool(reverse))


def top_k(x: Array, k: Array, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Array, Array]:
    return mki.run("TopK", x, k=k.item(), axis=axis, largest=bool(largest))


def constant_of_shape(dims: Array, *, value: Array | None = None) -> Array:
    return mki.run("Fill", value, dims=dims.tolist())


def sliced(x: Array, *lists: Array | None) -> Array:
    named = zip(("starts", "ends", "axes", "steps"), lists, strict=False)
    return mki.run("Slice", x, **{name: values.tolist() for name, values in named if values is not None})


def split(x: Array, sizes: Array | None = None, *, axis: int = 0, num_outputs: int) -> tuple[Array, ...]:
    if sizes is None:
        extent = x.shape[axis]
        sizes = np.diff(np.minimum(np.arange(num_outputs + 1) * math.ceil(extent / num_outputs), extent))
    return mki.run("Split", x, axis=axis, sizes=sizes.tolist())


def tile(x: Array, repeats: Array) -> Array:
    dims = np.column_stack([repeats, x.shape]).ravel().tolist()
    return mki.run("Expand", np.expand_dims(x, tuple(range(0, 2 * x.ndim, 2))), dims=dims).reshape(repeats * x.shape)


def trilu(x: Array, k: Array | int = 0, *, upper: int = 1) -> Array:
    diagonal = elewise("sub", np.arange(x.shape[-1]), np.arange(x.shape[-2])[:, None])
    return mki.run("MaskedFill", x, elewise("less" if upper else "greater", diagonal, k), value=0)


def gather(operation: str, x: Array, indices: Array, *, axis: int = 0) -> Array:
    return mki.run(operation, x, indices, axis=axis, wrapNegative=True)


def scatter(x: Array, indices: Array, updates: Array, *, axis: int = 0, reduction: str = "none") -> Array:
    return mki.run("ScatterElements", x, indices, updates, axis=axis, reduction=reduction, wrapNegative=True)


def mat_mul(a: Array, b: Array) -> Array:
    product = mki.run("MatMul", a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    return product.squeeze(tuple(axis for axis, operand in ((-2, a), (-1, b)) if operand.ndim == 1))


def gemm(a: Array, b: Array, c: Array | None = None, *, alpha: float = 1, beta: float = 1, **flags: int) -> Array:
    a = elewise("mul", a, alpha)
    bias = None if c is None else elewise("mul", c, beta)
    if flags == {"transB": 1} and (bias is None or bias.size == b.shape[0]):  # how a linear layer is exported
        return mki.run("Linear", a, mki.run("PackWeight", b), None if bias is None else bias.ravel())
    names = {"transA": "transposeA", "transB": "transposeB"}
    return mki.run("MatMul", a, b, bias, **{names[name]: bool(flag) for name, flag in flags.items()})


def norm(kind: str, x: Array, weight: Array, bias: Array | None = None, *, axis: int = -1, **epsilon: float) -> Array:
    return mki.run("Norm", x, weight, bias, normType=kind, beginAxis=axis, **epsilon)


def group_norm(x: Array, weight: Array, bias: Array, *, num_groups: int | None = None, **epsilon: float) -> Array:
    groups = x.reshape(x.shape[0], num_groups or x.shape[1], -1)
    channels = mki.run("Norm", groups, normType="layer_norm", **epsilon).reshape(*x.shape[:2], -1)
    return elewise("add", elewise("mul", channels, weight[:, None]), bias[:, None]).reshape(x.shape)


def heads_first(x: Array, heads: int) -> Array:
    """A view as [B, H, S, D] of that or of [B, S, H · D]."""
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def in_layout_of(given: Array, y: Array) -> Array:
    return y if given.ndim == 4 else y.swapaxes(1, 2).reshape(*given.shape[:2], -1)


def rotary_embedding(
    x: Array,
    cos: Array,
    sin: Array,
    positions: Array | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,  # the width of `cos` says the same
) -> Array:
    tokens = heads_first(x, num_heads).swapaxes(1, 2)
    turned = mki.run(
        "Rope",
        tokens.reshape(-1, *tokens.shape[2:]),
        cos=cos.reshape(-1, cos.shape[-1]),
        sin=sin.reshape(-1, sin.shape[-1]),
        positions=np.arange(math.prod(tokens.shape[:2])) if positions is None else positions.ravel(),
        pairing="neighbours" if interleaved else "halves",
    )
    return in_layout_of(x, turned.reshape(tokens.shape).swapaxes(1, 2))


def tensor_scatter(cache: Array, update: Array, starts: Array, *, mode: str = "linear") -> Array:
    """Each sequence of the batch is one page."""
    batch, length, width = cache.shape[0], *cache.shape[-2:]
    pages = cache.reshape(batch, -1, length, width).swapaxes(1, 2)
    tokens = update.reshape(batch, pages.shape[2], -1, width).swapaxes(1, 2).reshape(-1, *pages.shape[2:])
    places = starts[:, None] + np.arange(update.shape[-2])
    slots = np.arange(batch)[:, None] * length + (places % length if mode == "circular" else places)
    written, _ = mki.run("KvCacheWrite", tokens, tokens, pages.copy(), pages.copy(), slots.ravel())
    return written.swapaxes(1, 2).reshape(cache.shape)


def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    past_k: Array | None = None,
    past_v: Array | None = None,
    lengths: Array | None = None,
    *,
    is_causal: int = 0,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    qk_matmul_output_mode: int = 0,
    **scale_and_softcap: float,
) -> tuple[Array, Array, Array, None]:
    queries, k, v = heads_first(q, q_num_heads), heads_first(k, kv_num_heads), heads_first(v, kv_num_heads)
    past = 0 if past_k is None else past_k.shape[2]
    if past:
        k, v = mki.run("Concat", past_k, k, axis=2), mki.run("Concat", past_v, v, axis=2)
    seen = k.shape[2] if mask is None else mask.shape[-1]
    if is_causal:  # ONNX aligns the first query with the first new key, and mki the last query with the last key
        seen = min(seen, past + queries.shape[2])
    if lengths is not None:
        is_kept = elewise("less", np.arange(mask.shape[-1]), lengths[:, None, None, None])
        mask = elewise("where", is_kept, mask, -math.inf)
    inputs = queries, k[:, :, :seen], v[:, :, :seen], None if mask is None else mask[..., :seen]
    y = mki.run("Attention", *inputs, causal=bool(is_causal), **scale_and_softcap)
    return in_layout_of(q, y), k, v, None


def one_slot_each(batch: int, length: int, has_past: bool) -> tuple[Array, Array, Array]:
    writes = np.full((batch, length), -1)
    writes[:, -1] = np.arange(batch)
    return np.arange(batch + 1) * length, np.arange(batch) if has_past else np.full(batch, -1), writes.ravel()


def causal_conv(
    x: Array, weight: Array, bias: Array | None = None, past: Array | None = None, *, activation: str = "none"
) -> tuple[Array, Array]:
    batch, channels, length = x.shape
    state = np.empty((batch, channels, weight.shape[2] - 1), x.dtype) if past is None else mki.run("Copy", past)
    tokens = mki.run("Copy", x.mT).reshape(-1, channels)
    slots = one_slot_each(batch, length, past is not None)
    y, _ = mki.run("CausalConv", tokens, weight[:, 0], bias, state.mT, *slots, silu=activation != "none")
    return y.reshape(batch, length, channels).mT, state


def linear_attention(
    q: Array,
    k: Array,
    v: Array,
    past: Array | None = None,
    decay: Array | None = None,
    beta: Array | None = None,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    update_rule: str = "gated_delta",
    scale: float = 0,
) -> tuple[Array, Array]:
    """In ONNX several heads of q may share a state. In mki each has its own, so the shared ones are repeated."""
    batch, length, _ = q.shape
    group = q_num_heads // kv_num_heads

    def repeated(x: Array) -> Array:
        return mki.run("Gather", x, np.arange(q_num_heads) // group, axis=1)

    def gate(x: Array | None, default: float) -> Array:
        x = np.array([[[default]]], np.float32) if x is None else mki.run("Elewise", x, **TO_FLOAT32)
        x = np.broadcast_to(x, (batch, length, max(x.shape[2], kv_num_heads)))
        heads = repeated(x.reshape(batch * length, kv_num_heads, -1))
        return heads[..., 0] if heads.shape[2] == 1 else heads

    k, v = (repeated(x.reshape(batch * length, kv_num_heads, -1)) for x in (k, v))
    state = np.empty((batch, q_num_heads, k.shape[2], v.shape[2]), np.float32)
    if past is not None:
        state = repeated(mki.run("Elewise", past, **TO_FLOAT32))
    inputs = q.reshape(k.shape), k, v, gate(decay, 0), gate(beta, 1), state
    slots = one_slot_each(batch, length, past is not None)
    y, _ = mki.run("LinearAttention", *inputs, *slots, delta="delta" in update_rule, scale=scale or None)
    return y.reshape(batch, length, -1), cast_like(state[:, ::group], q if past is None else past)


TO_FLOAT32 = {"elewiseType": "cast", "outDtype": "float32"}
SAME_NAME_IN_ELEWISE = (
    *("Add", "Sub", "Mul", "Div", "Pow", "Equal", "Less", "Greater", "And", "Or", "Not", "Where"),
    *("Neg", "Abs", "Exp", "Log", "Sqrt", "Reciprocal", "Sin", "Cos", "Tanh", "Erf"),
)

OPERATORS: dict[str, Operator] = {
    **{name: partial(elewise, name.lower()) for name in SAME_NAME_IN_ELEWISE},
    **{f"Reduce{name}": partial(reduced, name.lower()) for name in ("Sum", "Mean", "Max", "Min")},
    "ArgMax": partial(arg_extreme, "argmax"),
    "ArgMin": partial(arg_extreme, "argmin"),
    "Attention": attention,
    "Cast": cast,
    "CastLike": cast_like,
    "CausalConvWithState": causal_conv,
    "Clip": clip,
    "Concat": partial(mki.run, "Concat"),
    "ConstantOfShape": constant_of_shape,
    "CumSum": cumsum,
    "Expand": lambda x, dims: mki.run("Expand", x, dims=dims.tolist()),
    "Gather": partial(gather, "Gather"),
    "GatherElements": partial(gather, "GatherElements"),
    "Gelu": gelu,
    "Gemm": gemm,
    "GlobalAveragePool": partial(global_pool, "mean"),
    "GlobalMaxPool": partial(global_pool, "max"),
    "GreaterOrEqual": partial(or_equal, "greater"),
    "GroupNormalization": group_norm,
    "Identity": partial(mki.run, "Copy"),
    "InstanceNormalization": group_norm,
    "LayerNormalization": lambda *inputs, **attributes: (norm("layer_norm", *inputs, **attributes), None, None),
    "LessOrEqual": partial(or_equal, "less"),
    "LinearAttention": linear_attention,
    "LogSoftmax": partial(mki.run, "Softmax", log=True),
    "MatMul": mat_mul,
    "Max": partial(folded, "max"),
    "Mean": lambda *inputs: elewise("div", folded("add", *inputs), len(inputs)),
    "Min": partial(folded, "min"),
    "Relu": partial(activation, "relu"),
    "RMSNormalization": partial(norm, "rms_norm"),
    "RotaryEmbedding": rotary_embedding,
    "Scatter": scatter,
    "ScatterElements": scatter,
    "Sigmoid": partial(activation, "sigmoid"),
    "Slice": sliced,
    "Softmax": partial(mki.run, "Softmax"),
    "Softplus": partial(activation, "softplus"),
    "Split": split,
    "Sum": partial(folded, "add"),
    "Swish": swish,
    "TensorScatter": tensor_scatter,
    "Tile": tile,
    "TopK": top_k,
    "Transpose": partial(mki.run, "Transpose"),
    "Trilu": trilu,
    "Xor": lambda a, b: elewise("not", elewise("equal", a, b)),
}

# These compute nothing. They join the operators above in the cases that spell a function out as a graph.
GLUE: dict[str, Operator] = {
    "Constant": lambda **value: np.asarray(*value.values(), np.float32 if "value_float" in value else None),
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Reshape": lambda x, dims: x.reshape([extent or x.shape[axis] for axis, extent in enumerate(dims)]),
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Size": lambda x: np.array(x.size),
    "Squeeze": lambda x, axes: x.squeeze(tuple(axes.ravel())),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes.ravel())),
}
