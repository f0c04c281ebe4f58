# Generated from params/include/asdops/params/ by: ./dev build && ./dev exec python scripts/python_functions.py
# ruff: noqa: E501
"""A typed function for each operation, and for each function of Elewise, Activation, Norm and Reduce."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from mki._calling import Function, Options, as_tuple, call, flattened, for_each_row, is_number

if TYPE_CHECKING:
    from collections.abc import Sequence

    from typing_extensions import Unpack

    from mki._core import Array, PackedWeight
    from mki._values import Value

    Tensor = Array | Value

A = TypeVar("A", bound="Tensor")

__all__ = [
    "abs",
    "activation",
    "add",
    "adjust_logits",
    "all_gather",
    "all_reduce",
    "argmax",
    "argmin",
    "attention",
    "broadcast",
    "cast",
    "causal_conv",
    "concat",
    "copy",
    "cos",
    "cumsum",
    "div",
    "elewise",
    "embedding_backward",
    "equal",
    "erf",
    "exp",
    "expand",
    "export_weight",
    "fill",
    "gather",
    "gather_elements",
    "geglu",
    "geglu_erf",
    "gelu",
    "gelu_tanh",
    "greater",
    "grouped_linear",
    "import_weight",
    "kv_cache_write",
    "layer_norm",
    "less",
    "linear",
    "linear_attention",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "masked_fill",
    "matmul",
    "max",
    "maximum",
    "mean",
    "merge_attention",
    "min",
    "minimum",
    "moe_route",
    "mul",
    "multinomial",
    "neg",
    "norm",
    "pack_weight",
    "paged_attention",
    "pow",
    "ragged_attention",
    "reciprocal",
    "reduce",
    "reduce_scatter",
    "relu",
    "relu2",
    "rms_norm",
    "rope",
    "rsqrt",
    "sample",
    "scatter_elements",
    "sigmoid",
    "silu",
    "sin",
    "slice",
    "softmax",
    "softplus",
    "split",
    "sqrt",
    "sub",
    "sum",
    "swiglu",
    "tanh",
    "top_k",
    "transpose",
    "verify_draft",
    "where",
]

_activation = Function(
    "activation",
    "ActivationOperation",
    {},
    ("x", "up"),
    {"activation_type": "activationType", "alpha": "alpha", "limit": "limit", "up_offset": "upOffset"},
    "one",
    (),
)


def activation(
    x: A,
    up: Tensor | None = None,
    *,
    activation_type: Literal[
        "relu", "sigmoid", "silu", "gelu", "gelu_tanh", "swiglu", "geglu", "softplus", "relu2", "geglu_erf"
    ],
    alpha: float = 1.0,
    limit: float | None = None,
    up_offset: float = 0.0,
    **options: Unpack[Options],
) -> A:
    """`x, up? → y`. Applies an activation function to each element of a float tensor.

    | `activationType`, after `ACTIVATION_` | y |
    |---|---|
    | `RELU` | max(x, 0) |
    | `SIGMOID` | 1 / (1 + exp(−x)) |
    | `SILU` | x · sigmoid(x) |
    | `GELU` | x · (1 + erf(x / √2)) / 2 |
    | `GELU_TANH` | x · (1 + tanh(√(2/π) · (x + 0.044715 x³))) / 2 |
    | `SOFTPLUS` | log(1 + exp(x)), without overflow |
    | `RELU2` | max(x, 0)² |
    | `SWIGLU` | `SILU`(gate) · up |
    | `GEGLU` | `GELU_TANH`(gate) · up |
    | `GEGLU_ERF` | `GELU`(gate) · up |

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.

    activation_type: The function. It must be set.
    alpha: The slope of the sigmoid in `SWIGLU`. It is finite.
    limit: The largest gate and magnitude of up in `SWIGLU`: 0 or more.
    up_offset: Is added to up in `SWIGLU`. It is finite.
    """
    return call(_activation, (x, up), (activation_type, alpha, limit, up_offset), options)


_relu = Function("relu", "ActivationOperation", {"activationType": "ACTIVATION_RELU"}, ("x",), {}, "one", ())


def relu(x: A, **options: Unpack[Options]) -> A:
    """`ACTIVATION_RELU` of `activation`.

    y: max(x, 0)

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_relu, (x,), (), options)


_sigmoid = Function("sigmoid", "ActivationOperation", {"activationType": "ACTIVATION_SIGMOID"}, ("x",), {}, "one", ())


def sigmoid(x: A, **options: Unpack[Options]) -> A:
    """`ACTIVATION_SIGMOID` of `activation`.

    y: 1 / (1 + exp(−x))

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_sigmoid, (x,), (), options)


_silu = Function("silu", "ActivationOperation", {"activationType": "ACTIVATION_SILU"}, ("x",), {}, "one", ())


def silu(x: A, **options: Unpack[Options]) -> A:
    """`ACTIVATION_SILU` of `activation`.

    y: x · sigmoid(x)

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_silu, (x,), (), options)


_gelu = Function("gelu", "ActivationOperation", {"activationType": "ACTIVATION_GELU"}, ("x",), {}, "one", ())


def gelu(x: A, **options: Unpack[Options]) -> A:
    """`ACTIVATION_GELU` of `activation`.

    y: x · (1 + erf(x / √2)) / 2

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_gelu, (x,), (), options)


_gelu_tanh = Function(
    "gelu_tanh", "ActivationOperation", {"activationType": "ACTIVATION_GELU_TANH"}, ("x",), {}, "one", ()
)


def gelu_tanh(x: A, **options: Unpack[Options]) -> A:
    """`ACTIVATION_GELU_TANH` of `activation`.

    y: x · (1 + tanh(√(2/π) · (x + 0.044715 x³))) / 2

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_gelu_tanh, (x,), (), options)


_swiglu = Function(
    "swiglu",
    "ActivationOperation",
    {"activationType": "ACTIVATION_SWIGLU"},
    ("x", "up"),
    {"alpha": "alpha", "limit": "limit", "up_offset": "upOffset"},
    "one",
    (),
)


def swiglu(
    x: A,
    up: Tensor | None = None,
    *,
    alpha: float = 1.0,
    limit: float | None = None,
    up_offset: float = 0.0,
    **options: Unpack[Options],
) -> A:
    """`ACTIVATION_SWIGLU` of `activation`.

    y: `SILU`(gate) · up

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.

    alpha: The slope of the sigmoid in `SWIGLU`. It is finite.
    limit: The largest gate and magnitude of up in `SWIGLU`: 0 or more.
    up_offset: Is added to up in `SWIGLU`. It is finite.
    """
    return call(_swiglu, (x, up), (alpha, limit, up_offset), options)


_geglu = Function("geglu", "ActivationOperation", {"activationType": "ACTIVATION_GEGLU"}, ("x", "up"), {}, "one", ())


def geglu(x: A, up: Tensor | None = None, **options: Unpack[Options]) -> A:
    """`ACTIVATION_GEGLU` of `activation`.

    y: `GELU_TANH`(gate) · up

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_geglu, (x, up), (), options)


_softplus = Function(
    "softplus", "ActivationOperation", {"activationType": "ACTIVATION_SOFTPLUS"}, ("x",), {}, "one", ()
)


def softplus(x: A, **options: Unpack[Options]) -> A:
    """`ACTIVATION_SOFTPLUS` of `activation`.

    y: log(1 + exp(x)), without overflow

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_softplus, (x,), (), options)


_relu2 = Function("relu2", "ActivationOperation", {"activationType": "ACTIVATION_RELU2"}, ("x",), {}, "one", ())


def relu2(x: A, **options: Unpack[Options]) -> A:
    """`ACTIVATION_RELU2` of `activation`.

    y: max(x, 0)²

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_relu2, (x,), (), options)


_geglu_erf = Function(
    "geglu_erf", "ActivationOperation", {"activationType": "ACTIVATION_GEGLU_ERF"}, ("x", "up"), {}, "one", ()
)


def geglu_erf(x: A, up: Tensor | None = None, **options: Unpack[Options]) -> A:
    """`ACTIVATION_GEGLU_ERF` of `activation`.

    y: `GELU`(gate) · up

    `x, up? → y`. Applies an activation function to each element of a float tensor.

    - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
      x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
    - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
      gpt-oss has 1.702, 7 and 1. No other function takes these three.
    - y may be the same view as an input that has its dims.
    - Results keep their relative accuracy far into the negative tails, and are rounded once.
    - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
    """
    return call(_geglu_erf, (x, up), (), options)


_adjust_logits = Function(
    "adjust_logits",
    "AdjustLogitsOperation",
    {},
    (
        "logits",
        "tokens",
        "lengths",
        "prompt_lengths",
        "repetition",
        "frequency",
        "presence",
        "bias_ids",
        "bias_values",
        "bitmask",
    ),
    {},
    "states",
    (0,),
)


def adjust_logits(
    logits: A,
    tokens: Tensor | None = None,
    lengths: Tensor | int | None = None,
    prompt_lengths: Tensor | int | None = None,
    repetition: Tensor | float | None = None,
    frequency: Tensor | float | None = None,
    presence: Tensor | float | None = None,
    bias_ids: Tensor | None = None,
    bias_values: Tensor | None = None,
    bitmask: Tensor | None = None,
    **options: Unpack[Options],
) -> A:
    """`logits [B, V], tokens? [B, L], lengths? [B], promptLengths? [B], repetition? [B], frequency? [B], presence? [B],
    biasIds? [B, m], biasValues? [B, m], bitmask? [B, ⌈V / 32⌉] → logits`. Applies a request's biases, penalties and
    grammar to its float logits, before Sample. The steps are, in order:

    1. Each bias is added to its token's logit. A bias of −inf forbids the token.
    2. Each token among the row's first `lengths` has its logit divided by `repetition` if that logit is positive, and
       else multiplied by it. That happens once, however often the token occurs.
    3. Of those tokens, the ones from `promptLengths` on count as generated. A generated token loses `frequency` × its
       count + `presence`.
    4. Token v gets −inf if bit v % 32 of word v / 32 of `bitmask` is clear, which is the layout of XGrammar and
       llguidance.

    - Pass the logits as the output too: then only those that change are touched. Any other output first gets a copy.
    - Ids and lengths are int32 or int64, the bitmask is int32, and the rest is float32. An id of −1 is skipped.
    - By default `lengths` is L, `promptLengths` is 0, `repetition` is 1, and the other penalties are 0. Lengths and
      penalties need `tokens`, and the two inputs of the biases need each other. L is below 2^31 − 1.
    - A 16-bit logit is rounded after each bias, and once more after both penalties.
    - Any other id outside the vocabulary, a length outside 0 to L and a negative prompt length are `OUT_OF_RANGE`. A
      penalty that is not finite, a `repetition` that is not positive, a bias of NaN or +inf, and a bitmask that forbids
      every token are `INVALID_ARGUMENT`. All that row's logits become −inf, so that Sample marks it with −1, and the
      other rows are still adjusted.
    """
    return call(
        _adjust_logits,
        (
            logits,
            tokens,
            for_each_row(lengths, logits, "int64"),
            for_each_row(prompt_lengths, logits, "int64"),
            for_each_row(repetition, logits, "float32"),
            for_each_row(frequency, logits, "float32"),
            for_each_row(presence, logits, "float32"),
            bias_ids,
            bias_values,
            bitmask,
        ),
        (),
        options,
    )


_all_gather = Function("all_gather", "AllGatherOperation", {}, ("x",), {"ranks": "ranks", "axis": "axis"}, "one", ())


def all_gather(x: A, ranks: int | None = None, axis: int = 0, **options: Unpack[Options]) -> A:
    """`x → y`. Gives each rank of the launch's communicator the x of every rank, joined along an axis in the order of the
    ranks. It takes any dtype, and all ranks have the same dims.

    ranks: The size of the communicator. One rank needs none.
    axis: A negative one counts from the end.
    """
    return call(_all_gather, (x,), (ranks, axis), options)


_all_reduce = Function(
    "all_reduce", "AllReduceOperation", {}, ("x",), {"ranks": "ranks", "reduce_type": "reduceType"}, "one", ()
)


def all_reduce(
    x: A, ranks: int | None = None, reduce_type: Literal["sum", "max", "min"] = "sum", **options: Unpack[Options]
) -> A:
    """`x → y`. Combines the x of every rank of the launch's communicator, element by element, and gives each rank the
    same bits. It takes floats, float64, int32 and int64. y may be x.

    - On a CPU, 16-bit sums accumulate in float32, in the order of the ranks, and round once. Other sums are MPI's,
      unless the call requires `repeatable` or `batchInvariant`: then they too are in the order of the ranks.
    - On a GPU, the order and the precision of a sum are NCCL's.
    - Integers wrap. `MAX` and `MIN` pass NaN on; between GPUs they take only integers.

    ranks: The size of the communicator. One rank needs none.
    reduce_type: The function.
    """
    return call(_all_reduce, (x,), (ranks, reduce_type), options)


_attention = Function(
    "attention",
    "AttentionOperation",
    {},
    ("q", "k", "v", "mask", "sinks"),
    {"scale": "scale", "causal": "causal", "softcap": "softcap", "return_lse": "returnLse"},
    "one or two",
    (),
)


@overload
def attention(
    q: A,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    sinks: Tensor | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    softcap: float = 0.0,
    return_lse: Literal[False] = False,
    **options: Unpack[Options],
) -> A: ...
@overload
def attention(
    q: A,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    sinks: Tensor | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    softcap: float = 0.0,
    return_lse: Literal[True],
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
def attention(
    q: A,
    k: Tensor,
    v: Tensor,
    mask: Any = None,
    sinks: Any = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    softcap: float = 0.0,
    return_lse: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`q [B, H, Sq, D], k [B, Hk, Sk, D], v [B, Hk, Sk, Dv], mask?, sinks? [H] → y [B, H, Sq, Dv], and lse with
    returnLse`. For each query, the mean of the values, weighted by the softmax of its scores `scale` · q · k. The
    scores are never all in memory.

    - k and v share a float dtype, and q has that dtype or float32. y has the dtype of q.
    - H is a multiple of Hk, and query head h uses key head h / (H / Hk). D and Dv are at most 1024.
    - The mask broadcasts to `[B, H, Sq, Sk]`. A bool one keeps a key where it is true. A float one is added to the
      scores, after `softcap`.
    - `sinks` is any float. A head's sink is one more score, neither scaled nor capped, whose value is zero.
    - lse is float32, with the dims of y but the last: the natural logarithm of the sum of exp(score), or −inf with no
      scores. It includes the sink, so give `sinks` to only one of the parts that are to be merged.
    - With `causal`, query i sees the keys up to Sk − Sq + i. PyTorch's `is_causal` agrees only if Sq = Sk.
    - A key that is masked, by false, by −inf or by `causal`, is skipped: it and its value may hold NaN. So is one whose
      score is −inf. Any other key's NaN reaches the result, however small its weight. A query with no keys gives zeros.
    - Scores and sums are float32. Without `batchInvariant`, a kernel may round the weights to the 16-bit dtype of q,
      which adds an error of up to 2⁻¹¹ (float16) or 2⁻⁸ (bfloat16) of the weighted mean of |v|. A GPU does so, and so
      does a CPU with bfloat16 instructions, which also read subnormal numbers as zero.

    scale: Multiplies q · k. It is finite, and 1 / √D if unset.
    causal: Whether a query sees no key after its own.
    softcap: Above 0, a score s becomes `softcap` · tanh(s / `softcap`).
    return_lse: Whether there is a second output.
    """
    return call(_attention, (q, k, v, mask, sinks), (scale, causal, softcap, return_lse), options)


_broadcast = Function("broadcast", "BroadcastOperation", {}, ("x",), {"ranks": "ranks", "root": "root"}, "one", ())


def broadcast(x: A, ranks: int | None = None, root: int = 0, **options: Unpack[Options]) -> A:
    """`x → y`. Gives each rank of the launch's communicator the x of rank `root`. It takes any dtype. The x of another
    rank has the same dtype and dims, and its values do not matter. y may be x.

    ranks: The size of the communicator. One rank needs none.
    root: From 0 to `ranks` − 1.
    """
    return call(_broadcast, (x,), (ranks, root), options)


_causal_conv = Function(
    "causal_conv",
    "CausalConvOperation",
    {},
    ("x", "weight", "bias", "state", "query_starts", "read_slots", "write_slots"),
    {"silu": "silu"},
    "two",
    (3,),
)


@overload
def causal_conv(
    x: A,
    weight: Tensor,
    bias: Tensor,
    state: Tensor,
    query_starts: Tensor,
    read_slots: Tensor,
    write_slots: Tensor,
    *,
    silu: bool = False,
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
@overload
def causal_conv(
    x: A,
    weight: Tensor,
    bias: None,
    state: Tensor,
    query_starts: Tensor,
    read_slots: Tensor,
    write_slots: Tensor,
    *,
    silu: bool = False,
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
@overload
def causal_conv(
    x: A,
    weight: Tensor,
    *,
    state: Tensor,
    query_starts: Tensor,
    read_slots: Tensor,
    write_slots: Tensor,
    silu: bool = False,
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
def causal_conv(
    x: A,
    weight: Tensor,
    bias: Any = None,
    state: Any = None,
    query_starts: Any = None,
    read_slots: Any = None,
    write_slots: Any = None,
    *,
    silu: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`x [T, C], weight [C, W], bias? [C], state [S, W − 1, C], queryStarts [B + 1], readSlots [B], writeSlots [T] → y [T,
    C], state`. A depthwise convolution along the tokens of B sequences, which carries its last inputs from call to
    call.

    - `y[t, c] = bias[c] + Σ weight[c, w] · x[t − (W − 1) + w, c]`, added in float32. Inputs before a sequence's first
      token come from its state, which holds the last W − 1 inputs, oldest first.
    - x, weight and bias are any floats, and the state has the dtype of x or float32. W is from 1 to 16.
    - Sequence b has the tokens from `queryStarts[b]` up to `queryStarts[b + 1]`. It starts from slot `readSlots[b]` of
      the state, or from zeros for −1. The state after token t goes to slot `writeSlots[t]`, unless that is −1. Usually
      only a sequence's last token writes; more writes keep a prefix, or allow going back after speculation.
    - T, B and S are capacities. A sequence may have no tokens, and tokens from `queryStarts[B]` on give zeros. Their
      slots may hold anything. The three index inputs are int32 or int64.
    - Pass the state as the second output too: then only its slots are touched. Any other output first gets a copy.

    The sequences that these errors concern give zeros and write nothing, and the others are computed:

    | Input | Needs | Error | Concerns |
    |---|---|---|---|
    | `queryStarts` | As in PagedAttention | `OUT_OF_RANGE` | The sequence that ends there, and all later |
    | A slot | −1 to S − 1 | `OUT_OF_RANGE` | That sequence |
    | A slot that a sequence writes | No other sequence to read or write it | `INVALID_ARGUMENT` | Both |

    silu: Whether SiLU follows, before y is rounded.
    """
    return call(_causal_conv, (x, weight, bias, state, query_starts, read_slots, write_slots), (silu,), options)


_concat = Function("concat", "ConcatOperation", {}, ("x",), {"axis": "axis"}, "one", ())


def concat(*x: A | Sequence[A], axis: int = 0, **options: Unpack[Options]) -> A:
    """`x… → y`. Joins one or more tensors along an axis, in order. There is no limit on their number.

    They share one dtype, which may be any, and agree on every other axis. A part may be empty.

    axis: A negative one counts from the end.
    """
    return call(_concat, flattened(x), (axis,), options)


_copy = Function("copy", "CopyOperation", {}, ("x",), {}, "one", ())


def copy(x: A, **options: Unpack[Options]) -> A:
    """`x → y`. Copies a tensor of any dtype, bit for bit. Either may have strides of its own, so this packs a view, or
    writes into one.
    """
    return call(_copy, (x,), (), options)


_cumsum = Function(
    "cumsum", "CumsumOperation", {}, ("x",), {"axis": "axis", "exclusive": "exclusive", "reverse": "reverse"}, "one", ()
)


def cumsum(x: A, axis: int = -1, exclusive: bool = False, reverse: bool = False, **options: Unpack[Options]) -> A:
    """`x → y`. The running total along one axis, for floats, float64, int32 and int64. y has x's dtype and dims.

    - The total is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - The order of additions depends only on the device and on the extent and stride of the axis.

    axis: A negative one counts from the end.
    exclusive: Leaves each element out of its own total, so that the first total is 0.
    reverse: Runs from the end of the axis to its start.
    """
    return call(_cumsum, (x,), (axis, exclusive, reverse), options)


_elewise = Function(
    "elewise",
    "ElewiseOperation",
    {},
    ("a", "b", "c"),
    {"elewise_type": "elewiseType", "out_dtype": "outDtype"},
    "one",
    (),
)


def elewise(
    a: Tensor | float,
    b: Tensor | float | None = None,
    c: Tensor | float | None = None,
    *,
    elewise_type: Literal[
        "add",
        "sub",
        "mul",
        "div",
        "pow",
        "max",
        "min",
        "equal",
        "less",
        "greater",
        "and",
        "or",
        "neg",
        "abs",
        "exp",
        "log",
        "sqrt",
        "rsqrt",
        "reciprocal",
        "sin",
        "cos",
        "tanh",
        "erf",
        "not",
        "cast",
        "where",
    ],
    out_dtype: object = None,
    **options: Unpack[Options],
) -> Any:
    """Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    | `elewiseType`, after `ELEWISE_` | Inputs → output | Dtypes |
    |---|---|---|
    | `ADD` `SUB` `MUL` `DIV` `POW` `MAX` `MIN` | a, b → y | floats, float64, int32, int64 |
    | `LESS` `GREATER` | a, b → bool | the same |
    | `EQUAL` `AND` `OR` | a, b → bool | the same, and bool |
    | `NOT` | x → bool | the same, and bool |
    | `NEG` `ABS` | x → y | floats, float64, int32, int64 |
    | `EXP` `LOG` `SQRT` `RSQRT` `RECIPROCAL` `SIN` `COS` `TANH` `ERF` | x → y | floats, float64 |
    | `CAST` | x → `outDtype` | all |
    | `WHERE` | bool condition, a, b → y | all |

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.

    elewise_type: The function. It must be set.
    out_dtype: The result of `CAST`. Other functions need none.
    """
    return call(_elewise, (a, b, c), (elewise_type, out_dtype), options)


_add = Function("add", "ElewiseOperation", {"elewiseType": "ELEWISE_ADD"}, ("a", "b"), {}, "one", ())


def add(a: A | float, b: A | float, **options: Unpack[Options]) -> A:
    """`ELEWISE_ADD` of `elewise`.

    Inputs → output: a, b → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_add, (a, b), (), options)


_sub = Function("sub", "ElewiseOperation", {"elewiseType": "ELEWISE_SUB"}, ("a", "b"), {}, "one", ())


def sub(a: A | float, b: A | float, **options: Unpack[Options]) -> A:
    """`ELEWISE_SUB` of `elewise`.

    Inputs → output: a, b → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_sub, (a, b), (), options)


_mul = Function("mul", "ElewiseOperation", {"elewiseType": "ELEWISE_MUL"}, ("a", "b"), {}, "one", ())


def mul(a: A | float, b: A | float, **options: Unpack[Options]) -> A:
    """`ELEWISE_MUL` of `elewise`.

    Inputs → output: a, b → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_mul, (a, b), (), options)


_div = Function("div", "ElewiseOperation", {"elewiseType": "ELEWISE_DIV"}, ("a", "b"), {}, "one", ())


def div(a: A | float, b: A | float, **options: Unpack[Options]) -> A:
    """`ELEWISE_DIV` of `elewise`.

    Inputs → output: a, b → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_div, (a, b), (), options)


_pow = Function("pow", "ElewiseOperation", {"elewiseType": "ELEWISE_POW"}, ("a", "b"), {}, "one", ())


def pow(a: A | float, b: A | float, **options: Unpack[Options]) -> A:
    """`ELEWISE_POW` of `elewise`.

    Inputs → output: a, b → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_pow, (a, b), (), options)


_maximum = Function("maximum", "ElewiseOperation", {"elewiseType": "ELEWISE_MAX"}, ("a", "b"), {}, "one", ())


def maximum(a: A | float, b: A | float, **options: Unpack[Options]) -> A:
    """`ELEWISE_MAX` of `elewise`.

    Inputs → output: a, b → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_maximum, (a, b), (), options)


_minimum = Function("minimum", "ElewiseOperation", {"elewiseType": "ELEWISE_MIN"}, ("a", "b"), {}, "one", ())


def minimum(a: A | float, b: A | float, **options: Unpack[Options]) -> A:
    """`ELEWISE_MIN` of `elewise`.

    Inputs → output: a, b → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_minimum, (a, b), (), options)


_equal = Function("equal", "ElewiseOperation", {"elewiseType": "ELEWISE_EQUAL"}, ("a", "b"), {}, "one", ())


def equal(a: Tensor | float, b: Tensor | float, **options: Unpack[Options]) -> Any:
    """`ELEWISE_EQUAL` of `elewise`.

    Inputs → output: a, b → bool
    Dtypes: the same, and bool

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_equal, (a, b), (), options)


_less = Function("less", "ElewiseOperation", {"elewiseType": "ELEWISE_LESS"}, ("a", "b"), {}, "one", ())


def less(a: Tensor | float, b: Tensor | float, **options: Unpack[Options]) -> Any:
    """`ELEWISE_LESS` of `elewise`.

    Inputs → output: a, b → bool
    Dtypes: the same

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_less, (a, b), (), options)


_greater = Function("greater", "ElewiseOperation", {"elewiseType": "ELEWISE_GREATER"}, ("a", "b"), {}, "one", ())


def greater(a: Tensor | float, b: Tensor | float, **options: Unpack[Options]) -> Any:
    """`ELEWISE_GREATER` of `elewise`.

    Inputs → output: a, b → bool
    Dtypes: the same

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_greater, (a, b), (), options)


_logical_and = Function("logical_and", "ElewiseOperation", {"elewiseType": "ELEWISE_AND"}, ("a", "b"), {}, "one", ())


def logical_and(a: Tensor | float, b: Tensor | float, **options: Unpack[Options]) -> Any:
    """`ELEWISE_AND` of `elewise`.

    Inputs → output: a, b → bool
    Dtypes: the same, and bool

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_logical_and, (a, b), (), options)


_logical_or = Function("logical_or", "ElewiseOperation", {"elewiseType": "ELEWISE_OR"}, ("a", "b"), {}, "one", ())


def logical_or(a: Tensor | float, b: Tensor | float, **options: Unpack[Options]) -> Any:
    """`ELEWISE_OR` of `elewise`.

    Inputs → output: a, b → bool
    Dtypes: the same, and bool

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_logical_or, (a, b), (), options)


_neg = Function("neg", "ElewiseOperation", {"elewiseType": "ELEWISE_NEG"}, ("x",), {}, "one", ())


def neg(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_NEG` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_neg, (x,), (), options)


_abs = Function("abs", "ElewiseOperation", {"elewiseType": "ELEWISE_ABS"}, ("x",), {}, "one", ())


def abs(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_ABS` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64, int32, int64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_abs, (x,), (), options)


_exp = Function("exp", "ElewiseOperation", {"elewiseType": "ELEWISE_EXP"}, ("x",), {}, "one", ())


def exp(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_EXP` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_exp, (x,), (), options)


_log = Function("log", "ElewiseOperation", {"elewiseType": "ELEWISE_LOG"}, ("x",), {}, "one", ())


def log(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_LOG` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_log, (x,), (), options)


_sqrt = Function("sqrt", "ElewiseOperation", {"elewiseType": "ELEWISE_SQRT"}, ("x",), {}, "one", ())


def sqrt(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_SQRT` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_sqrt, (x,), (), options)


_rsqrt = Function("rsqrt", "ElewiseOperation", {"elewiseType": "ELEWISE_RSQRT"}, ("x",), {}, "one", ())


def rsqrt(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_RSQRT` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_rsqrt, (x,), (), options)


_reciprocal = Function("reciprocal", "ElewiseOperation", {"elewiseType": "ELEWISE_RECIPROCAL"}, ("x",), {}, "one", ())


def reciprocal(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_RECIPROCAL` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_reciprocal, (x,), (), options)


_sin = Function("sin", "ElewiseOperation", {"elewiseType": "ELEWISE_SIN"}, ("x",), {}, "one", ())


def sin(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_SIN` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_sin, (x,), (), options)


_cos = Function("cos", "ElewiseOperation", {"elewiseType": "ELEWISE_COS"}, ("x",), {}, "one", ())


def cos(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_COS` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_cos, (x,), (), options)


_tanh = Function("tanh", "ElewiseOperation", {"elewiseType": "ELEWISE_TANH"}, ("x",), {}, "one", ())


def tanh(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_TANH` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_tanh, (x,), (), options)


_erf = Function("erf", "ElewiseOperation", {"elewiseType": "ELEWISE_ERF"}, ("x",), {}, "one", ())


def erf(x: A, **options: Unpack[Options]) -> A:
    """`ELEWISE_ERF` of `elewise`.

    Inputs → output: x → y
    Dtypes: floats, float64

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_erf, (x,), (), options)


_logical_not = Function("logical_not", "ElewiseOperation", {"elewiseType": "ELEWISE_NOT"}, ("x",), {}, "one", ())


def logical_not(x: Tensor, **options: Unpack[Options]) -> Any:
    """`ELEWISE_NOT` of `elewise`.

    Inputs → output: x → bool
    Dtypes: the same, and bool

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_logical_not, (x,), (), options)


_cast = Function(
    "cast", "ElewiseOperation", {"elewiseType": "ELEWISE_CAST"}, ("x",), {"out_dtype": "outDtype"}, "one", ()
)


def cast(x: Tensor, out_dtype: object = None, **options: Unpack[Options]) -> Any:
    """`ELEWISE_CAST` of `elewise`.

    Inputs → output: x → `outDtype`
    Dtypes: all

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.

    out_dtype: The result of `CAST`. Other functions need none.
    """
    return call(_cast, (x,), (out_dtype,), options)


_where = Function("where", "ElewiseOperation", {"elewiseType": "ELEWISE_WHERE"}, ("condition", "a", "b"), {}, "one", ())


def where(condition: Tensor, a: Tensor | float, b: Tensor | float, **options: Unpack[Options]) -> Any:
    """`ELEWISE_WHERE` of `elewise`.

    Inputs → output: bool condition, a, b → y
    Dtypes: all

    Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
    the same view as an input.

    - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
      then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
    - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
      power is 0, unless it is 1 or −1.
    - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
    - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
      gives 0. Between integers it wraps.

    float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
    """
    return call(_where, (condition, a, b), (), options)


_embedding_backward = Function(
    "embedding_backward",
    "EmbeddingBackwardOperation",
    {},
    ("grad", "indices"),
    {"num_weights": "numWeights", "padding_idx": "paddingIdx", "scale_grad_by_freq": "scaleGradByFreq"},
    "one",
    (),
)


def embedding_backward(
    grad: A,
    indices: Tensor,
    num_weights: int = 0,
    padding_idx: int | None = None,
    scale_grad_by_freq: bool = False,
    **options: Unpack[Options],
) -> A:
    """`grad [..., H], indices [...] → [numWeights, H]`. The gradient of an embedding table: row r is the sum of the rows
    of grad whose index is r, and zeros if there are none.

    grad is a float or float64, and indices are int32 or int64. Rows are added in the order of their positions, in
    float32 or wider, and rounded once. An index outside the table is `OUT_OF_RANGE`, and adds to no row.

    num_weights: The rows of the table.
    padding_idx: A row, from 0 to `numWeights` − 1, that gets zeros.
    scale_grad_by_freq: Whether each sum is divided by the number of its terms.
    """
    return call(_embedding_backward, (grad, indices), (num_weights, padding_idx, scale_grad_by_freq), options)


_expand = Function("expand", "ExpandOperation", {}, ("x",), {"dims": "dims"}, "one", ())


def expand(x: A, dims: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
    """`x → y`. Repeats a tensor of any dtype along its axes of extent 1 and along new leading axes, as ONNX Expand does.

    x and `dims` broadcast against each other, so a 1 in `dims` keeps the extent of x.

    dims: None is negative.
    """
    return call(_expand, (x,), (dims,), options)


_export_weight = Function("export_weight", "ExportWeightOperation", {}, ("packed",), {}, "one", ())


def export_weight(packed: Tensor | PackedWeight, **options: Unpack[Options]) -> Any:
    """`packed → codes`. Undoes ImportWeight for a GGUF type, and PackWeight for `PACK_NATIVE`.

    A GGUF type gives uint8 `[N, bytes of a row]`, which are exactly the bytes that a GGUF file has for that weight. A
    native weight gives its floats, `[N, K]`. A leading axis of experts is kept.
    """
    return call(_export_weight, (packed,), (), options)


_fill = Function(
    "fill", "FillOperation", {}, ("value",), {"value": "value", "dims": "dims", "dtype": "dtype"}, "one", ()
)


def fill(
    value: Tensor | float = 0, dims: int | Sequence[int] = (), dtype: object = None, **options: Unpack[Options]
) -> Any:
    """`value? → y`. Sets every element of y to one value, in any dtype.

    The optional input has one element of y's dtype. It replaces the `value` parameter, and is read on its device.
    A parameter that the dtype cannot hold is `OUT_OF_RANGE`; integers truncate, so 5.99 as int32 is 5.

    value: Keeps every int64 and double exactly.
    dims: Of y.
    dtype: Of y. Undefined means the input's, or float32 without one.
    """
    return call(
        _fill, (None if is_number(value) else value,), (value if is_number(value) else None, dims, dtype), options
    )


_gather_elements = Function(
    "gather_elements",
    "GatherElementsOperation",
    {},
    ("x", "indices"),
    {"axis": "axis", "wrap_negative": "wrapNegative"},
    "one",
    (),
)


def gather_elements(x: A, indices: Tensor, axis: int = 0, wrap_negative: bool = False, **options: Unpack[Options]) -> A:
    """`x, indices → y`. Picks one element of x for each index, as `torch.gather` does. On axis 1,
    `y[i][j][k] = x[i][indices[i][j][k]][k]`.

    y has the dims of the indices and x's dtype, which may be any. Indices are int32 or int64. They have the rank of x,
    which is at least 1, and on the other axes are no larger than x. An index outside the axis is `OUT_OF_RANGE`: its
    element becomes zero, and the others are still gathered.

    axis: A negative one counts from the end.
    wrap_negative: Whether index −1 means the last element instead of an error.
    """
    return call(_gather_elements, (x, indices), (axis, wrap_negative), options)


_gather = Function(
    "gather", "GatherOperation", {}, ("x", "indices"), {"axis": "axis", "wrap_negative": "wrapNegative"}, "one", ()
)


def gather(
    x: Tensor | PackedWeight, indices: Tensor, axis: int = 0, wrap_negative: bool = False, **options: Unpack[Options]
) -> Any:
    """`x, indices → y`. Picks slices of x along one axis, as ONNX Gather does; on axis 0 it is the embedding lookup.

    y has the dims `x[:axis] + indices + x[axis+1:]` and x's dtype, which may be any. Indices are int32 or int64.
    An index outside the axis is `OUT_OF_RANGE`: its slice becomes zeros, and the others are still gathered.

    x may also be a packed weight `[N, K]`, from ImportWeight or PackWeight, with axis 0. y is then float32, and has
    exactly the numbers that the rows stand for.

    axis: Of x. A negative one counts from the end.
    wrap_negative: Whether index −1 means the last slice instead of an error.
    """
    return call(_gather, (x, indices), (axis, wrap_negative), options)


_grouped_linear = Function(
    "grouped_linear",
    "GroupedLinearOperation",
    {},
    ("x", "weight", "experts", "bias", "scales"),
    {"out_dtype": "outDtype"},
    "one",
    (),
)


def grouped_linear(
    x: A,
    weight: Tensor | PackedWeight,
    experts: Tensor,
    bias: Tensor | None = None,
    scales: Tensor | None = None,
    *,
    out_dtype: object = None,
    **options: Unpack[Options],
) -> A:
    """`x [T, K] or [T, k, K], weight [E, N, K], experts [T, k], bias? [E, N], scales? [T, k] → y`. Linear with a matrix
    for each expert, of which each token has chosen k. A mixture of experts is MoeRoute, GroupedLinear, Activation and
    GroupedLinear again.

    - Without `scales`, y is `[T, k, N]`, and `y[t, j]` is Linear with expert `experts[t, j]`.
    - With them, y is `[T, N]`: the sum over j of `scales[t, j]` times that product, added in float32 in the order of j
      and rounded once.
    - Expert −1 gives zeros and adds nothing, whatever its x and its scale hold. Any other outside 0 to E − 1 does the
      same, and is `OUT_OF_RANGE`.
    - experts is int32 or int64, and scales is any float. The other dtypes, the weight formats and the accuracy are
      those of Linear. Pack the weight: one that is not packed is rearranged in every call.
    - An expert that no token chose is never read. The scratch is linear in T × k, and depends only on the shapes.
    - On a CPU, a token has the same bits with any other tokens. On a GPU, require `batchInvariant` for that.

    out_dtype: The dtype of y: a float, and by default that of x.
    """
    return call(_grouped_linear, (x, weight, experts, bias, scales), (out_dtype,), options)


_import_weight = Function(
    "import_weight", "ImportWeightOperation", {}, ("codes", "scales", "zeros"), {"source": "source"}, "one", ()
)


def import_weight(
    codes: Tensor,
    scales: Tensor | None = None,
    zeros: Tensor | None = None,
    *,
    source: Literal[
        "Q8_0",
        "Q4_0",
        "Q4_1",
        "Q5_0",
        "Q5_1",
        "Q4_K",
        "Q5_K",
        "Q6_K",
        "IQ4_NL",
        "IQ4_XS",
        "MXFP4",
        "INT8",
        "INT4",
        "FP8",
        "GPTQ",
        "GPTQ_V2",
        "AWQ",
    ],
    **options: Unpack[Options],
) -> PackedWeight:
    """`codes, scales?, zeros? → packed float32 [N, K]`. Rearranges a weight that is already quantised, without loss, for
    Linear and Gather. If every input has a leading axis of experts, the result is `[E, N, K]`. K and the group size
    follow from the inputs' dims. The result is laid out as PackWeight's is, and is no more fit for storing.

    | `source` | codes | scales | zeros |
    |---|---|---|---|
    | A GGUF type, from `Q8_0` to `MXFP4` | uint8 [N, bytes of a row], as in the file | | |
    | `MXFP4`, as Hugging Face stores it | uint8 [N, K / 2] | E8M0 as uint8 [N, K / 32] | |
    | `INT8` | int8 [N, K] | float [N, G] | Optional: integer [N, G], by default 0 |
    | `INT4` | uint8 [N, K / 2] | float [N, G] | Optional: integer [N, G], by default 8 |
    | `FP8` | E4M3, or uint8, [N, K] | float [1, 1], [N, 1] or [⌈N / 128⌉, ⌈K / 128⌉] | |
    | `GPTQ`, `GPTQ_V2` | `qweight`: int32 [K / 8, N] | float [G, N] | `qzeros`: int32 [G, N / 8] |
    | `AWQ` | `qweight`: int32 [K, N / 8] | float [G, N] | `qzeros`: int32 [G, N / 8] |

    - A byte with two codes has the first in its low half. An integer weight is scale × (code − zero).
    - G is 1, or divides K into groups of a multiple of 32.
    - GPTQ and AWQ have 4 bits. `GPTQ` stores its zeros less one, and `GPTQ_V2` as they are. The groups must be in
      order, which a checkpoint with `desc_act` does not promise.
    - A zero outside the range of the codes is `OUT_OF_RANGE`, and makes its group NaN.

    source: How the inputs hold the weight. It must be set.
    """
    return call(_import_weight, (codes, scales, zeros), (source,), options)


_kv_cache_write = Function(
    "kv_cache_write",
    "KvCacheWriteOperation",
    {},
    ("k", "v", "k_cache", "v_cache", "slots", "k_scales", "v_scales"),
    {},
    "states",
    (2, 3, 5, 6),
)


def kv_cache_write(
    k: Tensor,
    v: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    slots: Tensor,
    k_scales: Tensor | None = None,
    v_scales: Tensor | None = None,
    **options: Unpack[Options],
) -> tuple[Any, ...]:
    """`k [T, Hk, D], v [T, Hk, Dv], kCache, vCache, slots [T], kScales?, vScales? → kCache, vCache, and the scales if they
    are given`. Stores each token's keys and values in its slot of a paged cache.

    - The caches are [pages, pageSize, Hk, D] and [pages, pageSize, Hk, Dv]; strides give head-major storage. Slot s
      (int32 or int64) is place s % pageSize of page s / pageSize.
    - Pass the caches as the outputs too: then only the slots are touched. Any other output first gets a copy of the
      whole cache.
    - k and v share one dtype, and so do the caches. The two are the same, or else float32 k and v are rounded to
      nearest even into float16 or bfloat16 caches.
    - With `kScales` and `vScales`, which are float32 [pages, pageSize, Hk] and are updated in place too, float k and v
      go into int8 caches. A head's scale is its largest magnitude / 127, and its codes are x / scale, rounded to
      nearest even. Each element is then within 1 / 254 of that magnitude, but for float32's rounding. A head that is
      not finite gets the scale NaN, and zeros.
    - Slot −1 is skipped. Of several tokens with one slot, the last wins.
    - Any other slot outside the caches is `OUT_OF_RANGE`. That token is skipped, and the others are still stored.
    """
    return call(_kv_cache_write, (k, v, k_cache, v_cache, slots, k_scales, v_scales), (), options)


_linear_attention = Function(
    "linear_attention",
    "LinearAttentionOperation",
    {},
    ("q", "k", "v", "decay", "beta", "state", "query_starts", "read_slots", "write_slots", "skip"),
    {"delta": "delta", "normalize_qk": "normalizeQk", "scale": "scale"},
    "two",
    (5,),
)


def linear_attention(
    q: A,
    k: Tensor,
    v: Tensor,
    decay: Tensor,
    beta: Tensor,
    state: Tensor,
    query_starts: Tensor,
    read_slots: Tensor,
    write_slots: Tensor,
    skip: Tensor | None = None,
    *,
    delta: bool = True,
    normalize_qk: bool = False,
    scale: float | None = None,
    **options: Unpack[Options],
) -> tuple[A, Any]:
    """`q [T, Hk, D], k [T, Hk, D], v [T, H, Dv], decay [T, H] or [T, H, D], beta [T, H], state [S, H, D, Dv], queryStarts
    [B + 1], readSlots [B], writeSlots [T], skip? [H] → y [T, H, Dv], state`. Attention through a state of fixed size,
    as in the gated delta rule and Mamba2. For each token, with M the head's state:

        M = exp(decay) · M
        u = v − Mᵀ k with `delta`, and otherwise v
        M = M + k (beta · u)ᵀ
        y = scale · Mᵀ q + skip · v

    - q, k and v share a float dtype, which y has too. decay, beta, skip and the state are float32, as is the
      arithmetic. H is a multiple of Hk, and head h uses q and k of head h / (H / Hk). D is at most 256.
    - The defaults give Qwen3.5's rule once `normalizeQk` is set. For Mamba2, `delta` is false, `scale` is 1, q is C,
      k is B, beta is softplus(dt + bias), decay is beta · A, and skip is D.
    - Sequences, slots and their errors are those of CausalConv.
    - With `batchInvariant`, a token has the same bits in any batch, as a decode and in a chunk of any size. Without it,
      a CPU takes a long sequence in chunks, which round otherwise.

    delta: Whether what the state already holds for k is taken out of v.
    normalize_qk: Whether q and k are first divided by √(Σ x² + 1e-6).
    scale: It is finite, and 1 / √D if unset.
    """
    return call(
        _linear_attention,
        (q, k, v, decay, beta, state, query_starts, read_slots, write_slots, skip),
        (delta, normalize_qk, scale),
        options,
    )


_linear = Function("linear", "LinearOperation", {}, ("x", "weight", "bias"), {"out_dtype": "outDtype"}, "one", ())


def linear(
    x: A,
    weight: Tensor | PackedWeight,
    bias: Tensor | None = None,
    *,
    out_dtype: object = None,
    **options: Unpack[Options],
) -> A:
    """`x [..., K], weight [N, K], bias? [N] → y [..., N]`. `x × weightᵀ + bias`.

    weight is a float tensor, or the output of PackWeight or ImportWeight, which is quicker. x has its dtype or is
    float32; over a quantised weight it may be any float. bias is any float. Products and bias are added in float32, and
    rounded once.

    Over a quantised weight, an infinity in x or in the weight counts as NaN, and a sum overflows only if its result
    does. Unless the weight is float8, a CPU rounds x to 8 bits in groups of 32 along a row. With m the largest
    magnitude in its group, an element is then off by at most m / 253, or by 2⁻¹²⁶ if that is more. A GPU's errors stay
    within that bound. Where a format subtracts a minimum, as Q4_K does, the products and the minimums are added up
    apart. Processors with bfloat16 instructions read subnormal numbers as zero when x and the weight are both
    bfloat16.

    On a CPU, a row over a packed weight has the same bits with any number of other rows. Elsewhere, require
    `batchInvariant` for that.

    out_dtype: The dtype of y: a float, and by default that of x.
    """
    return call(_linear, (x, weight, bias), (out_dtype,), options)


_masked_fill = Function("masked_fill", "MaskedFillOperation", {}, ("x", "mask"), {"value": "value"}, "one", ())


def masked_fill(x: A, mask: Tensor, value: float = 0, **options: Unpack[Options]) -> A:
    """`x, mask → y`. y is `value` where the bool mask is true and x elsewhere, in any dtype.

    The mask broadcasts to x, and y may be the same view as x. A value that the dtype cannot hold is `OUT_OF_RANGE`:
    for float16, −1e9 is refused and −inf is fine.

    value: What masked elements become.
    """
    return call(_masked_fill, (x, mask), (value,), options)


_matmul = Function(
    "matmul",
    "MatMulOperation",
    {},
    ("a", "b", "bias"),
    {"transpose_a": "transposeA", "transpose_b": "transposeB", "out_dtype": "outDtype"},
    "one",
    (),
)


def matmul(
    a: A,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    out_dtype: object = None,
    **options: Unpack[Options],
) -> A:
    """`a [..., M, K], b [..., K, N], bias? → y [..., M, N]`. The matrix product of a and b, plus bias.

    a and b are floats of one dtype, and of rank 2 or more. Their batch axes, those before the last two, broadcast
    against each other. bias has the dtype of a or of y, and broadcasts to y. Products and bias are added in float32,
    and rounded once. With K = 0, y is the bias, or zeros.

    The order of the additions depends on the kernel, and the choice of kernel on the shape. Require `batchInvariant`
    for a row to have the same bits with any number of other rows, and `repeatable` to rule out oneDNN and cuBLASLt.
    Those two may add a long sum in one run, which loses more digits. Without `batchInvariant`, subnormal bfloat16
    numbers may be read as zero.

    transpose_a: Whether a is given as `[..., K, M]`.
    transpose_b: Whether b is given as `[..., N, K]`.
    out_dtype: The dtype of y: a float, and by default that of a.
    """
    return call(_matmul, (a, b, bias), (transpose_a, transpose_b, out_dtype), options)


_merge_attention = Function("merge_attention", "MergeAttentionOperation", {}, ("y", "lse"), {}, "two", ())


def merge_attention(y: A, lse: Tensor, **options: Unpack[Options]) -> tuple[A, Any]:
    """`y [P, T, H, Dv], lse [P, T, H] → y [T, H, Dv], lse [T, H]`. Joins the results of attention over P disjoint sets of
    keys into attention over all of them, as for a shared prefix (cascade attention) or keys that lie on several ranks.

    - The parts are what the attentions give with `returnLse`: y is any float, and lse is float32. Give `sinks` to only
      one of them.
    - y is the mean of the parts, weighted by the softmax of lse over P, and the new lse is their log-sum-exp. Both are
      computed in float32. The parts of a 16-bit y have been rounded already, which adds half a unit in their last place
      to the error of Attention.
    - A part whose lse is −inf is skipped, whatever its y holds. With no other part, y is zeros and lse is −inf. An lse
      of NaN or +inf gives NaN in both.
    """
    return call(_merge_attention, (y, lse), (), options)


_moe_route = Function(
    "moe_route",
    "MoeRouteOperation",
    {},
    ("logits", "bias", "token_count"),
    {
        "k": "k",
        "scoring": "scoring",
        "renormalize": "renormalize",
        "scale": "scale",
        "groups": "groups",
        "kept_groups": "keptGroups",
    },
    "two",
    (),
)


def moe_route(
    logits: Tensor,
    bias: Tensor | None = None,
    token_count: Tensor | None = None,
    *,
    k: int = 1,
    scoring: Literal["softmax", "sigmoid"] = "softmax",
    renormalize: bool = True,
    scale: float = 1.0,
    groups: int = 1,
    kept_groups: int = 1,
    **options: Unpack[Options],
) -> tuple[Any, Any]:
    """`logits [T, E], bias? [E], tokenCount? [1] → weights float32 [T, k], experts int64 [T, k]`. The router of a mixture
    of experts: it chooses k experts for each token, for GroupedLinear.

    - logits and bias are any floats, and tokenCount is int32 or int64. E is at most 4096.
    - An expert's score is the softmax or the sigmoid of its logit. Experts rank by score + bias in float32, best first,
      and the lower index wins a tie. Without a bias or groups to drop, they rank by their logits, which rounds nothing.
    - A group of neighbouring experts ranks by the sum of its best two, and only the experts of kept groups compete.
    - A weight is the score without the bias, divided by the sum of the k scores if `renormalize`, times `scale`. If all
      k scores are 0, so are the weights.
    - Tokens from `tokenCount` on get expert −1 and weight 0, so padding reads no expert. A count outside 0 to T is
      `OUT_OF_RANGE`, and counts as 0.
    - A token whose score + bias is NaN for some expert gets the same, and is `INVALID_ARGUMENT`. That is the case for a
      NaN among its logits, and under softmax for +inf, or nothing but −inf.

    k: The experts of each token: from 1 to the number that compete.
    scoring: How logits become scores.
    renormalize: Whether a token's weights add up to `scale`.
    scale: Multiplies the weights. It is finite.
    groups: It divides E.
    kept_groups: From 1 to `groups`.
    """
    return call(_moe_route, (logits, bias, token_count), (k, scoring, renormalize, scale, groups, kept_groups), options)


_multinomial = Function(
    "multinomial",
    "MultinomialOperation",
    {},
    ("weights", "rng"),
    {"num_samples": "numSamples", "rand_seed": "randSeed", "replacement": "replacement"},
    "one",
    (),
)


def multinomial(
    weights: Tensor,
    rng: Tensor | None = None,
    *,
    num_samples: int = 1,
    rand_seed: int | None = None,
    replacement: bool = True,
    **options: Unpack[Options],
) -> Any:
    """`weights [B, V] or [V], rng? → int64 [B, numSamples] or [numSamples]`. Draws indices in proportion to each row's
    float weights, which need not sum to 1. A zero weight is never drawn.

    - Draw s of a row takes the first two words w0, w1 of Philox4x32-10, with the key `seed` and the counter
      `{offset + s, stream}`, each 64-bit value low word first. With `u = ((w1 << 32 | w0) >> 11) / 2^53`, it is the
      first index whose running total, in float64, exceeds u times the row's total.
    - `rng` is int64 [B, 2], or [2] for one row: a seed and an offset per row, with stream 0. Advance the offset by
      `numSamples` between calls. Only with `rng` is a row's result independent of its place in the batch.
    - Without `rng` the seed is `randSeed`, the offset 0 and the stream the row's number.
    - A row with a negative, NaN or infinite weight, or with too few positive ones, is `INVALID_ARGUMENT`. Its draws
      are −1, and the other rows are still drawn.

    num_samples: Draws per row; at least 1.
    rand_seed: Used without `rng`. Python draws a fresh one unless it is given.
    replacement: If false, an index counts as zero once it is drawn.
    """
    return call(_multinomial, (weights, rng), (num_samples, rand_seed, replacement), options)


_norm = Function(
    "norm",
    "NormOperation",
    {},
    ("x", "weight", "bias", "residual", "gate"),
    {
        "norm_type": "normType",
        "epsilon": "epsilon",
        "begin_axis": "beginAxis",
        "weight_offset": "weightOffset",
        "gate_first": "gateFirst",
    },
    "one or two",
    (),
)


@overload
def norm(
    x: A,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    residual: None = None,
    gate: Tensor | None = None,
    *,
    norm_type: Literal["rms_norm", "layer_norm"] = "rms_norm",
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> A: ...
@overload
def norm(
    x: A,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    residual: Tensor,
    gate: Tensor | None = None,
    norm_type: Literal["rms_norm", "layer_norm"] = "rms_norm",
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
def norm(
    x: A,
    weight: Any = None,
    bias: Any = None,
    residual: Any = None,
    gate: Any = None,
    *,
    norm_type: Literal["rms_norm", "layer_norm"] = "rms_norm",
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`x, weight?, bias?, residual?, gate? → y, and x + residual when given`. Normalises each row, which spans `beginAxis`
    and all later axes. `weight` and `bias` have the dims of a row, and the float dtype of x or float32. `residual` and
    `gate` have the dims and dtype of x.

    | `normType` | y |
    |---|---|
    | `RMS_NORM` | x / √(mean(x²) + `epsilon`) · (weight + `weightOffset`) + bias |
    | `LAYER_NORM` | (x − mean(x)) / √(variance(x) + `epsilon`) · (weight + `weightOffset`) + bias |

    - With `residual`, the row that is normalised is the sum as rounded to x's dtype, which is the second output.
    - With `gate`, y is multiplied by silu(gate), as in Qwen3.5. With `gateFirst`, the row is multiplied before it is
      normalised, as in Mamba2. Either product is in float32, and is not rounded further.
    - Either output may be the same view as x or as `residual`.
    - The result holds for a mean that dwarfs the spread, and for values whose squares float32 cannot hold.
    - A tensor of rank 0 is one row of one element.

    norm_type: Whether the mean is subtracted.
    epsilon: Finite, and 0 or more.
    begin_axis: The first axis of a row. Negative counts from the end.
    weight_offset: 1 for weights that are stored less one. Anything but 0 needs `weight`.
    gate_first: Whether the gate comes before normalising. It needs `gate`.
    """
    return call(
        _norm, (x, weight, bias, residual, gate), (norm_type, epsilon, begin_axis, weight_offset, gate_first), options
    )


_rms_norm = Function(
    "rms_norm",
    "NormOperation",
    {"normType": "RMS_NORM"},
    ("x", "weight", "bias", "residual", "gate"),
    {"epsilon": "epsilon", "begin_axis": "beginAxis", "weight_offset": "weightOffset", "gate_first": "gateFirst"},
    "one or two",
    (),
)


@overload
def rms_norm(
    x: A,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    residual: None = None,
    gate: Tensor | None = None,
    *,
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> A: ...
@overload
def rms_norm(
    x: A,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    residual: Tensor,
    gate: Tensor | None = None,
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
def rms_norm(
    x: A,
    weight: Any = None,
    bias: Any = None,
    residual: Any = None,
    gate: Any = None,
    *,
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`RMS_NORM` of `norm`.

    y: x / √(mean(x²) + `epsilon`) · (weight + `weightOffset`) + bias

    `x, weight?, bias?, residual?, gate? → y, and x + residual when given`. Normalises each row, which spans `beginAxis`
    and all later axes. `weight` and `bias` have the dims of a row, and the float dtype of x or float32. `residual` and
    `gate` have the dims and dtype of x.

    - With `residual`, the row that is normalised is the sum as rounded to x's dtype, which is the second output.
    - With `gate`, y is multiplied by silu(gate), as in Qwen3.5. With `gateFirst`, the row is multiplied before it is
      normalised, as in Mamba2. Either product is in float32, and is not rounded further.
    - Either output may be the same view as x or as `residual`.
    - The result holds for a mean that dwarfs the spread, and for values whose squares float32 cannot hold.
    - A tensor of rank 0 is one row of one element.

    epsilon: Finite, and 0 or more.
    begin_axis: The first axis of a row. Negative counts from the end.
    weight_offset: 1 for weights that are stored less one. Anything but 0 needs `weight`.
    gate_first: Whether the gate comes before normalising. It needs `gate`.
    """
    return call(_rms_norm, (x, weight, bias, residual, gate), (epsilon, begin_axis, weight_offset, gate_first), options)


_layer_norm = Function(
    "layer_norm",
    "NormOperation",
    {"normType": "LAYER_NORM"},
    ("x", "weight", "bias", "residual", "gate"),
    {"epsilon": "epsilon", "begin_axis": "beginAxis", "weight_offset": "weightOffset", "gate_first": "gateFirst"},
    "one or two",
    (),
)


@overload
def layer_norm(
    x: A,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    residual: None = None,
    gate: Tensor | None = None,
    *,
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> A: ...
@overload
def layer_norm(
    x: A,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    residual: Tensor,
    gate: Tensor | None = None,
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
def layer_norm(
    x: A,
    weight: Any = None,
    bias: Any = None,
    residual: Any = None,
    gate: Any = None,
    *,
    epsilon: float = 1e-05,
    begin_axis: int = -1,
    weight_offset: float = 0.0,
    gate_first: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`LAYER_NORM` of `norm`.

    y: (x − mean(x)) / √(variance(x) + `epsilon`) · (weight + `weightOffset`) + bias

    `x, weight?, bias?, residual?, gate? → y, and x + residual when given`. Normalises each row, which spans `beginAxis`
    and all later axes. `weight` and `bias` have the dims of a row, and the float dtype of x or float32. `residual` and
    `gate` have the dims and dtype of x.

    - With `residual`, the row that is normalised is the sum as rounded to x's dtype, which is the second output.
    - With `gate`, y is multiplied by silu(gate), as in Qwen3.5. With `gateFirst`, the row is multiplied before it is
      normalised, as in Mamba2. Either product is in float32, and is not rounded further.
    - Either output may be the same view as x or as `residual`.
    - The result holds for a mean that dwarfs the spread, and for values whose squares float32 cannot hold.
    - A tensor of rank 0 is one row of one element.

    epsilon: Finite, and 0 or more.
    begin_axis: The first axis of a row. Negative counts from the end.
    weight_offset: 1 for weights that are stored less one. Anything but 0 needs `weight`.
    gate_first: Whether the gate comes before normalising. It needs `gate`.
    """
    return call(
        _layer_norm, (x, weight, bias, residual, gate), (epsilon, begin_axis, weight_offset, gate_first), options
    )


_pack_weight = Function(
    "pack_weight", "PackWeightOperation", {}, ("weight",), {"format": "format", "group_size": "groupSize"}, "one", ()
)


def pack_weight(
    weight: Tensor,
    format: Literal["native", "int8", "int4"] = "native",
    group_size: int = 32,
    **options: Unpack[Options],
) -> PackedWeight:
    """`weight [N, K] → packed [N, K]`. Rearranges a weight for Linear, and quantises it on request. With a
    leading axis, `[E, N, K]`, it packs the matrix of each expert, and `Tensor::Select(0, e)` is then one of those.

    weight is a float. The descriptor of packed keeps its dtype and dims, and records the format, the group size and
    the layout; `ByteSize` gives its storage, which must be aligned to 16 bytes. Only Linear reads it. The layout
    depends on the target and may change with any version, and Linear refuses another one. So infer the output for the
    device that will use it, pack there when loading a model, and do not store the result.

    A quantised row is cut into groups, each with one bfloat16 scale. With m the largest magnitude in its group, a
    weight is off by at most m / 253 in `PACK_INT8` and m / 7.7 in `PACK_INT4`, or by 2⁻¹²⁶ if that is more. A group
    that holds an infinity or a NaN becomes all NaN.

    format: How a weight is held.
    group_size: The weights that share a scale: a multiple of 32. `PACK_NATIVE` has no use for it.
    """
    return call(_pack_weight, (weight,), (format, group_size), options)


_paged_attention = Function(
    "paged_attention",
    "PagedAttentionOperation",
    {},
    (
        "q",
        "k_cache",
        "v_cache",
        "page_table",
        "query_starts",
        "kv_lengths",
        "sinks",
        "key_ranges",
        "k_scales",
        "v_scales",
    ),
    {"scale": "scale", "causal": "causal", "window": "window", "softcap": "softcap", "return_lse": "returnLse"},
    "one or two",
    (),
)


@overload
def paged_attention(
    q: A,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    query_starts: Tensor,
    kv_lengths: Tensor,
    sinks: Tensor | None = None,
    key_ranges: Tensor | None = None,
    k_scales: Tensor | None = None,
    v_scales: Tensor | None = None,
    *,
    scale: float | None = None,
    causal: bool = True,
    window: int = 0,
    softcap: float = 0.0,
    return_lse: Literal[False] = False,
    **options: Unpack[Options],
) -> A: ...
@overload
def paged_attention(
    q: A,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    query_starts: Tensor,
    kv_lengths: Tensor,
    sinks: Tensor | None = None,
    key_ranges: Tensor | None = None,
    k_scales: Tensor | None = None,
    v_scales: Tensor | None = None,
    *,
    scale: float | None = None,
    causal: bool = True,
    window: int = 0,
    softcap: float = 0.0,
    return_lse: Literal[True],
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
def paged_attention(
    q: A,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    query_starts: Tensor,
    kv_lengths: Tensor,
    sinks: Any = None,
    key_ranges: Any = None,
    k_scales: Any = None,
    v_scales: Any = None,
    *,
    scale: float | None = None,
    causal: bool = True,
    window: int = 0,
    softcap: float = 0.0,
    return_lse: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`q [T, H, D], kCache, vCache, pageTable [B, n], queryStarts [B + 1], kvLengths [B], sinks? [H], keyRanges? [T, 2],
    kScales?, vScales? → y [T, H, Dv], and lse with returnLse`. Attention for one step of B sequences, prefill chunks
    and decodes alike, whose keys and values lie in pages.

    - kCache is `[pages, pageSize, Hk, D]` and vCache `[pages, pageSize, Hk, Dv]`. They share a float dtype, and q has
      that dtype or float32. y has the dtype of q. The indices, lengths and ranges are int32 or int64.
    - Or the caches are int8, with the float32 scales `[pages, pageSize, Hk]` that
      KvCacheWrite gives them, and q is any float. The result is attention over code × scale.
      Against the original keys and values, a score moves by at most e = |`scale`| · Σ|q| · max|k| / 254, and y by at
      most max|v| · (exp(2e) − 1 + 1 / 254).
    - Over such a cache a CPU multiplies integers. It rounds q to 16 bits, which moves an element by at most max|q| /
      65534, and does the same to the weights, which moves y by at most max|v| / 1000. An infinity in q counts as NaN.
    - Sequence b has the tokens from `queryStarts[b]` up to `queryStarts[b + 1]`, and `kvLengths[b]` keys, which include
      those of its tokens. Its key j is in slot j % pageSize of page `pageTable[b, j / pageSize]`.
    - Query i of a sequence sees the keys up to kvLength − queryLength + i, or all keys without `causal`. With a
      `window`, it sees only the last `window` of those.
    - `keyRanges` replaces that rule with each query's first key and end key within its sequence, as for a band or for
      blocks that see each other. A first key of −1 gives no keys. A `window` is then refused. The sequence uses the
      pages from the lowest first key to the highest end.
    - T, B and n are capacities. A sequence may have no tokens, and tokens from `queryStarts[B]` on give zeros. What no
      query sees may hold anything: slots, entries of the page table, and the length of a sequence without tokens.
    - Heads, scores, sinks, lse, accuracy and limits are those of Attention.
    - With `batchInvariant`, a query's result has the same bits alone and in any batch, at any capacities and page size,
      as a decode and in a chunk of any size.

    These are `OUT_OF_RANGE`. What they concern gives zeros, and the rest is computed:

    | Input | Needs | Concerns |
    |---|---|---|
    | `queryStarts` | To start at 0, never to fall, and to stay within T | The sequence that ends there, and all later |
    | `kvLengths` | At most n · pageSize, and at least queryLength, or 0 without `causal` | That sequence |
    | `pageTable` | 0 to pages − 1 | That sequence |
    | `keyRanges` | 0 ≤ first ≤ end ≤ kvLength | That token |

    scale: Multiplies q · k. It is finite, and 1 / √D if unset.
    causal: Whether a query sees no key after its own.
    window: The most keys that a query sees. 0 is no limit.
    softcap: Above 0, a score s becomes `softcap` · tanh(s / `softcap`).
    return_lse: Whether there is a second output.
    """
    return call(
        _paged_attention,
        (q, k_cache, v_cache, page_table, query_starts, kv_lengths, sinks, key_ranges, k_scales, v_scales),
        (scale, causal, window, softcap, return_lse),
        options,
    )


_ragged_attention = Function(
    "ragged_attention",
    "RaggedAttentionOperation",
    {},
    ("q", "k", "v", "query_starts", "key_starts", "sinks", "key_ranges"),
    {"scale": "scale", "causal": "causal", "softcap": "softcap", "return_lse": "returnLse"},
    "one or two",
    (),
)


@overload
def ragged_attention(
    q: A,
    k: Tensor,
    v: Tensor,
    query_starts: Tensor,
    key_starts: Tensor | None = None,
    sinks: Tensor | None = None,
    key_ranges: Tensor | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    softcap: float = 0.0,
    return_lse: Literal[False] = False,
    **options: Unpack[Options],
) -> A: ...
@overload
def ragged_attention(
    q: A,
    k: Tensor,
    v: Tensor,
    query_starts: Tensor,
    key_starts: Tensor | None = None,
    sinks: Tensor | None = None,
    key_ranges: Tensor | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    softcap: float = 0.0,
    return_lse: Literal[True],
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
def ragged_attention(
    q: A,
    k: Tensor,
    v: Tensor,
    query_starts: Tensor,
    key_starts: Any = None,
    sinks: Any = None,
    key_ranges: Any = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    softcap: float = 0.0,
    return_lse: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`q [T, H, D], k [Tk, Hk, D], v [Tk, Hk, Dv], queryStarts [B + 1], keyStarts? [B + 1], sinks? [H], keyRanges? [T, 2]
    → y [T, H, Dv], and lse with returnLse`. Attention over B sequences that lie one after another with no padding and
    no cache, as an encoder has them.

    - Sequence b has the queries from `queryStarts[b]` up to `queryStarts[b + 1]`, and its keys likewise by `keyStarts`,
      which is `queryStarts` by default.
    - With `causal`, query i of a sequence sees the keys up to keyLength − queryLength + i.
    - `keyStarts` starts at 0, never falls, and stays within Tk. Otherwise it is `OUT_OF_RANGE`, as `queryStarts` is.
    - All else is as in PagedAttention.

    scale: Multiplies q · k. It is finite, and 1 / √D if unset.
    causal: Whether a query sees no key after its own.
    softcap: Above 0, a score s becomes `softcap` · tanh(s / `softcap`).
    return_lse: Whether there is a second output.
    """
    return call(
        _ragged_attention,
        (q, k, v, query_starts, key_starts, sinks, key_ranges),
        (scale, causal, softcap, return_lse),
        options,
    )


_reduce = Function(
    "reduce",
    "ReduceOperation",
    {},
    ("x",),
    {"reduce_type": "reduceType", "axes": "axes", "keep_dims": "keepDims"},
    "one",
    (),
)


def reduce(
    x: Tensor,
    reduce_type: Literal["sum", "mean", "max", "min", "argmax", "argmin"],
    axes: int | Sequence[int] = (),
    keep_dims: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`x → y`. Combines the elements along `axes` into one.

    | `reduceType`, after `REDUCE_` | Dtypes | y | Over no elements |
    |---|---|---|---|
    | `SUM` | floats, float64, int32, int64 | x's dtype | 0 |
    | `MEAN` | floats, float64 | x's dtype | NaN |
    | `MAX` `MIN` | floats, float64, int32, int64 | x's dtype | `INVALID_ARGUMENT` |
    | `ARGMAX` `ARGMIN` | the same | int64 | `INVALID_ARGUMENT` |

    - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
      equals.
    - The order of additions depends only on the device and on the extents and strides of the reduced axes.

    reduce_type: The function. It must be set.
    axes: In any order, each once. Empty means all.
    keep_dims: Keeps the reduced axes, with extent 1.
    """
    return call(_reduce, (x,), (reduce_type, axes, keep_dims), options)


_sum = Function(
    "sum", "ReduceOperation", {"reduceType": "REDUCE_SUM"}, ("x",), {"axes": "axes", "keep_dims": "keepDims"}, "one", ()
)


def sum(x: A, axes: int | Sequence[int] = (), keep_dims: bool = False, **options: Unpack[Options]) -> A:
    """`REDUCE_SUM` of `reduce`.

    Dtypes: floats, float64, int32, int64
    y: x's dtype
    Over no elements: 0

    `x → y`. Combines the elements along `axes` into one.

    - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
      equals.
    - The order of additions depends only on the device and on the extents and strides of the reduced axes.

    axes: In any order, each once. Empty means all.
    keep_dims: Keeps the reduced axes, with extent 1.
    """
    return call(_sum, (x,), (axes, keep_dims), options)


_mean = Function(
    "mean",
    "ReduceOperation",
    {"reduceType": "REDUCE_MEAN"},
    ("x",),
    {"axes": "axes", "keep_dims": "keepDims"},
    "one",
    (),
)


def mean(x: A, axes: int | Sequence[int] = (), keep_dims: bool = False, **options: Unpack[Options]) -> A:
    """`REDUCE_MEAN` of `reduce`.

    Dtypes: floats, float64
    y: x's dtype
    Over no elements: NaN

    `x → y`. Combines the elements along `axes` into one.

    - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
      equals.
    - The order of additions depends only on the device and on the extents and strides of the reduced axes.

    axes: In any order, each once. Empty means all.
    keep_dims: Keeps the reduced axes, with extent 1.
    """
    return call(_mean, (x,), (axes, keep_dims), options)


_max = Function(
    "max", "ReduceOperation", {"reduceType": "REDUCE_MAX"}, ("x",), {"axes": "axes", "keep_dims": "keepDims"}, "one", ()
)


def max(x: A, axes: int | Sequence[int] = (), keep_dims: bool = False, **options: Unpack[Options]) -> A:
    """`REDUCE_MAX` of `reduce`.

    Dtypes: floats, float64, int32, int64
    y: x's dtype
    Over no elements: `INVALID_ARGUMENT`

    `x → y`. Combines the elements along `axes` into one.

    - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
      equals.
    - The order of additions depends only on the device and on the extents and strides of the reduced axes.

    axes: In any order, each once. Empty means all.
    keep_dims: Keeps the reduced axes, with extent 1.
    """
    return call(_max, (x,), (axes, keep_dims), options)


_min = Function(
    "min", "ReduceOperation", {"reduceType": "REDUCE_MIN"}, ("x",), {"axes": "axes", "keep_dims": "keepDims"}, "one", ()
)


def min(x: A, axes: int | Sequence[int] = (), keep_dims: bool = False, **options: Unpack[Options]) -> A:
    """`REDUCE_MIN` of `reduce`.

    Dtypes: floats, float64, int32, int64
    y: x's dtype
    Over no elements: `INVALID_ARGUMENT`

    `x → y`. Combines the elements along `axes` into one.

    - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
      equals.
    - The order of additions depends only on the device and on the extents and strides of the reduced axes.

    axes: In any order, each once. Empty means all.
    keep_dims: Keeps the reduced axes, with extent 1.
    """
    return call(_min, (x,), (axes, keep_dims), options)


_argmax = Function(
    "argmax",
    "ReduceOperation",
    {"reduceType": "REDUCE_ARGMAX"},
    ("x",),
    {"axes": "axes", "keep_dims": "keepDims"},
    "one",
    (),
)


def argmax(x: Tensor, axes: int | Sequence[int] = (), keep_dims: bool = False, **options: Unpack[Options]) -> Any:
    """`REDUCE_ARGMAX` of `reduce`.

    Dtypes: the same
    y: int64
    Over no elements: `INVALID_ARGUMENT`

    `x → y`. Combines the elements along `axes` into one.

    - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
      equals.
    - The order of additions depends only on the device and on the extents and strides of the reduced axes.

    axes: In any order, each once. Empty means all.
    keep_dims: Keeps the reduced axes, with extent 1.
    """
    return call(_argmax, (x,), (axes, keep_dims), options)


_argmin = Function(
    "argmin",
    "ReduceOperation",
    {"reduceType": "REDUCE_ARGMIN"},
    ("x",),
    {"axes": "axes", "keep_dims": "keepDims"},
    "one",
    (),
)


def argmin(x: Tensor, axes: int | Sequence[int] = (), keep_dims: bool = False, **options: Unpack[Options]) -> Any:
    """`REDUCE_ARGMIN` of `reduce`.

    Dtypes: the same
    y: int64
    Over no elements: `INVALID_ARGUMENT`

    `x → y`. Combines the elements along `axes` into one.

    - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
    - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
      equals.
    - The order of additions depends only on the device and on the extents and strides of the reduced axes.

    axes: In any order, each once. Empty means all.
    keep_dims: Keeps the reduced axes, with extent 1.
    """
    return call(_argmin, (x,), (axes, keep_dims), options)


_reduce_scatter = Function(
    "reduce_scatter",
    "ReduceScatterOperation",
    {},
    ("x",),
    {"ranks": "ranks", "reduce_type": "reduceType", "axis": "axis"},
    "one",
    (),
)


def reduce_scatter(
    x: A,
    ranks: int | None = None,
    reduce_type: Literal["sum", "max", "min"] = "sum",
    axis: int = 0,
    **options: Unpack[Options],
) -> A:
    """`x → y`. Combines the x of every rank of the launch's communicator as AllReduce does, cuts the result along an axis
    into one equal part for each rank, and gives rank r part r.

    ranks: The size of the communicator. One rank needs none.
    reduce_type: The function.
    axis: Its extent is a multiple of `ranks`. A negative one counts from the end.
    """
    return call(_reduce_scatter, (x,), (ranks, reduce_type, axis), options)


_rope = Function(
    "rope", "RopeOperation", {}, ("q", "k", "cos", "sin", "positions"), {"pairing": "pairing"}, "one or two", ()
)


@overload
def rope(
    q: A,
    k: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor,
    *,
    pairing: Literal["halves", "neighbours"],
    **options: Unpack[Options],
) -> tuple[A, Any]: ...
@overload
def rope(
    q: A,
    k: None,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor,
    *,
    pairing: Literal["halves", "neighbours"],
    **options: Unpack[Options],
) -> A: ...
@overload
def rope(
    q: A,
    *,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor,
    pairing: Literal["halves", "neighbours"],
    **options: Unpack[Options],
) -> A: ...
def rope(
    q: A,
    k: Any = None,
    cos: Any = None,
    sin: Any = None,
    positions: Any = None,
    *,
    pairing: Literal["halves", "neighbours"],
    **options: Unpack[Options],
) -> Any:
    """`q [T, H, D], k? [T, Hk, D], cos, sin, positions [T] → q, and k when given`. Rotary position embedding: rotates
    pairs of elements in each head of each token. q and k share one float dtype.

    - `cos` and `sin` are float32 [P, R/2], with R ≤ D, and `positions` (int32 or int64) picks each token's row of them.
      With c and s from column i of that row, pair i goes from (a, b) to (a·c − b·s, b·c + a·s).
    - The elements of a head from R on are copied.
    - Each output may be the same view as its input, such as the q or k part of a fused projection.
    - A position outside 0..P − 1 is `OUT_OF_RANGE`. That token is copied as it is, and the others are still rotated.

    | `pairing` | Pair i is elements | As in |
    |---|---|---|
    | `ROPE_HALVES` | i and i + R/2 | GPT-NeoX, and Llama and Qwen in Hugging Face's layout |
    | `ROPE_NEIGHBOURS` | 2i and 2i + 1 | GPT-J, and Llama in Meta's layout |

    pairing: Must be set, since the wrong one gives plausible numbers.
    """
    return call(_rope, (q, k, cos, sin, positions), (pairing,), options)


_sample = Function(
    "sample",
    "SampleOperation",
    {},
    ("logits", "temperature", "top_k", "top_p", "min_p", "rng"),
    {"rand_seed": "randSeed"},
    "one",
    (),
)


def sample(
    logits: Tensor,
    temperature: Tensor | float | None = None,
    top_k: Tensor | int | None = None,
    top_p: Tensor | float | None = None,
    min_p: Tensor | float | None = None,
    rng: Tensor | None = None,
    *,
    rand_seed: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """`logits [B, V], temperature?, topK?, topP?, minP?, rng? → int64 [B]`. Draws one token from each row of float
    logits. Tokens rank by logit, and the lower index wins ties. Each setting is a tensor [B], applied in this order:

    | Setting | Dtype | Values | Does | Without it |
    |---|---|---|---|---|
    | `temperature` | float32 | Finite, 0 or more | Weighs a token exp(logit / temperature). 0 takes the best | 1 |
    | `topK` | int32, int64 | 0 or more | Keeps that many tokens. 0 keeps all | 0 |
    | `topP` | float32 | 0 to 1 | Keeps the best, and any with less than this share of the weight before it | 1 |
    | `minP` | float32 | 0 to 1 | Keeps the tokens with at least this share of the best one's weight | 0 |

    - `topP` is a share of the weight that `topK` has kept.
    - The token is Multinomial's first draw from the kept weights, and `rng` and `randSeed` mean what they do there.
      Advance a row's offset by 1 between calls. The kernel is batch invariant only with `rng`.
    - Weights have float32's precision, and their sums are exact. A token with less than V / 2^62 of the best one's
      weight may count as zero, and one whose logit is −inf is never drawn.
    - A row with NaN, +inf or only −inf, or with a setting outside its values, is `INVALID_ARGUMENT`. Its token is −1,
      and the other rows are still drawn.
    - V is from 1 to 2^32 − 1.

    rand_seed: Used without `rng`. Python draws a fresh one unless it is given.
    """
    return call(
        _sample,
        (
            logits,
            for_each_row(temperature, logits, "float32"),
            for_each_row(top_k, logits, "int64"),
            for_each_row(top_p, logits, "float32"),
            for_each_row(min_p, logits, "float32"),
            rng,
        ),
        (rand_seed,),
        options,
    )


_scatter_elements = Function(
    "scatter_elements",
    "ScatterElementsOperation",
    {},
    ("x", "indices", "updates"),
    {"axis": "axis", "reduction": "reduction", "wrap_negative": "wrapNegative"},
    "one",
    (),
)


def scatter_elements(
    x: A,
    indices: Tensor,
    updates: Tensor,
    axis: int = 0,
    reduction: Literal["none", "add"] = "none",
    wrap_negative: bool = False,
    **options: Unpack[Options],
) -> A:
    """`x, indices, updates → y`. A copy of x with one element updated for each index, as `torch.scatter` makes it. On
    axis 1, `y[i][indices[i][j][k]][k]` receives `updates[i][j][k]`. y may be x, and then nothing is copied.

    x and updates share a dtype, and indices are int32 or int64. All have one rank, which is at least 1. The indices
    are no larger than updates on any axis, and no larger than x on the other axes. An index outside the axis is
    `OUT_OF_RANGE`: its update is left out, and the others are still made.

    | `reduction` | An element that several indices name | Dtypes |
    |---|---|---|
    | `SCATTER_NONE` | gets the last of their updates | all |
    | `SCATTER_ADD` | gets x plus their updates, added in order | all but bool |

    Floats are added in float64 and rounded once, and integers wrap. Every device gives the same result.

    axis: A negative one counts from the end.
    reduction: Whether an update replaces its element or is added to it.
    wrap_negative: Whether index −1 means the last element instead of an error.
    """
    return call(_scatter_elements, (x, indices, updates), (axis, reduction, wrap_negative), options)


_slice = Function(
    "slice",
    "SliceOperation",
    {},
    ("x",),
    {"starts": "starts", "ends": "ends", "axes": "axes", "steps": "steps"},
    "one",
    (),
)


def slice(
    x: A,
    starts: int | Sequence[int] = (),
    ends: int | Sequence[int] = (),
    axes: int | Sequence[int] = (),
    steps: int | Sequence[int] = (),
    **options: Unpack[Options],
) -> A:
    """`x → y`. Takes evenly spaced elements along some axes of a tensor of any dtype, as ONNX Slice does. The lists have
    one entry for each sliced axis, and the other axes stay whole.

    A negative start or end counts from the end of its axis, and both are then clamped to the axis. So an end of
    `INT64_MAX` runs to the last element and, with a negative step, `INT64_MIN` runs to the first. A start that is
    not before its end, in the direction of the step, gives an extent of 0.

    starts: The first element that is taken.
    ends: Where to stop. It is not taken.
    axes: None twice. A negative one counts from the end. Empty means 0, 1 and so on.
    steps: Not 0. A negative one runs backwards. Empty means 1 for each.
    """
    return call(_slice, (x,), (starts, ends, axes, steps), options)


_softmax = Function("softmax", "SoftmaxOperation", {}, ("x",), {"axis": "axis", "log": "log"}, "one", ())


def softmax(x: A, axis: int = -1, log: bool = False, **options: Unpack[Options]) -> A:
    """`x → y`. Gives exp(x) / Σ exp(x) over each row of a float tensor, where a row runs along `axis`. It works in place.

    - An entry of −inf gives 0, or −inf with `log`.
    - A row of only −inf, or with NaN or +inf, gives NaN throughout. Other rows are not affected.
    - A tensor of rank 0 is one row of one element.
    - Along an outer axis the fastest kernel is not batch invariant. Requiring that promise selects one that is.

    axis: Negative counts from the end.
    log: Gives the logarithm instead, which stays accurate where the probability rounds to 0 or 1.
    """
    return call(_softmax, (x,), (axis, log), options)


_split = Function("split", "SplitOperation", {}, ("x",), {"axis": "axis", "sizes": "sizes"}, "list", ())


def split(x: A, axis: int = 0, sizes: int | Sequence[int] = (), **options: Unpack[Options]) -> tuple[A, ...]:
    """`x → y…`. Cuts a tensor of any dtype along an axis, into one output for each entry of `sizes`. There is no limit
    on their number.

    axis: A negative one counts from the end.
    sizes: At least one. They add up to the extent of the axis, and may be 0.
    """
    return as_tuple(call(_split, (x,), (axis, sizes), options))


_top_k = Function("top_k", "TopKOperation", {}, ("x",), {"k": "k", "axis": "axis", "largest": "largest"}, "two", ())


def top_k(x: Tensor, k: int = 1, axis: int = -1, largest: bool = True, **options: Unpack[Options]) -> tuple[Any, Any]:
    """`x → values, int64 indices`. The `k` largest or smallest elements along one axis, for floats, float64, int32 and
    int64. Both outputs have x's dims, with `k` on that axis.

    - The results are sorted, the most extreme first. The lower index wins ties, so with `k` equal to the extent this
      is a stable sort.
    - NaN is larger than every number, and all NaNs tie. So do 0 and −0. `values` has the elements' own bits.
    - An axis of 2^32 elements or more is `RESOURCE_EXHAUSTED`.

    k: From 0 to the extent of the axis.
    axis: A negative one counts from the end.
    largest: If false, the smallest.
    """
    return call(_top_k, (x,), (k, axis, largest), options)


_transpose = Function("transpose", "TransposeOperation", {}, ("x",), {"perm": "perm"}, "one", ())


def transpose(x: A, perm: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
    """`x → y`. Reorders the axes of a tensor of any dtype, as `torch.permute` does: axis i of y is axis `perm[i]` of x.

    perm: Each axis of x once. A negative one counts from the end. Empty reverses them all.
    """
    return call(_transpose, (x,), (perm,), options)


_verify_draft = Function(
    "verify_draft",
    "VerifyDraftOperation",
    {},
    ("logits", "draft", "draft_lengths", "draft_probs", "temperature", "top_k", "top_p", "min_p", "rng"),
    {"rand_seed": "randSeed"},
    "two",
    (),
)


def verify_draft(
    logits: Tensor,
    draft: Tensor,
    draft_lengths: Tensor | int | None = None,
    draft_probs: Tensor | None = None,
    temperature: Tensor | float | None = None,
    top_k: Tensor | int | None = None,
    top_p: Tensor | float | None = None,
    min_p: Tensor | float | None = None,
    rng: Tensor | None = None,
    *,
    rand_seed: int | None = None,
    **options: Unpack[Options],
) -> tuple[Any, Any]:
    """`logits [B, n + 1, V], draft [B, n], draftLengths? [B], draftProbs? [B, n, V], temperature?, topK?, topP?, minP?,
    rng? → tokens int64 [B, n + 1], counts int64 [B]`. The check of speculative decoding. It accepts drafted tokens and
    draws one more, so that the tokens are distributed exactly as those of Sample.

    - `logits[b, j]` are the model's for the place of `draft[b, j]`, and the last row is for the token after the draft.
      The settings are Sample's, with one for each sequence.
    - draft and draftLengths are int32 or int64. A draft ends at its length, which is n by default, or at a token of −1.
    - Let p be the distribution that Sample draws from, and q the float32 `draftProbs`, or else all on the drafted
    token.
      That token is accepted with probability min(1, p / q). At the first refusal one token is drawn from max(p − q, 0),
      and with none, one more from p. `counts` includes that token, and the rest of the row is −1.
    - At temperature 0 the tokens are the greedy ones.
    - Advance a sequence's offset in `rng` by 2 (n + 1) between calls. Without `draftProbs` you may advance it by
      `counts` instead, and then get the very tokens that Sample gives one at a time.
    - A length outside 0 to n, or a token outside the vocabulary, is `OUT_OF_RANGE`. A row that Sample would refuse is
      `INVALID_ARGUMENT`, and so is a number outside 0 to 1 among the `draftProbs` of a token that is not accepted. That
      sequence gets a count of 0, and the others are still verified. Logits past a refusal may hold anything.

    rand_seed: Used without `rng`. Python draws a fresh one unless it is given.
    """
    return call(
        _verify_draft,
        (
            logits,
            draft,
            for_each_row(draft_lengths, logits, "int64"),
            draft_probs,
            for_each_row(temperature, logits, "float32"),
            for_each_row(top_k, logits, "int64"),
            for_each_row(top_p, logits, "float32"),
            for_each_row(min_p, logits, "float32"),
            rng,
        ),
        (rand_seed,),
        options,
    )
