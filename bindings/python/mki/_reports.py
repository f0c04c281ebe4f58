"""The operations and the choice of a kernel, with the keys of `mki ops --json` and `mki explain --json`."""

import json
from typing import Any, TypedDict, overload

from mki import _core


class InputInfo(TypedDict):
    name: str
    optional: bool


class KernelInfo(TypedDict):
    name: str
    devices: list[str]
    family: str
    promises: list[str]


class OperationInfo(TypedDict):
    name: str
    devices: list[str]
    inputs: list[InputInfo]
    repeatsLastInput: bool
    params: list[dict[str, Any]]
    kernels: list[KernelInfo]


class Candidate(TypedDict):
    kernel: str
    accepted: bool
    reason: str


class Explanation(TypedDict):
    chosen: str | None
    device: str
    decidedBy: str
    tuningNote: str | None
    tile: list[int] | None
    tileNote: str | None
    tiling: dict[str, Any]
    scratchBytes: int
    outTensors: list[dict[str, Any]]
    errorKind: str | None
    message: str
    candidates: list[Candidate]


@overload
def ops() -> dict[str, OperationInfo]: ...
@overload
def ops(name: str) -> OperationInfo: ...
def ops(name: str | None = None) -> dict[str, OperationInfo] | OperationInfo:
    """Every operation by name, or that one, with its inputs, parameters and kernels."""
    operations: dict[str, OperationInfo] = {each["name"]: each for each in json.loads(_core.ops_json())}
    return operations if name is None else operations[_core.operation_name(name)]


def explain(operation: str, /, *inputs: "_core.Input | _core.TensorDesc", **keywords: object) -> Explanation:
    """Which kernel `plan` would choose, and every kernel's verdict. If there is none, `message` says why."""
    explanation: Explanation = json.loads(_core.explain_json(operation, *inputs, **keywords))
    return explanation
