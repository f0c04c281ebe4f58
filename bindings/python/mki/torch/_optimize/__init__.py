"""Changes a model in place, so that it runs on packed weights and on our kernels.

A module keeps its identity, attributes and hooks, and gets a subclass of its class. Each change is whole and gives the
same results, so the model is right wherever an error interrupts the work.
"""

import sys
import weakref
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, TypeVar

import torch

from mki.torch._optimize import functions, linear, norms
from mki.torch._optimize.modules import CANNOT_SAVE, CANNOT_TRAIN, Unrecognised

Model = TypeVar("Model", bound=torch.nn.Module)
Weights = Literal["native", "int8", "int4"]


@dataclass
class Report:
    """What `optimize` did, by the names of `named_modules`."""

    weights: str
    replaced: dict[str, str] = field(default_factory=dict)
    """What each module now calls."""
    left: dict[str, str] = field(default_factory=dict)
    """Why each other module with parameters of its own still runs in PyTorch."""

    def __str__(self) -> str:
        lines = []
        for title, entries in (("Replaced", self.replaced), ("Left", self.left)):
            examples = {text: name for name, text in reversed(entries.items())}
            counts = Counter(entries.values())
            lines += [
                f"{title}:",
                *(f"{n:5} {text}, as in {examples[text] or 'the model'}" for text, n in counts.items()),
            ]
        return "\n".join(lines)


def optimize(model: Model, weights: Weights = "native") -> Model:
    """Changes `model` in place for inference on the CPU, and returns it. It can then be neither trained nor saved.

    Linear layers get packed weights, which are quantised on request, and the originals are freed. Norms, and in a model
    of `transformers` also attention, experts, rope, causal convolutions and delta rules, are replaced where their code
    is known. `report` says what was replaced and what was left.
    """
    if weights not in ("native", "int8", "int4"):
        raise ValueError(f'weights is {weights!r}, needs "native", "int8" or "int4"')
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model has the type {type(model).__name__}, needs a torch.nn.Module")
    if devices := {str(each.device) for each in model.parameters()} - {"cpu"}:
        raise ValueError(f"the model has parameters on {min(devices)}, and optimize is for the CPU")
    done: Report = vars(model).setdefault("_mki_report", Report(weights))
    if done.weights != weights:
        raise ValueError(f'the model is optimised already, with weights="{done.weights}"')
    _freeze(model)
    packer = linear.Packer(model, weights)
    rules = [packer.replace_linear, packer.replace_embedding, norms.replace_norm, functions.new_rule()]
    if "transformers" in sys.modules:
        from mki.torch._optimize import interfaces

        rules += [packer.replace_experts, interfaces.replace_attention]
    for rule in rules:
        _apply(rule, model, done)
    _leave_mapped_files(model)
    for name, module in model.named_modules():
        if name not in done.replaced and next(module.parameters(recurse=False), None) is not None:
            done.left.setdefault(name, f"{type(module).__name__}: mki has no replacement for it")
    return model


def report(model: torch.nn.Module) -> Report:
    """What `optimize` replaced in `model`, and what it left and why. Print it for a summary."""
    if "_mki_report" not in vars(model):
        raise ValueError("the model has not been optimised")
    done: Report = vars(model)["_mki_report"]
    return done


def _apply(rule: Callable[[torch.nn.Module], str | None], model: torch.nn.Module, done: Report) -> None:
    """A rule says what it has put in a module's place, or returns None for one that is no concern of it."""
    for name, module in model.named_modules():
        try:
            if (replaced := rule(module)) is not None:
                done.replaced[name] = replaced
                done.left.pop(name, None)
        except Unrecognised as reason:
            done.left[name] = f"{type(module).__name__}: {reason}"


def _leave_mapped_files(model: torch.nn.Module) -> None:
    """While one small tensor lies in a mapped checkpoint, all of it that packing has read stays resident."""
    for tensor in (*model.parameters(), *model.buffers()):
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
        if is_plain and not tensor.untyped_storage().resizable():
            tensor.data = tensor.data.clone()


def _freeze(model: torch.nn.Module) -> None:
    """Containers refuse at once, before they have switched dropout on or begun to write or load a checkpoint."""

    def refuse_loading(*_arguments: Any) -> NoReturn:
        raise RuntimeError(CANNOT_TRAIN)

    def refuse_saving(*_arguments: Any, **_keywords: Any) -> NoReturn:
        raise RuntimeError(CANNOT_SAVE)

    model.eval().requires_grad_(False)
    for module in model.modules():
        if module is model or next(module.children(), None) is not None:
            vars(module).update(train=_StaysInEvalMode(module), _load_from_state_dict=refuse_loading)
        if hasattr(module, "save_pretrained"):
            vars(module)["save_pretrained"] = refuse_saving


class _StaysInEvalMode:
    def __init__(self, module: torch.nn.Module) -> None:
        self.module = weakref.ref(module)  # or deleting the model would not free it

    def __call__(self, mode: bool = True) -> torch.nn.Module | None:
        if mode:
            raise RuntimeError(CANNOT_TRAIN)
        return self.module()

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(CANNOT_SAVE)
