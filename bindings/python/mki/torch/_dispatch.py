"""Our place in PyTorch's dispatcher.

A `TorchDispatchMode` would see every view too, and would see attention and the norms only once they are taken apart.
So we register under a dispatch key that PyTorch leaves spare. It is above all others, and on only inside `enabled`.
"""

import functools
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from mki.torch import _rules  # noqa: F401 - it fills RULES
from mki.torch._recipe import RULES, Recipe, write_recipe

_C = torch._C
KEY_NAME = "TESTING_ONLY_GenericWrapper"
# The next key up, for `intercept.cpp`. It answers the calls that it has seen us answer, and sends us the rest.
NATIVE_KEY_NAME = "TESTING_ONLY_GenericMode"
MAX_RECIPES = 4096
# These make or describe tensors, and compute nothing.
_NOT_COUNTED = re.compile(
    r"aten::(empty|new_empty|_unsafe_view|unsafe_split|resize|set_|as_strided|detach|(un)?squeeze|t(ranspose)?_)"
)
# These aliases take a number for a tensor, which `torch.func` would wrap before their parts reach us.
_TAKES_NUMBERS = re.compile(r"aten::(multiply|subtract|divide|true_divide)_?\.Tensor")


def _key_set(*names: str) -> torch._C.DispatchKeySet:
    return functools.reduce(lambda a, b: a | b, (_C.DispatchKeySet(_C._dispatch_key_parse(name)) for name in names))


_OUR_KEYS = _key_set(KEY_NAME, NATIVE_KEY_NAME)
# Any other key is another device or layout, a tensor subclass, a transform or a tracer.
_PLAIN = (_OUR_KEYS | _key_set("CPU", "BackendSelect", "ADInplaceOrView", "AutogradCPU")).raw_repr()
_AUTOCAST = _key_set("AutocastCPU").raw_repr()
_COUNTS_VERSIONS = _key_set("ADInplaceOrView").raw_repr()


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.handled: Counter[str] = Counter()
        self.declined: Counter[str] = Counter()


state = _ThreadState()
# Told the address of the replay that serves all calls like the one in progress, or None if all are declined.
listeners: list[Callable[[int | None], object]] = []
_libraries: list[torch.library.Library] = []
_recipes: dict[tuple[Any, ...], Recipe | None] = {}


def _sign(arguments: Any, tensors: list[torch.Tensor]) -> tuple[Any, ...]:
    """All that a rule can see of the arguments. Their tensors are appended to `tensors`."""
    signature: list[Any] = []
    for argument in arguments:
        if isinstance(argument, torch.Tensor):
            tensors.append(argument)
            signature.append((argument.dtype, argument.shape, argument.stride(), argument.is_neg()))
        elif isinstance(argument, list | tuple):
            signature.append(_sign(argument, tensors))
        else:
            signature.append(repr(argument))  # 1, 1.0 and True are equal, and NaN is not
    return tuple(signature)


class _Operator:
    """One overload of ATen's, and our kernel for it."""

    def __init__(self, schema: torch._C.FunctionSchema) -> None:
        self.schema = schema
        self.name: str = schema.name
        self.rule = RULES.get(f"{schema.name.removeprefix('aten::')}.{schema.overload_name}".rstrip("."))
        self.is_in_place: bool = schema.is_mutable

    @functools.cached_property
    def overload(self) -> Any:
        return getattr(
            getattr(torch.ops.aten, self.name.removeprefix("aten::")), self.schema.overload_name or "default"
        )

    def recipe_for(self, args: Sequence[Any], kwargs: dict[str, Any], tensors: list[torch.Tensor]) -> Recipe | None:
        values = _sign((*args, *kwargs.values()), tensors)
        settings = (torch.get_num_threads(), torch.get_default_dtype(), _C._get_flash_sdp_enabled())
        signature = (self, values, *kwargs, settings)
        try:
            return _recipes[signature]
        except KeyError:
            pass
        assert self.rule is not None
        arguments = [*args, *(kwargs.get(each.name, each.default_value) for each in self.schema.arguments[len(args) :])]
        with _C._ExcludeDispatchKeyGuard(_OUR_KEYS), _C._DisableTorchDispatch():
            recipe = write_recipe(self.rule, arguments, self.is_in_place)
        if len(_recipes) >= MAX_RECIPES:
            _recipes.clear()
        _recipes[signature] = recipe
        return recipe

    def decline(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        state.declined[self.name] += 1
        with _C._ExcludeDispatchKeyGuard(_OUR_KEYS):
            return self.overload(*args, **kwargs)

    def dispatch(self, keys: torch._C.DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
        bits = keys.raw_repr()
        if self.rule is None or bits & ~(_PLAIN | _AUTOCAST) or forward_ad._current_level >= 0:
            return self.decline(args, kwargs)
        if bits & _AUTOCAST:  # which converts the arguments, and calls again
            return self.overload.redispatch(keys - _OUR_KEYS, *args, **kwargs)
        tensors: list[torch.Tensor] = []
        recipe = self.recipe_for(args, kwargs, tensors)
        # Autograd has to record the call, and a way back to us from below it would cost more than we save.
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return self.decline(args, kwargs)
        if self.is_in_place and recipe and tensors[0].is_inference() and not torch.is_inference_mode_enabled():
            return self.decline(args, kwargs)
        for listener in listeners:
            listener(recipe.replay.address() if recipe else None)
        if not recipe or (result := recipe.run(tensors)) is False:
            return self.decline(args, kwargs)
        if self.is_in_place and bits & _COUNTS_VERSIONS:
            torch.autograd.graph.increment_version(result)
        state.handled[self.name] += 1
        return result


def _computes(qualified_name: str, schema: torch._C.FunctionSchema) -> bool:
    """Whether it has a kernel of its own, which reads or writes elements. Any other is seen through its parts."""
    if _NOT_COUNTED.match(qualified_name):
        return False
    if _C._dispatch_has_kernel_for_dispatch_key(qualified_name, "CompositeImplicitAutograd"):
        return False
    arguments, _, returns = str(schema).rpartition(" -> ")
    is_view = "(a" in returns and "!" not in returns
    return "Tensor" in arguments and not is_view and ("Tensor" in returns or schema.is_mutable)


def _operators() -> Iterator[tuple[str, _Operator]]:
    for qualified_name in _C._dispatch_get_all_op_names():
        if qualified_name.startswith("aten::"):
            name, _, overload = qualified_name.partition(".")
            operator = _Operator(_C._get_schema(name, overload))
            if operator.rule or _TAKES_NUMBERS.match(qualified_name) or _computes(qualified_name, operator.schema):
                yield qualified_name, operator


def _pass_higher_order_operators() -> None:
    """`torch.cond`, `flex_attention` and their kind dispatch in Python, and raise at a key that they do not know."""
    for key in map(_C._dispatch_key_parse, (KEY_NAME, NATIVE_KEY_NAME)):
        torch._ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS.append(key)
        for operator in torch._ops._higher_order_ops.values():
            operator.fallthrough(key)


def _pass_backward_of_transforms() -> None:
    """`torch.func` saves a number in a wrapper that PyTorch cannot hand to a kernel in Python, not even to decline."""
    run_backward = torch.autograd._engine_run_backward

    @functools.wraps(run_backward)
    def run(outputs: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
        if any(isinstance(y, torch.Tensor) and _C._functorch.is_functorch_wrapped_tensor(y) for y in outputs):
            with _C._ExcludeDispatchKeyGuard(_OUR_KEYS):
                return run_backward(outputs, *args, **kwargs)
        return run_backward(outputs, *args, **kwargs)

    torch.autograd._engine_run_backward = run


@functools.cache
def register() -> dict[str, bool]:
    """Returns the name of each operator that we see, and whether it has a rule.

    The registration lasts, because the dispatcher's tables must not change while other threads read them.
    """
    others, aten = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    _libraries.extend([others, aten])
    for key in (KEY_NAME, NATIVE_KEY_NAME):
        others.fallback(torch.library.fallthrough_kernel, key)
    _pass_higher_order_operators()
    _pass_backward_of_transforms()
    operators = dict(_operators())
    for qualified_name, operator in operators.items():
        aten.impl(qualified_name, operator.dispatch, KEY_NAME, with_keyset=True)
    return {qualified_name: operator.rule is not None for qualified_name, operator in operators.items()}
