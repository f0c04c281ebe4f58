"""Norms. Each replacement leaves mixed dtypes, which PyTorch would promote, to the original."""

from typing import Any

import torch

import mki
from mki.torch._optimize import known
from mki.torch._optimize.modules import Unrecognised, check_plain, forward_fingerprint, is_replaced, subclass


class RmsNorm(torch.nn.Module):  # type: ignore[misc]
    def forward(self, hidden_states: torch.Tensor) -> Any:
        weight = self._parameters["weight"]
        if hidden_states.dtype != weight.dtype or hidden_states.shape[-1:] != weight.shape:
            return super().forward(hidden_states)
        return mki.rms_norm(hidden_states, weight, epsilon=self.variance_epsilon)


class RmsNormStoredLessOne(torch.nn.Module):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> Any:
        weight = self._parameters["weight"]
        if x.dtype != weight.dtype or x.shape[-1:] != weight.shape:
            return super().forward(x)
        return mki.rms_norm(x, weight, epsilon=self.eps, weight_offset=1)


class RmsNormThenGate(torch.nn.Module):  # type: ignore[misc]
    def forward(self, hidden_states: torch.Tensor, gate: torch.Tensor) -> Any:
        weight = self._parameters["weight"]
        if not hidden_states.dtype == gate.dtype == weight.dtype or self.activation != "silu":
            return super().forward(hidden_states, gate)
        return mki.rms_norm(hidden_states, weight, gate=gate, epsilon=self.variance_epsilon)


class GateThenRmsNorm(torch.nn.Module):  # type: ignore[misc]
    def forward(self, hidden_states: torch.Tensor, gate: torch.Tensor | None = None) -> Any:
        weight = self._parameters["weight"]
        if gate is None or not hidden_states.dtype == gate.dtype == weight.dtype:
            return super().forward(hidden_states, gate)
        return mki.rms_norm(hidden_states, weight, gate=gate, epsilon=self.variance_epsilon, gate_first=True)


class TorchNorm(torch.nn.Module):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> Any:
        weight = self._parameters["weight"]
        if input.dtype != weight.dtype or self.eps is None:
            return super().forward(input)
        norm = mki.layer_norm if isinstance(self, torch.nn.LayerNorm) else mki.rms_norm
        return norm(input, weight, self._parameters.get("bias"), epsilon=self.eps, begin_axis=-weight.dim())


REPLACEMENTS = {
    known.LLAMA_NORM: (RmsNorm, "rms_norm"),
    known.GPT_OSS_NORM: (RmsNorm, "rms_norm"),
    known.GEMMA_NORM: (RmsNormStoredLessOne, "rms_norm"),
    known.QWEN3_5_GATED_NORM: (RmsNormThenGate, "rms_norm with a gate"),
    known.MAMBA2_GATED_NORM: (GateThenRmsNorm, "rms_norm with a gate"),
}


def replace_norm(module: torch.nn.Module) -> str | None:
    if is_replaced(module) or "Norm" not in type(module).__name__ or "weight" not in module._parameters:
        return None
    check_plain(module, "weight")
    replacement: type
    if type(module) in (torch.nn.LayerNorm, torch.nn.RMSNorm):
        replacement, name = TorchNorm, "layer_norm" if type(module) is torch.nn.LayerNorm else "rms_norm"
    elif forward_fingerprint(module) in REPLACEMENTS:
        replacement, name = REPLACEMENTS[forward_fingerprint(module)]
    else:
        raise Unrecognised("its code is not that of a norm that mki knows")
    module.__class__ = subclass(replacement, module.__class__)
    return name
