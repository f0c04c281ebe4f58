"""Attention and experts, through the interfaces that `transformers` has for them, under the name "mki"."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.integrations import moe, sdpa_attention
from transformers.masking_utils import sdpa_mask

import mki
from mki.torch._optimize import known
from mki.torch._optimize.modules import (
    FLOATS,
    HasPackedWeights,
    Unrecognised,
    check_plain,
    fingerprint,
    is_replaced,
    subclass,
)

NAME = "mki"
MAX_HEAD_SIZE = 1024


def attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    **others: Any,
) -> Any:
    """As the implementation "sdpa", and with gpt-oss's sinks."""
    sinks = others.get("s_aux")
    is_usual = query.dtype in FLOATS and query.is_cpu and max(query.shape[3], value.shape[3]) <= MAX_HEAD_SIZE
    if sinks is None and (not is_usual or dropout or query.requires_grad or others.get("position_bias") is not None):
        given = (module, query, key, value, attention_mask, dropout, scaling, is_causal)
        return sdpa_attention.sdpa_attention_forward(*given, **others)
    batch, heads, length, _ = query.shape
    causal = length > 1 and attention_mask is None
    causal = causal and bool(getattr(module, "is_causal", True) if is_causal is None else is_causal)
    if causal and key.shape[2] > length:  # the rest of a static cache is still empty
        key, value = key[:, :, :length], value[:, :, :length]
    y = query.new_empty(batch, length, heads, value.shape[3])
    mki.attention(query, key, value, attention_mask, sinks, scale=scaling, causal=causal, out=y.transpose(1, 2))
    return y, None


def asks_for_sdpa(kind: type) -> bool:
    """Some models compute otherwise under that name. Sparse ones fold their chosen keys into the mask only then."""
    bases = [base for base in kind.__mro__ if base not in transformers.PreTrainedModel.__mro__]
    methods = [each for base in bases for each in vars(base).values() if inspect.isfunction(each)]
    codes = [inspect.unwrap(method).__code__ for method in methods]
    return any("_attn_implementation" in code.co_names and "'sdpa'" in repr(code.co_consts) for code in codes)


def replace_attention(module: torch.nn.Module) -> str | None:
    if not isinstance(module, transformers.PreTrainedModel) or module.config._attn_implementation == NAME:
        return None
    # Setting it reaches the models inside this one too.
    for model in module.modules():
        if isinstance(model, transformers.PreTrainedModel):
            present = model.config._attn_implementation
            eager = getattr(inspect.getmodule(type(model)), "eager_attention_forward", None)
            # Other models have the same function, but extend its mask as one of floats.
            is_gpt_oss = model.config.model_type == "gpt_oss" and fingerprint(eager) == known.GPT_OSS_ATTENTION
            has_sinks = present == "eager" and is_gpt_oss
            if not model._can_set_attn_implementation() or (present not in ("sdpa", NAME) and not has_sinks):
                raise Unrecognised(f'its attention is "{present}", and mki takes over only a replaceable "sdpa"')
    if any(map(asks_for_sdpa, {type(each) for each in module.modules()})):
        raise Unrecognised('its code computes otherwise unless its attention is "sdpa"')
    module.set_attn_implementation(NAME)
    return "attention"


def experts(self: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Any:
    if not isinstance(self, HasPackedWeights):  # it shares its config with some that have
        return moe.grouped_mm_experts_forward(self, hidden_states, top_k_index, top_k_weights)
    up_bias, down_bias = (self._parameters.get(f"{name}_bias") for name in self.matrix_names)
    wide = mki.grouped_linear(hidden_states, self.packed_up, top_k_index, up_bias)
    if self.is_swiglu and not (self.act_fn._forward_hooks or self.act_fn._forward_pre_hooks):
        hidden = mki.swiglu(wide)
    else:
        hidden = (self._apply_gate if self.has_gate else self.act_fn)(wide.flatten(0, 1)).unflatten(0, wide.shape[:2])
    return mki.grouped_linear(hidden, self.packed_down, top_k_index, down_bias, top_k_weights)


def is_silu(activation: object) -> bool:
    return type(activation) in (torch.nn.SiLU, transformers.activations.SiLUActivation)


def replace_experts(module: Any, pack: Callable[[Tensor], mki.PackedWeight], weights: str) -> str | None:
    code = getattr(type(module).forward, "__code__", None)
    if code is None or code.co_filename != moe.__file__ or is_replaced(module):
        return None
    names = ("gate_up_proj" if module.has_gate else "up_proj", "down_proj")
    check_plain(module, *names)
    matrices = [module._parameters[name] for name in names]
    up, down = (pack(matrix.mT if module.is_transposed else matrix) for matrix in matrices)
    is_swiglu = module.has_gate and type(module)._apply_gate is moe._default_apply_gate and is_silu(module.act_fn)
    vars(module).update(packed_up=up, packed_down=down, matrix_names=names, is_swiglu=is_swiglu)
    module.config._experts_implementation = NAME
    module.__class__ = subclass(HasPackedWeights, module.__class__)
    for name in names:
        del module._parameters[name]
    return f"grouped_linear with {weights} weights"


transformers.AttentionInterface.register(NAME, attention)
transformers.AttentionMaskInterface.register(NAME, sdpa_mask)
moe.ExpertsInterface.register(NAME, experts)
