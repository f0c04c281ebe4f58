"""The quickest way to get a benchmark case's result from PyTorch, into an existing output where it can."""

import math
from collections.abc import Callable
from typing import Any

import torch

JsonObject = dict[str, Any]
Work = Callable[[], object]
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


def activation(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    name = enumerator(param["activationType"], "activation_")
    function, options = ACTIVATIONS[name]
    compute = getattr(torch.ops.aten, function).out
    if name not in ("swiglu", "geglu"):
        return lambda: compute(inputs[0], out=y, **options)
    gate, up = inputs[0].chunk(2, -1)
    return lambda: compute(gate, out=y, **options).mul_(up)


def norm(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    is_rms = enumerator(param.get("normType", "rms_norm")) == "rms_norm"
    if len(inputs) > (2 if is_rms else 3) or param.get("weightOffset"):
        raise NotImplementedError("PyTorch has no single call for this norm")
    function = torch.nn.functional.rms_norm if is_rms else torch.nn.functional.layer_norm
    dims = y.shape[param.get("beginAxis", -1) :]
    return lambda: function(inputs[0], dims, *inputs[1:], eps=param.get("epsilon", 1e-5))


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


def paged_attention(param: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    """One call for all sequences, on keys that are already gathered."""
    q, k_cache, v_cache, table, starts, lengths = inputs
    if len(lengths.unique()) != 1 or len(starts.diff().unique()) != 1:
        raise NotImplementedError("only sequences of one shape have a baseline")
    k, v = (cache[table].flatten(1, 2)[:, : int(lengths[0])] for cache in (k_cache, v_cache))
    return attend(
        {"causal": True} | param, *(each.transpose(1, 2) for each in (q.unflatten(0, (len(table), -1)), k, v))
    )


BASELINES = {
    "ActivationOperation": activation,
    "LinearOperation": linear,
    "NormOperation": norm,
    "PagedAttentionOperation": paged_attention,
    "RopeOperation": rope,
    "SampleOperation": sample,
}


def inputs_of(case: JsonObject, device: str) -> list[torch.Tensor]:
    return [make_tensor(spec, device) for spec in case.get("inTensors", [])]


def baseline(case: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> Work:
    if case["opName"] not in BASELINES:
        raise NotImplementedError(f"{case['opName']} has no baseline")
    return BASELINES[case["opName"]](case.get("specificParam", {}), inputs, y)


def flops(case: JsonObject, inputs: list[torch.Tensor], y: torch.Tensor) -> int | None:
    """Those that the result needs, so a causal attention counts half of its square."""
    if case["opName"] == "LinearOperation":
        return int(2 * y.numel() * inputs[0].shape[-1])
    if case["opName"] == "PagedAttentionOperation":
        queries, keys = inputs[4].diff().long(), inputs[5].long()
        pairs = (queries * keys - queries * (queries - 1) // 2).sum()
        return int(2 * pairs * y.shape[1] * (inputs[0].shape[2] + y.shape[2]))
    return None
