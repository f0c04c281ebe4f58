"""Times the quickest way to get a benchmark case's result from PyTorch, into an existing output where it can."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

JsonObject = dict[str, Any]
Work = Callable[[], object]
TORCH_NAMES = {"max": "maximum", "min": "minimum", "equal": "eq", "less": "lt", "greater": "gt"}
ACTIVATIONS = {
    "relu": ("relu", {}),
    "sigmoid": ("sigmoid", {}),
    "silu": ("silu", {}),
    "swiglu": ("silu", {}),
    "gelu": ("gelu", {}),
    "gelu_tanh": ("gelu", {"approximate": "tanh"}),
    "geglu": ("gelu", {"approximate": "tanh"}),
}


def enumerator(name: str, prefix: str = "") -> str:
    return name.lower().removeprefix(prefix)


def make_tensor(spec: JsonObject | None, device: str) -> torch.Tensor:
    if spec is None or "file" in spec or "set" in spec:
        raise NotImplementedError("only random, filled and listed inputs have a baseline")
    dtype, dims, offset = getattr(torch, spec["dtype"]), spec["dims"], spec.get("offset", 0)
    strides = spec.get("strides") or [math.prod(dims[axis + 1 :]) for axis in range(len(dims))]
    size = offset + 1 + sum((extent - 1) * stride for extent, stride in zip(dims, strides, strict=True))
    storage = torch.empty(size, dtype=dtype, device=device)
    low, high = spec.get("random", (-1, 1))
    if "fill" in spec:
        storage.fill_(float(spec["fill"]))
    elif "data" in spec:
        storage = torch.tensor(spec["data"], dtype=dtype, device=device).flatten()
    elif dtype.is_floating_point:
        storage.uniform_(low, high)
    else:
        storage.random_(low, high + 1)
    return storage.as_strided(dims, strides, offset)


def elewise(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    name = enumerator(param["elewiseType"], "elewise_")
    if name == "cast":
        return lambda: y.copy_(inputs[0])
    if name == "div" and not y.is_floating_point():
        return lambda: torch.div(*inputs, rounding_mode="trunc", out=y)
    function = getattr(torch, f"logical_{name}" if name in ("and", "or", "not") else TORCH_NAMES.get(name, name))
    return lambda: function(*inputs, out=y)


def fill(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    value = inputs[0].reshape(()) if inputs else float(param.get("value", 0))
    return lambda: y.fill_(value)


def masked_fill(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    value = y.new_full((), float(param.get("value", 0)))
    return lambda: torch.where(inputs[1], value, inputs[0], out=y)


def gather(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    x, indices = inputs[0], inputs[1].reshape(-1)
    axis = param.get("axis", 0) % x.dim()
    slices = y.view(*x.shape[:axis], len(indices), *x.shape[axis + 1 :])
    return lambda: torch.index_select(x, axis, indices, out=slices)


def embedding_backward(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    grad, indices = inputs[0].flatten(0, -2), inputs[1].reshape(-1)
    if param.get("scaleGradByFreq") or param.get("paddingIdx") is not None:
        options = (len(y), param.get("paddingIdx", -1), param.get("scaleGradByFreq", False))
        return lambda: torch.ops.aten.embedding_dense_backward(grad, indices, *options)
    return lambda: y.zero_().index_add_(0, indices, grad)


def multinomial(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    weights = inputs[0]
    if not param.get("replacement", True):
        return lambda: torch.multinomial(weights, y.shape[-1], out=y)
    totals, draws = torch.empty_like(weights, dtype=torch.float32), torch.empty_like(y, dtype=torch.float32)

    def search() -> None:
        torch.cumsum(weights, -1, dtype=torch.float32, out=totals)
        torch.searchsorted(totals, draws.uniform_().mul_(totals[..., -1:]), right=True, out=y)

    return search


def activation(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    name = enumerator(param["activationType"], "activation_")
    function, options = ACTIVATIONS[name]
    compute = getattr(torch.ops.aten, function).out
    if name not in ("swiglu", "geglu"):
        return lambda: compute(inputs[0], out=y, **options)
    gate, up = inputs[0].chunk(2, -1)
    return lambda: compute(gate, out=y, **options).mul_(up)


def softmax(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    function = torch.log_softmax if param.get("log") else torch.softmax
    return lambda: function(inputs[0], param.get("axis", -1), out=y)


def norm(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    is_rms = enumerator(param.get("normType", "rms_norm")) == "rms_norm"
    if len(inputs) > (2 if is_rms else 3) or param.get("weightOffset"):
        raise NotImplementedError("PyTorch has no single call for this norm")
    function = torch.nn.functional.rms_norm if is_rms else torch.nn.functional.layer_norm
    dims = y.shape[param.get("beginAxis", -1) :]
    return lambda: function(inputs[0], dims, *inputs[1:], eps=param.get("epsilon", 1e-5))


def reduce(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    name = enumerator(param["reduceType"], "reduce_")
    function = getattr(torch, "a" + name if name in ("max", "min") else name)
    axes = param.get("axes") or list(range(inputs[0].dim()))
    return lambda: function(inputs[0], axes[0] if name.startswith("arg") else axes, param.get("keepDims", False), out=y)


def cumsum(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    if param.get("exclusive") or param.get("reverse"):
        raise NotImplementedError("PyTorch has no single call for this sum")
    return lambda: torch.cumsum(inputs[0], param.get("axis", -1), out=y)


def top_k(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    outputs = (y, torch.empty_like(y, dtype=torch.int64))
    return lambda: torch.topk(inputs[0], param["k"], param.get("axis", -1), param.get("largest", True), out=outputs)


def transpose(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    view = inputs[0].permute(param.get("perm") or list(range(y.dim()))[::-1])
    return lambda: y.copy_(view)


def concat(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    return lambda: torch.cat(inputs, param.get("axis", 0), out=y)


def mat_mul(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    a = inputs[0].mT if param.get("transposeA") else inputs[0]
    b = inputs[1].mT if param.get("transposeB") else inputs[1]
    if len(inputs) == 2:
        return lambda: torch.matmul(a, b, out=y)
    add_product = torch.addmm if y.dim() == 2 else torch.baddbmm
    return lambda: add_product(inputs[2], a, b, out=y)


def linear(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    x, *others = (tensor.to(inputs[0].dtype) for tensor in inputs)  # never quantised
    return lambda: torch.nn.functional.linear(x, *others)


def rope(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    q, k, cos_table, sin_table, positions = inputs
    pairs = cos_table.shape[1]
    if 2 * pairs != q.shape[2]:
        raise NotImplementedError("only whole heads have a baseline")
    halves = enumerator(param["pairing"], "rope_") == "halves"
    first, second = (slice(pairs), slice(pairs, None)) if halves else (slice(0, None, 2), slice(1, None, 2))
    tables = torch.stack((cos_table, sin_table)).to(q.dtype).unsqueeze(2)
    views = [[each[..., part] for each in both for part in (first, second)] for both in ((q, y), (k, k.clone()))]

    def turn() -> None:
        cos, sin = tables.index_select(1, positions)
        for a, b, new_a, new_b in views:
            torch.mul(a, cos, out=new_a).addcmul_(b, sin, value=-1)
            torch.mul(b, cos, out=new_b).addcmul_(a, sin)

    return turn


def kv_cache_write(_param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    caches, slots = [cache.flatten(0, 1) for cache in inputs[2:4]], inputs[4].long().clamp_min(0)
    return lambda: [cache.index_copy_(0, slots, x.to(y.dtype)) for cache, x in zip(caches, inputs[:2], strict=True)]


def sample(_param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    logits, settings = inputs[0], [each.unique().tolist() for each in inputs[1:]]
    if len(settings) > 3 or any(len(values) != 1 for values in settings):
        raise NotImplementedError("only one temperature, top-k and top-p for all rows has a baseline")
    temperature, k, p = [values[0] for values in settings] + [1, 0, 1][len(settings) :]
    if temperature == 0:
        return lambda: torch.argmax(logits, 1, out=y)
    if k == 0 and p == 1:
        return lambda: torch.multinomial((logits / temperature).softmax(1), 1, out=y.unsqueeze(1))

    def draw() -> None:
        best, order = logits.topk(min(k or logits.shape[1], logits.shape[1]))
        weights = (best / temperature).softmax(1)
        if p < 1:
            weights.masked_fill_(weights.cumsum(1) - weights >= p, 0)
        torch.gather(order, 1, weights.multinomial(1), out=y.unsqueeze(1))

    return draw


def attend(param: JsonObject, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Work:
    is_causal = param["causal"] and q.shape[2] > 1
    if param.get("softcap") or param.get("window") or (is_causal and q.shape[2] != k.shape[2]):
        raise NotImplementedError("PyTorch has no single call for this attention")
    k, v = k.to(q.dtype).contiguous(), v.to(q.dtype).contiguous()
    if not is_causal:  # the heads of a group become more queries of their key head
        q = q.reshape(*k.shape[:2], -1, q.shape[3])
    function = torch.nn.functional.scaled_dot_product_attention
    return lambda: function(q, k, v, is_causal=is_causal, scale=param.get("scale"), enable_gqa=q.shape[1] > k.shape[1])


def attention(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    if len(inputs) > 3:
        raise NotImplementedError("attention with a mask has no baseline")
    return attend({"causal": False} | param, *inputs)


def paged_attention(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    """One call for each sequence, on keys that are already gathered."""
    q, k_cache, v_cache, table, starts, lengths = inputs
    calls = []
    for pages, start, end, length in zip(table, starts[:-1], starts[1:], lengths.tolist(), strict=True):
        if end > start:
            used = pages[: math.ceil(length / k_cache.shape[1])]
            tokens = (q[start:end], k_cache[used].flatten(0, 1)[:length], v_cache[used].flatten(0, 1)[:length])
            calls.append(attend({"causal": True} | param, *(each.transpose(0, 1)[None] for each in tokens)))
    return lambda: [call() for call in calls]


BASELINES = {
    "ActivationOperation": activation,
    "AttentionOperation": attention,
    "ConcatOperation": concat,
    "CumsumOperation": cumsum,
    "ElewiseOperation": elewise,
    "EmbeddingBackwardOperation": embedding_backward,
    "FillOperation": fill,
    "GatherOperation": gather,
    "KvCacheWriteOperation": kv_cache_write,
    "LinearOperation": linear,
    "MaskedFillOperation": masked_fill,
    "MatMulOperation": mat_mul,
    "MultinomialOperation": multinomial,
    "NormOperation": norm,
    "PagedAttentionOperation": paged_attention,
    "ReduceOperation": reduce,
    "RopeOperation": rope,
    "SampleOperation": sample,
    "SoftmaxOperation": softmax,
    "TopKOperation": top_k,
    "TransposeOperation": transpose,
}


def microseconds(case: JsonObject, output: JsonObject, device: str, seconds: float) -> float:
    """The median over batches of calls that end with one wait, as `mki bench` takes its own."""
    if case["opName"] not in BASELINES:
        raise NotImplementedError(f"{case['opName']} has no baseline")
    y = torch.empty(output["dims"], dtype=getattr(torch, output["dtype"]), device=device)
    inputs = [make_tensor(spec, device) for spec in case.get("inTensors", [])]
    work = BASELINES[case["opName"]](case.get("specificParam", {}), inputs, y)

    def time_batch(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        if y.is_cuda:
            torch.cuda.synchronize(y.device)
        return (time.perf_counter() - start) / repeats

    time_batch(2)  # the first call loads the kernel
    batches = 9
    repeats = math.ceil(seconds / batches / time_batch(3))
    return statistics.median(time_batch(repeats) for _ in range(batches)) * 1e6
