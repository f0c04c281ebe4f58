"""What the typed functions share."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from mki import _core

Results = Literal["one", "two", "one or two", "list", "states"]


class Options(TypedDict, total=False):
    """The keywords that every typed function takes. They mean what they do in `mki.run`."""

    out: Any
    kernel: str | None
    require: str | Iterable[str] | None
    threads: int | None
    tile: Sequence[int] | None
    stream: int | None
    communicator: object


class Function:
    """How a typed function's arguments become a call."""

    def __init__(
        self,
        name: str,
        operation: str,
        fixed: dict[str, str],
        inputs: tuple[str, ...],
        fields: dict[str, str],
        results: Results = "one",
        states: tuple[int, ...] = (),
    ) -> None:
        """`fields` has the field of each keyword. The last outputs are those of the inputs `states` that are given."""
        self.name, self.operation, self.fixed = name, operation, fixed
        self.inputs, self.fields, self.results, self.states = inputs, fields, results, states
        FUNCTIONS[name] = self

    def native(self) -> _core.NativeFunction:
        fields = list(self.fields.values())
        return _core.NativeFunction(self.name, self.operation, self.fixed, fields, [*self.inputs, *self.fields])

    def run(self, inputs: tuple[Any, ...], values: tuple[Any, ...], options: Any) -> Any:
        """The first call puts the native function in its place. A build may lack an operation that is never called."""
        run = vars(self)["run"] = self.native().run
        return run(inputs, values, options)

    def params(self, values: Iterable[Any]) -> dict[str, Any]:
        """As `mki.run` takes them."""
        given = {field: value for field, value in zip(self.fields.values(), values, strict=True) if value is not None}
        return self.fixed | {field: field_value(field, value) for field, value in given.items()}

    def dtype_of_numbers(self, dtype: str) -> str:
        """That of a number beside an array of `dtype`, as in a call that runs at once."""
        is_widened = self.operation == "ElewiseOperation" and self.fixed.get("elewiseType") != "ELEWISE_WHERE"
        return "float32" if is_widened and dtype in ("float16", "bfloat16") else dtype


FUNCTIONS: dict[str, Function] = {}
LIST_FIELDS = ("axes", "dims", "ends", "perm", "sizes", "starts", "steps")


def call(function: Function, inputs: tuple[Any, ...], values: tuple[Any, ...], options: Options) -> Any:
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_compiling():
        from mki.torch import _ops

        return _ops.call(function, inputs, values, options)
    return function.run(inputs, values, options)


def field_value(field: str, value: Any) -> Any:
    """A list of one integer may be given as that integer."""
    return [value] if field in LIST_FIELDS and isinstance(value, int) else value


def promise_list(require: str | Iterable[str] | None) -> list[str] | None:
    return None if require is None else [require] if isinstance(require, str) else list(require)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.generic)


def check_number(number: object, dtype: str) -> None:
    is_whole = isinstance(number, int | np.integer | np.bool_)
    if ("float" not in dtype and not is_whole) or (dtype == "bool" and not isinstance(number, bool | np.bool_)):
        raise TypeError(f"{number} is no {dtype}, and dtypes are never promoted")


def for_each_row(setting: Any, rows: Any, dtype: str) -> Any:
    """A setting that is a plain number, as an array with one element for each of `rows`."""
    if not is_number(setting):
        return setting
    check_number(setting, dtype)
    if hasattr(rows, "repeat_for_each_row"):
        return rows.repeat_for_each_row(setting, dtype)
    if hasattr(rows, "new_full"):
        return rows.new_full(rows.shape[:1], setting, dtype=getattr(sys.modules["torch"], dtype))
    return np.full(_core.describe(rows).shape[:1], setting, dtype)


def flattened(arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(arrays[0]) if len(arrays) == 1 and isinstance(arrays[0], list | tuple) else arrays


def as_tuple(outputs: Any) -> tuple[Any, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)
