"""Packed weights for linear layers, for the embeddings that are tied to them, and for experts."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

import mki
from mki.torch._optimize.modules import CANNOT_TRAIN, HasPackedWeights, Unrecognised, check_plain, is_replaced, subclass


class UnpackedOnUse(torch.Tensor):  # type: ignore[misc]
    """Stands for a packed weight where a model reads `.weight` itself. Its dtype and shape cost nothing."""

    unpack: Callable[[], torch.Tensor]
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def of(like: torch.Tensor, unpack: Callable[[], torch.Tensor]) -> "UnpackedOnUse":
        tensor: UnpackedOnUse = torch.Tensor._make_wrapper_subclass(
            UnpackedOnUse, like.shape, like.stride(), like.storage_offset(), dtype=like.dtype
        )
        tensor.unpack = unpack
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        given = dict(zip((each.name for each in operator._schema.arguments), arguments, strict=False)) | (
            keywords or {}
        )
        for each in operator._schema.arguments:
            if each.alias_info is not None and each.alias_info.is_write and isinstance(given.get(each.name), cls):
                raise RuntimeError(CANNOT_TRAIN)

        def apply(convert: Callable[[Any], torch.Tensor]) -> Any:
            return operator(*tree_map_only(cls, convert, arguments), **tree_map_only(cls, convert, keywords or {}))

        def compute() -> Any:
            return apply(lambda each: each.unpack())

        if operator.is_view:  # it stays lazy, so that a write to it is refused too
            view = apply(lambda each: torch.empty_strided(each.shape, each.stride(), dtype=each.dtype, device="meta"))
            if isinstance(view, torch.Tensor):
                return cls.of(view, compute)
        return compute()


class HasPackedMatrix(HasPackedWeights):
    packed: mki.PackedWeight
    original: torch.Tensor  # with no memory
    is_transposed: bool

    @property
    def weight(self) -> torch.Tensor:
        packed, original, is_transposed = self.packed, self.original, self.is_transposed

        def unpack() -> torch.Tensor:
            rows = mki.gather(packed, torch.arange(packed.desc.shape[0])).to(original.dtype)
            return rows.T.contiguous() if is_transposed else rows

        return UnpackedOnUse.of(original, unpack)


class PackedLinear(HasPackedMatrix):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return mki.linear(input, self.packed, self._parameters["bias"])


class PackedEmbedding(HasPackedMatrix, torch.nn.Embedding):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return mki.gather(self.packed, input).to(self.original.dtype)


def pack(weight: torch.Tensor, weights: Any) -> mki.PackedWeight:
    """A float32 model that was published in 16 bits is packed in those, with the same numbers and half the reading."""
    if weights == "native" and weight.dtype == torch.float32:
        for dtype in (torch.bfloat16, torch.float16):
            if all(torch.equal(part.to(dtype).float(), part) for part in weight.split(64)):
                return mki.pack_weight(weight.to(dtype), weights)
    return mki.pack_weight(weight, weights)


class Packer:
    def __init__(self, model: torch.nn.Module, weights: str) -> None:
        self.weights = weights
        embeddings = [module for module in model.modules() if isinstance(module, torch.nn.Embedding)]
        self.embedded = {id(module._parameters.get("weight")) for module in embeddings}
        self.head = model.get_output_embeddings() if hasattr(model, "get_output_embeddings") else None
        # It holds no weight, or none would be freed before the end. Only a weight that still lives is looked up, and
        # none is made meanwhile, so no two have one id.
        self.packed: dict[tuple[int, bool], mki.PackedWeight] = {}

    def replace_linear(self, module: torch.nn.Module) -> str | None:
        conv1d = getattr(sys.modules.get("transformers.pytorch_utils"), "Conv1D", None)
        if not isinstance(module, (torch.nn.Linear, conv1d or ())) or is_replaced(module):
            return None
        if type(module) not in (torch.nn.Linear, conv1d):
            raise Unrecognised("it is a subclass, which may compute something else")
        check_plain(module, "weight")
        if "bias" not in module._parameters:
            raise Unrecognised("its bias is no plain parameter")
        weight, is_transposed = module.weight, type(module) is conv1d
        # Four bits in the output head would cost more accuracy than in all the layers together.
        is_head = module is self.head or id(weight) in self.embedded
        weights = "int8" if is_head and self.weights == "int4" else self.weights
        if (id(weight), is_transposed) not in self.packed:
            self.packed[id(weight), is_transposed] = pack(weight.T if is_transposed else weight, weights)
        self._install(module, subclass(PackedLinear, module.__class__), is_transposed)
        return f"linear with {weights} weights"

    def replace_embedding(self, module: torch.nn.Module) -> str | None:
        if not isinstance(module, torch.nn.Embedding) or is_replaced(module):
            return None
        check_plain(module, "weight")
        if (id(module.weight), False) not in self.packed or module.max_norm is not None:
            raise Unrecognised("it is tied to no linear layer, so packing would save nothing")
        # A subclass comes first, so that its own forward still runs, around ours.
        kind = PackedEmbedding if type(module) is torch.nn.Embedding else _around_packed(type(module))
        self._install(module, subclass(kind), is_transposed=False)
        return "gather from the packed weights of the layer that it is tied to"

    def replace_experts(self, module: torch.nn.Module) -> str | None:
        from mki.torch._optimize import interfaces

        return interfaces.replace_experts(module, lambda weight: pack(weight, self.weights), self.weights)

    def _install(self, module: torch.nn.Module, kind: type, is_transposed: bool) -> None:
        original = torch.empty(module.weight.shape, dtype=module.weight.dtype, device="meta")
        packed = self.packed[id(module.weight), is_transposed]
        vars(module).update(packed=packed, original=original, is_transposed=is_transposed)
        module.__class__ = kind
        del module._parameters["weight"]


def _around_packed(kind: type) -> type:
    return type(kind.__name__, (kind, PackedEmbedding), {"__module__": kind.__module__})
