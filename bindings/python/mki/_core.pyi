from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias, final, type_check_only

import numpy as np

__version__: str

@type_check_only
class Array(Protocol):
    def __dlpack__(self) -> object: ...

Input: TypeAlias = Array | PackedWeight | float | np.generic | None
_Output: TypeAlias = Array | PackedWeight | None

@final
class TensorDesc:
    def __init__(
        self,
        dtype: object,
        shape: Sequence[int],
        strides: Sequence[int] | None = None,
        *,
        format: str | None = None,
        group_size: int = 0,
    ) -> None: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def format(self) -> str: ...
    @property
    def group_size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...

@final
class PackedWeight:
    @property
    def desc(self) -> TensorDesc: ...
    @property
    def device(self) -> str: ...

@final
class Plan:
    def __call__(
        self, *inputs: Input, out: _Output | Sequence[_Output] = None, stream: int | None = None, **named_inputs: Input
    ) -> Any: ...
    @property
    def kernel(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def outputs(self) -> tuple[TensorDesc, ...]: ...
    @property
    def scratch_bytes(self) -> int: ...

def run(
    operation: str,
    /,
    *inputs: Input,
    out: _Output | Sequence[_Output] = None,
    kernel: str | None = None,
    require: str | Iterable[str] | None = None,
    threads: int | None = None,
    tile: Sequence[int] | None = None,
    stream: int | None = None,
    **params: object,
) -> Any: ...
def plan(
    operation: str,
    /,
    *inputs: Input | TensorDesc,
    out: _Output | TensorDesc | Sequence[_Output | TensorDesc] = None,
    kernel: str | None = None,
    require: str | Iterable[str] | None = None,
    threads: int | None = None,
    tile: Sequence[int] | None = None,
    target: str | None = None,
    **params: object,
) -> Plan: ...
def synchronize(array: Array, *, stream: int | None = None) -> None: ...
def explain_json(operation: str, /, *inputs: Input | TensorDesc, **keywords: object) -> str: ...
def ops_json() -> str: ...
def load_plugin_file(file: bytes, /) -> None: ...
