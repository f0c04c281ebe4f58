"""Programs. The JSON form is the only one: it is what is saved, and what is compiled."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from mki import _core
from mki._calling import FUNCTIONS, Function, check_number, is_number, promise_list
from mki._libraries import to_builtin
from mki._values import Extent, ExtentLike, Value

MAX_FILE_BYTES = 256 << 20


class Program:
    """Records typed functions on symbolic values, to be compiled once and run on any token count.

    >>> program = mki.Program(max_tokens=512)
    >>> x = program.input("x", "float32", ("tokens", 64))
    >>> program.output("y", mki.rms_norm(x) * 2)
    >>> y = program.compile()(x=numpy.ones((3, 64), "float32"))

    A call that is refused raises at once, and so does every later one of that program.
    """

    def __init__(self, name: str = "", *, max_tokens: int = 1, min_tokens: int = 1) -> None:
        self.max_tokens = max_tokens
        self.recorder = _core.Recorder(name, min_tokens, max_tokens)
        self.constants: dict[str, Any] = {}
        """The arrays and packed weights that it was recorded with, by name. `compile` binds them."""
        tokens = {"min": min_tokens, "max": max_tokens}
        self._case: dict[str, Any] = {"name": name, "tokens": tokens, "inputs": {}, "states": {}, "nodes": []}
        self._values_of_constants: dict[int, Value] = {}
        self._names: set[str] = set()
        self._count = 0
        self._is_loaded = False

    @staticmethod
    def from_json(text: str | bytes, origin: str = "the program") -> Program:
        """It can be compiled, explained and saved, but takes no more nodes."""
        program = Program()
        case = json.loads(_core.read_program_json(text.encode() if isinstance(text, str) else text, origin))
        program._case = case[0] if isinstance(case, list) else case
        program.max_tokens = program._case.get("tokens", {"max": 1})["max"]
        program._is_loaded = True
        return program

    @staticmethod
    def load(file: str | os.PathLike[str]) -> Program:
        with Path(file).open("rb") as stream:
            return Program.from_json(stream.read(MAX_FILE_BYTES + 1), os.fspath(file))

    def to_json(self) -> str:
        """A case for `mki run`. It describes the constants, but has the elements only of plain numbers."""
        return json.dumps(self._case, indent=1, default=lambda value: value.name, allow_nan=False)

    def save(self, file: str | os.PathLike[str]) -> None:
        text = self.to_json()
        _core.read_program_json(text.encode(), "the program")  # before it replaces a good one
        Path(file).write_text(text + "\n", encoding="utf-8")

    def input(
        self, name: str, dtype: object, shape: Sequence[ExtentLike] | None = None, strides: Sequence[int] = ()
    ) -> Value:
        """A tensor that is only read. In place of a dtype and a shape, give a `TensorDesc`, or an array to bind."""
        return self._declare("inputs", name, dtype, shape, strides)

    def state(
        self, name: str, dtype: object, shape: Sequence[ExtentLike] | None = None, strides: Sequence[int] = ()
    ) -> Value:
        """A tensor that calls overwrite, such as a KV cache. Later calls, and later runs, see what was written."""
        return self._declare("states", name, dtype, shape, strides)

    def output(self, name: str, value: Value) -> None:
        self._check_name(name)
        if self._own(value).name in self._names:
            value = self.add_call(FUNCTIONS["copy"], (value,), (), {})
        self._names.add(name)
        value.name = name
        self._case.setdefault("outputs", []).append(name)

    def compile(
        self,
        *,
        device: str = "cpu",
        stream: int | None = None,
        communicator: object = None,
        threads: int | None = None,
        require: str | Iterable[str] | None = None,
        fuse: bool | None = None,
    ) -> _core.CompiledProgram:
        compiled = _core.compile_json(self._json_with(threads, require, fuse), device, stream, communicator)
        compiled.bind(**self.constants)
        return compiled

    def explain(
        self,
        tokens: int | None = None,
        *,
        target: str = "cpu",
        threads: int | None = None,
        require: str | Iterable[str] | None = None,
        fuse: bool | None = None,
    ) -> dict[str, Any]:
        """What `mki explain --json` says of it at that token count, which is by default the greatest."""
        return dict(json.loads(_core.explain_program_json(self._json_with(threads, require, fuse), target, tokens)))

    # The rest is for `Value`.

    def add_call(self, function: Function, inputs: Sequence[Any], values: Sequence[Any], options: Any) -> Any:
        params = function.params(values)
        options = {key: value for key, value in options.items() if value is not None}
        if unfit := options.keys() & {"threads", "stream", "communicator"}:
            raise TypeError(f"mki.{function.name}: in a program, {min(unfit)} is an argument of compile")
        if "rng" in function.inputs and "randSeed" not in params and inputs[function.inputs.index("rng")] is None:
            raise ValueError(f"mki.{function.name}: every run would draw the same, so it needs rng or rand_seed")
        if "require" in options:
            options["require"] = promise_list(options["require"])
        operands = self._operands(function, inputs)
        into = self._targets(function, options.pop("out", ()), operands)
        recorded, written = self.recorder.call(
            function.operation, _recorded(operands), _recorded(into), params | options
        )
        outputs = [self._new_value(each) for each in recorded]
        node = {"opName": function.operation, "specificParam": json.loads(written), "inputs": operands}
        self._case["nodes"].append(node | {"outputs": outputs} | ({"into": into} if into else {}) | options)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def add_view(self, of: Value, recorded: _core.RecordedValue, **node: object) -> Value:
        view = self._new_value(recorded)
        self._case["nodes"].append({**node, "inputs": [of], "outputs": [view]})
        return view

    def add_number(self, number: object, dtype: str) -> Value:
        check_number(number, dtype)
        value = self.input(self._new_name("number"), dtype, ())
        plain = to_builtin(number)
        is_special = isinstance(plain, float) and not math.isfinite(plain)
        self._case["inputs"][value.name]["fill"] = str(plain) if is_special else plain
        return value

    def _operands(self, function: Function, inputs: Sequence[Any]) -> list[Value | None]:
        tensors = [None if each is None or is_number(each) else self._value_of(each) for each in inputs]
        dtype = function.dtype_of_numbers(next(each for each in reversed(tensors) if each is not None).dtype)
        return [self.add_number(a, dtype) if is_number(a) else b for a, b in zip(inputs, tensors, strict=True)]

    def _targets(self, function: Function, out: object, operands: list[Value | None]) -> list[Value | None]:
        """What each output overwrites. Logits that are no state of the program are adjusted into a new value."""
        given = [
            None if each is None else self._own(each) for each in (out if isinstance(out, list | tuple) else [out])
        ]
        states = [state for index in function.states if (state := operands[index]) is not None]
        if function.name == "adjust_logits" and states[0].name not in self._case["states"]:
            states = []
        usual = [None, *states] if states and function.results == "two" else states
        return [own if own is not None else state for own, state in zip_longest(given, usual)]

    def _value_of(self, tensor: object) -> Value:
        if isinstance(tensor, Value) or id(tensor) in self._values_of_constants:
            return self._own(tensor)
        return self.input(self._new_name("constant"), tensor)

    def _declare(
        self, role: str, name: str, dtype: object, shape: Sequence[ExtentLike] | None, strides: Sequence[int]
    ) -> Value:
        self._check_name(name)
        if shape is None:
            desc = _describe(dtype)
            dims = [Extent.of(extent) for extent in desc.shape]
        else:
            dims = [Extent.of(extent) for extent in shape]
            most = [extent.fixed + extent.per_token * max(self.max_tokens, 2) for extent in dims]
            desc = _core.TensorDesc(dtype, most, strides or None)
        recorded = self.recorder.declare(name, desc, [extent.pair() for extent in dims], role == "states")
        value = Value(self, name, recorded)
        self._names.add(name)
        self._case[role][name] = _tensor_json(desc) | {"dims": [extent.json() for extent in dims]}
        if shape is None and not isinstance(dtype, _core.TensorDesc):
            self.constants[name] = dtype
            self._values_of_constants[id(dtype)] = value
        return value

    def _check_name(self, name: str) -> None:
        if self._is_loaded:
            raise ValueError("a program that was loaded takes no more tensors or nodes")
        if not name or name in self._names or name.startswith("%"):
            raise ValueError(f"a tensor needs a name of its own that does not begin with %, and {name!r} is none")

    def _new_name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _new_value(self, recorded: _core.RecordedValue) -> Value:
        return Value(self, self._new_name("%"), recorded)

    def _own(self, value: object) -> Value:
        value = self._values_of_constants.get(id(value), value)
        if not isinstance(value, Value) or value.program is not self:
            raise ValueError(f"{value!r} is no value of this program")
        return value

    def _json_with(self, threads: int | None, require: str | Iterable[str] | None, fuse: bool | None) -> str:
        settings = {"threads": threads, "require": promise_list(require), "fuse": fuse}
        case = self._case | {key: value for key, value in settings.items() if value is not None}
        return json.dumps(case, default=lambda value: value.name, allow_nan=False)


def _recorded(values: Iterable[Value | None]) -> list[_core.RecordedValue | None]:
    return [None if value is None else value.recorded for value in values]


def _describe(like: Any) -> _core.TensorDesc:
    if isinstance(like, str | type | np.dtype):
        raise TypeError(f"a tensor of {like} needs a shape")
    if isinstance(like, _core.PackedWeight):
        return like.desc
    return like if isinstance(like, _core.TensorDesc) else _core.describe(like)


def _tensor_json(desc: _core.TensorDesc) -> dict[str, Any]:
    group = {"groupSize": desc.group_size} if desc.group_size else {}
    if desc.format in ("native", "int8", "int4"):
        return {"dtype": desc.dtype, "pack": desc.format} | group
    if desc.format != "plain":
        return {"format": desc.format} | group
    is_row_major = desc.strides == _core.TensorDesc(desc.dtype, desc.shape).strides
    return {"dtype": desc.dtype} | ({} if is_row_major else {"strides": desc.strides})
