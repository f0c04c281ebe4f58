"""Recognising a module by its code, and giving it other methods."""

import ast
import functools
import hashlib
import inspect
import textwrap
import types
from typing import Any, NoReturn

import torch

CANNOT_SAVE = (
    "a model that mki has optimised cannot be saved or copied, since it has only packed weights; save it first"
)
CANNOT_TRAIN = "a model that mki has optimised cannot be trained or loaded into, since it has only packed weights"
FLOATS = (torch.float32, torch.float16, torch.bfloat16)


class Unrecognised(Exception):  # noqa: N818 (it is a verdict, and no error)
    """Why a module that looks like one that we replace is left alone."""


class HasPackedWeights(torch.nn.Module):  # type: ignore[misc]
    def train(self, mode: bool = True) -> "HasPackedWeights":
        if mode:
            raise RuntimeError(CANNOT_TRAIN)
        return self

    def _load_from_state_dict(self, *_arguments: Any) -> NoReturn:
        raise RuntimeError(CANNOT_TRAIN)

    def _save_to_state_dict(self, *_arguments: Any) -> NoReturn:
        raise RuntimeError(CANNOT_SAVE)

    def __getstate__(self) -> NoReturn:
        raise RuntimeError(CANNOT_SAVE)


@functools.cache
def subclass(*bases: Any, **members: Any) -> type:
    """It goes by the name of the last base, which is the module's own class."""
    return type(bases[-1].__name__, bases, {"__module__": bases[-1].__module__, "_mki_replaced": True, **members})


def is_replaced(module: torch.nn.Module) -> bool:
    return hasattr(type(module), "_mki_replaced")


def check_plain(module: torch.nn.Module, *names: str) -> None:
    """Refuses a module that something else has changed, or whose parameters of those names are unusual."""
    if "forward" in vars(module):
        raise Unrecognised("something has replaced its forward")
    for name in names:
        parameter = module._parameters.get(name)
        if type(parameter) is not torch.nn.Parameter or parameter.layout != torch.strided:
            raise Unrecognised(f"its {name} is no plain parameter")
        if parameter.dtype not in FLOATS or parameter.numel() == 0:
            raise Unrecognised(f"its {name} is empty, or of {parameter.dtype}")


def unwrapped(function: Any) -> Any:
    """Only the wrappers of `transformers` are known to leave a function's meaning alone."""
    while hasattr(function, "__wrapped__") and function.__globals__.get("__name__", "").startswith("transformers."):
        function = function.__wrapped__
    return function


def _structure(tree: object) -> str:
    """As `ast.dump`, but without the empty fields, in which versions of Python differ."""
    if isinstance(tree, ast.AST):
        fields = (f"{name}={_structure(value)}" for name, value in ast.iter_fields(tree) if value not in (None, []))
        return f"{type(tree).__name__}({','.join(fields)})"
    return f"[{','.join(map(_structure, tree))}]" if isinstance(tree, list) else repr(tree)


@functools.cache
def _normalised(code: types.CodeType) -> str:
    """Its source without docstrings, comments, annotations and decorators."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
            node.decorator_list, node.returns = [], None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return _structure(tree)


def fingerprint(function: Any, owner: type | None = None) -> str:
    """A digest of the source of a function, and of the functions of its file and the methods of `owner` that it names.

    Models copy their code from each other, so one digest recognises many, and none that differs in any way.
    """
    function = unwrapped(function)
    if not isinstance(function, types.FunctionType):
        return ""
    try:
        parts = [_normalised(function.__code__)]
    except (OSError, SyntaxError):
        return ""
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name) if owner is None else getattr(owner, name, None)
        if (
            isinstance(helper, types.FunctionType)
            and helper is not function
            and helper.__module__ != "torch.nn.modules.module"
        ):
            parts.append(fingerprint(helper, owner))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def forward_fingerprint(module: torch.nn.Module) -> str:
    kind: Any = type(module)
    kind = kind.__bases__[-1] if is_replaced(module) else kind
    return fingerprint(kind.forward, kind)
