"""Rope, causal convolutions and recurrences, which `transformers` has as functions in each model's file.

Patching that file would change every model of the process. A module instead gets a copy of its `forward` that sees our
functions under those names. Each replacement takes the original first, and leaves to it what is unusual.
"""

import functools
import types
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import mki
from mki.torch._optimize import known
from mki.torch._optimize.modules import Unrecognised, check_plain, fingerprint, is_replaced, subclass, unwrapped

Original = Callable[..., Any]

MAX_CONVOLUTION_WIDTH = 16
MAX_STATE_ROWS = 256
SILU = ("silu", "swish")


def rope_tables(cos: Tensor, sin: Tensor, batch: int, is_doubled: bool) -> tuple[Tensor, Tensor, Tensor] | None:
    """Rope's last three inputs. All layers get the same `cos`, so they are made once and kept on it."""
    kept = vars(cos).get("_mki_tables")
    if kept is None or kept[0] is not sin or kept[1] != (batch, is_doubled):
        # Copies, since a view that is kept on its own base is never freed.
        copies = [each.flatten(0, 1).to(torch.float32, copy=True) for each in (cos, sin)]
        halves = [each.chunk(2 if is_doubled else 1, -1) for each in copies]
        rows = torch.arange(len(halves[0][0])).repeat(batch // len(cos))
        is_rotation = all(torch.equal(each[0], each[-1]) for each in halves)
        kept = sin, (batch, is_doubled), (halves[0][0], halves[1][0], rows) if is_rotation else None
        vars(cos)["_mki_tables"] = kept
    tables: tuple[Tensor, Tensor, Tensor] | None = kept[2]
    return tables


def rope(
    original: Original,
    q: Tensor,
    k: Tensor,
    cos: Tensor,
    sin: Tensor,
    unsqueeze_dim: int = 1,
    *,
    is_doubled: bool = True,
) -> Any:
    # PyTorch's compiler fuses the original well, and cannot look at the tables.
    is_usual = not torch.compiler.is_compiling() and unsqueeze_dim == 1 and (q.dim(), cos.dim()) == (4, 3)
    is_usual = (
        is_usual and q.dtype == k.dtype == cos.dtype and q.shape[::2] == k.shape[::2] and q.shape[2] == cos.shape[1]
    )
    tables = rope_tables(cos, sin, len(q), is_doubled) if is_usual else None
    if tables is None:
        return original(q, k, cos, sin, unsqueeze_dim)
    rotated = mki.rope(q.transpose(1, 2).flatten(0, 1), k.transpose(1, 2).flatten(0, 1), *tables, pairing="halves")
    return tuple(each.view(q.shape[0], q.shape[2], *each.shape[1:]).transpose(1, 2) for each in rotated)


def one_slot_each(batch: int, length: int, has_past: bool) -> tuple[Tensor, Tensor, Tensor]:
    slots = torch.arange(batch)
    writes = slots if length == 1 else torch.nn.functional.pad(slots[:, None], (length - 1, 0), value=-1).flatten()
    return torch.arange(batch + 1) * length, slots if has_past else torch.full((batch,), -1), writes


def convolve(x: Tensor, state: Tensor, has_past: bool, weight: Tensor, bias: Tensor | None, silu: bool) -> Any:
    """x is [batch, channels, length], and so is `state` with a length of its own."""
    batch, channels, length = x.shape
    slots = one_slot_each(batch, length, has_past)
    y, _ = mki.causal_conv(x.mT.reshape(-1, channels), weight, bias, state.mT, *slots, silu=silu)
    return y.view(batch, length, channels).mT


def causal_conv(
    original: Original, hidden_states: Tensor, weight: Tensor, bias: Any = None, activation: Any = None, **others: Any
) -> Any:
    if activation not in (None, *SILU) or weight.shape[1] > MAX_CONVOLUTION_WIDTH:
        return original(hidden_states, weight, bias, activation, **others)
    state = hidden_states.new_empty(len(hidden_states), weight.shape[1] - 1, len(weight)).mT
    return convolve(hidden_states, state, False, weight, bias, activation is not None)


def causal_conv_update(
    original: Original,
    hidden_states: Tensor,
    conv_state: Tensor,
    weight: Tensor,
    bias: Any = None,
    activation: Any = None,
) -> Any:
    width = weight.shape[1]
    is_usual = hidden_states.shape[2] == 1 and conv_state.shape[2] == width and conv_state.dtype == hidden_states.dtype
    if not is_usual or activation not in (None, *SILU) or not 1 < width <= MAX_CONVOLUTION_WIDTH:
        return original(hidden_states, conv_state, weight, bias, activation)
    conv_state[..., 0] = conv_state[..., 1]  # it keeps one input more than the convolution needs
    return convolve(hidden_states, conv_state[..., 1:], True, weight, bias, activation is not None)


def recur(
    inputs: list[Tensor], past: Tensor | None, skip: Tensor | None = None, **params: Any
) -> tuple[Tensor, Tensor]:
    """The inputs are q, k, v, decay and beta, each with axes for the batch and the tokens."""
    batch, length, heads, columns = inputs[2].shape
    shape = (batch, heads, inputs[1].shape[3], columns)
    layout = {"dtype": torch.float32, "memory_format": torch.contiguous_format}
    state = torch.empty(shape, dtype=torch.float32) if past is None else past.to(copy=True, **layout)
    q, k, v, decay, beta = (each.flatten(0, 1) for each in inputs)
    starts, reads, writes = one_slot_each(batch, length, past is not None)
    y, _ = mki.linear_attention(q, k, v, decay.float(), beta.float(), state, starts, reads, writes, skip, **params)
    return y.view(batch, length, heads, columns), state


def delta_rule(original: Original, *inputs: Tensor, **given: Any) -> Any:
    if len(inputs) != 3 or len({each.dtype for each in inputs}) != 1 or inputs[1].shape[3] > MAX_STATE_ROWS:
        return original(*inputs, **given)
    normalize = given.get("use_qk_l2norm_in_kernel", False)
    y, state = recur([*inputs, given["g"], given["beta"]], given.get("initial_state"), normalize_qk=normalize)
    return y, state if given.get("output_final_state") else None


def mamba2_scan(original: Original, *inputs: Tensor, **given: Any) -> Any:
    skip, past = given.get("D"), given.get("initial_states")
    if len(inputs) != 5 or inputs[3].shape[3] > MAX_STATE_ROWS or (skip is not None and skip.dim() != 1):
        return original(*inputs, **given)
    x, step, rate, b, c = inputs
    step = step if given.get("dt_bias") is None else step + given["dt_bias"].to(step.dtype)
    step = torch.nn.functional.softplus(step) if given.get("dt_softplus") else step
    step = step.clamp(*given.get("dt_limit", (0, torch.inf))).float()
    factors = [c.float(), b.float(), x.float(), rate.float() * step, step]
    y, state = recur(
        factors, None if past is None else past.mT, None if skip is None else skip.float(), delta=False, scale=1
    )
    return (y, state.mT) if given.get("return_final_states") else y


REPLACEMENTS: dict[str, tuple[Original, str]] = {
    known.LLAMA_ROPE: (rope, "rope"),
    known.PARTIAL_ROPE: (rope, "rope"),
    known.GPT_OSS_ROPE: (functools.partial(rope, is_doubled=False), "rope"),
    known.CAUSAL_CONV: (causal_conv, "causal_conv"),
    known.CAUSAL_CONV_UPDATE: (causal_conv_update, "causal_conv"),
    known.CHUNKED_DELTA_RULE: (delta_rule, "linear_attention"),
    known.RECURRENT_DELTA_RULE: (delta_rule, "linear_attention"),
    known.MAMBA2_SCAN: (mamba2_scan, "linear_attention"),
}
NAMES = ["apply_rotary_pos_emb", "causal_conv1d_fn", "causal_conv1d_update", "mamba2_chunk_scan"]
NAMES += ["torch_chunk_gated_delta_rule", "torch_recurrent_gated_delta_rule"]


def seeing(function: Any, names: dict[str, Any]) -> Any:
    """A copy of a function, and of the wrappers around it, in which those global names mean something else."""
    scope, closure = function.__globals__, function.__closure__
    if function is unwrapped(function):
        # Without its `__name__`, or PyTorch's compiler would look the names up in the file itself.
        scope = {name: value for name, value in scope.items() if name != "__name__"} | names
    else:
        inner = types.CellType(seeing(function.__wrapped__, names))
        closure = tuple(inner if cell.cell_contents is function.__wrapped__ else cell for cell in closure)
    copy = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    return functools.update_wrapper(copy, function)


def replacement_of(kind: Any) -> tuple[type, str] | None:
    forward = unwrapped(kind.forward)
    used = [name for name in NAMES if name in getattr(getattr(forward, "__code__", None), "co_names", ())]
    originals = {name: forward.__globals__[name] for name in used if name in forward.__globals__}
    found = {name: REPLACEMENTS[key] for name, each in originals.items() if (key := fingerprint(each)) in REPLACEMENTS}
    if originals and not found:
        raise Unrecognised(f"its {used[0]} is not one that mki knows")
    if not found:
        return None
    names = {name: functools.partial(ours, originals[name]) for name, (ours, _) in found.items()}
    return subclass(kind, forward=seeing(kind.forward, names)), " and ".join(
        sorted({text for _, text in found.values()})
    )


def new_rule() -> Callable[[torch.nn.Module], str | None]:
    """Modules of one class share its replacement. The next model gets a rule of its own, as a class may be patched."""
    replacement_for = functools.cache(replacement_of)

    def replace_functions(module: torch.nn.Module) -> str | None:
        if is_replaced(module) or (replacement := replacement_for(module.__class__)) is None:
            return None
        check_plain(module)
        if any(each.dtype == torch.float64 for each in module.parameters()):
            raise Unrecognised("it computes in float64")
        module.__class__, text = replacement
        return text

    return replace_functions
