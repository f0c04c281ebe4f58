"""`torch.ops.mki`: the typed functions as PyTorch operators, which is how its compiler and its exporter see them.

An operator takes the function's inputs, then its parameters, for which None is the default. It returns only new
tensors, and declares that it mutates the states. Where a second output is optional, the overload `two` has it. A
packed weight comes as its bytes, with `packing`.
"""

from collections.abc import Callable
from typing import Any

import torch

from mki import _core
from mki._calling import FUNCTIONS, Function, as_tuple, check_number, field_value, is_number, promise_list
from mki._reports import OperationInfo, ops
from mki.torch._shapes import infer_outputs

SCHEMA_TYPES = {"bool": "bool", "integer": "int", "float": "float", "scalar": "Scalar", "enum": "str"}
SCHEMA_TYPES |= {"integerList": "int[]"}
OPTIONS = {"kernel": "str", "require": "str[]", "threads": "int", "tile": "int[]", "communicator": "int"}
# A packed weight is no tensor, so these cannot be in a graph. Call them before compiling.
UNREGISTERED = ("PackWeightOperation", "ImportWeightOperation")
PACKED_INPUTS = {"linear": 1, "grouped_linear": 1, "gather": 0, "export_weight": 0}

library = torch.library.Library("mki", "DEF")


def schema_arguments(function: Function, operation: OperationInfo) -> str:
    is_own = len(function.inputs) == len(operation["inputs"]) and not (
        function.fixed and function.operation == "ElewiseOperation"
    )
    optional = [is_own and each["optional"] for each in operation["inputs"]][: len(function.inputs)]
    words = []
    for index, name in enumerate(function.inputs):
        kind = "Tensor[]" if operation["repeatsLastInput"] else "Tensor"
        kind += f"({'abcd'[function.states.index(index)]}!)" if index in function.states else ""
        kind += "?" * optional[index]
        words.append(f"{kind} {name}" + "=None" * all(optional[index:]))
    kinds = {param["name"]: SCHEMA_TYPES[param["kind"]] for param in operation["params"]}
    others = {"number" if name in function.inputs else name: kinds[field] for name, field in function.fields.items()}
    others |= OPTIONS | {"packing": "int[]"}
    return ", ".join([*words, *(f"{kind}? {name}=None" for name, kind in others.items())])


def unpack(function: Function, arguments: tuple[Any, ...]) -> tuple[list[Any], tuple[Any, ...], dict[str, Any], Any]:
    """The inputs, the fields' values, the options and the packing. PyTorch leaves trailing defaults off."""
    first_option = len(function.inputs) + len(function.fields)
    *rest, packing = arguments + (None,) * (first_option + len(OPTIONS) + 1 - len(arguments))
    inputs = rest[0] if isinstance(rest[0], list | tuple) else rest[: len(function.inputs)]
    options = dict(zip(OPTIONS, rest[first_option:], strict=True))
    return list(inputs), tuple(rest[len(function.inputs) : first_option]), options, packing


def fake_outputs(function: Function, arguments: tuple[Any, ...]) -> tuple[torch.Tensor, ...]:
    inputs, values, options, packing = unpack(function, arguments)
    device = next((each.device for each in inputs if each is not None), "cpu")
    if packing is not None:
        inputs[PACKED_INPUTS[function.name]] = _core.packed_desc(packing)
    params = function.params(values) | {"communicator": options["communicator"]}
    outputs = infer_outputs(function.operation, inputs, params)
    return tuple(torch.empty(shape, dtype=dtype, device=device) for dtype, shape in outputs)


def real_outputs(function: Function, arguments: tuple[Any, ...]) -> tuple[torch.Tensor, ...]:
    inputs, values, options, packing = unpack(function, arguments)
    if all(each is None for each in inputs):  # or the result would be NumPy's
        options["out"] = fake_outputs(function, arguments)
    if packing is not None:
        inputs[PACKED_INPUTS[function.name]] = _core.packed_weight_in(inputs[PACKED_INPUTS[function.name]], packing)
    return as_tuple(function.run(tuple(inputs), values, options))


def define(function: Function, name: str, arguments: str, returns: str) -> None:
    def returning(outputs_of: Callable[[Function, tuple[Any, ...]], tuple[Any, ...]]) -> Callable[..., Any]:
        def kernel(*given: Any) -> Any:
            outputs = outputs_of(function, given)
            return {"()": None, "Tensor": outputs[0], "Tensor[]": list(outputs)}.get(returns, outputs)

        return kernel

    tags = (torch.Tag.pt2_compliant_tag, *[torch.Tag.nondeterministic_seeded] * ("rng" in function.inputs))
    library.define(f"{name}({arguments}) -> {returns}", tags=tags)
    library.impl(name, returning(real_outputs), "CompositeExplicitAutograd")
    torch.library.register_fake(f"mki::{name}", returning(fake_outputs), lib=library)


def register() -> None:
    operations = ops()
    for function in FUNCTIONS.values():
        if function.operation in operations and function.operation not in UNREGISTERED:
            arguments = schema_arguments(function, operations[function.operation])
            fresh = "Tensor" if function.states else "(Tensor, Tensor)"
            returns = {"two": fresh, "list": "Tensor[]", "states": "()"}.get(function.results, "Tensor")
            define(function, function.name, arguments, returns)
            if function.results == "one or two":
                define(function, f"{function.name}.two", arguments, fresh)


def as_tensors(function: Function, inputs: tuple[Any, ...]) -> tuple[list[Any], tuple[int, ...] | None]:
    tensors = [each for each in inputs if isinstance(each, torch.Tensor)]
    if torch.is_grad_enabled() and any(each.requires_grad for each in tensors):
        raise ValueError(f"mki.{function.name}: an input requires a gradient, which would be lost; use torch.no_grad()")
    converted, packing = [], None
    for each in inputs:
        if isinstance(each, _core.PackedWeight):
            if "_bytes" not in vars(each):
                raise ValueError("to compile a call on a packed weight, import torch before packing it")
            each, packing = vars(each)["_bytes"], vars(each)["_packing"]
        elif is_number(each):
            dtype = function.dtype_of_numbers(str(tensors[-1].dtype).removeprefix("torch."))
            check_number(each, dtype)
            each = tensors[-1].new_full((), each, dtype=getattr(torch, dtype))
        converted.append(each)
    return converted, packing


def as_schema_value(field: str, value: Any) -> Any:
    return str(value).removeprefix("torch.") if isinstance(value, torch.dtype) else field_value(field, value)


def call(function: Function, inputs: tuple[Any, ...], values: tuple[Any, ...], options: Any) -> Any:
    """A typed function while PyTorch traces it."""
    if function.operation in UNREGISTERED:
        raise NotImplementedError(f"mki.{function.name} cannot be compiled; call it once, beforehand")
    for name in options:
        if name not in OPTIONS and name != "out":
            raise TypeError(f"mki.{function.name} has no argument {name} when it is compiled")
    tensors, packing = as_tensors(function, inputs)
    given = dict(zip((*function.inputs, *function.fields), (*inputs, *values), strict=False))
    communicator = options.get("communicator")
    settings = options | {
        "require": promise_list(options.get("require")),
        "communicator": getattr(communicator, "handle", communicator),
    }
    operator = getattr(torch.ops.mki, function.name)
    has_two = function.results == "one or two" and (
        given.get("return_lse") or given.get("k" if function.name == "rope" else "residual") is not None
    )
    outputs = (operator.two if has_two else operator.default)(
        *([tensors] if function.name == "concat" else tensors),
        *(as_schema_value(field, value) for field, value in zip(function.fields.values(), values, strict=True)),
        *(settings.get(name) for name in OPTIONS),
        packing,
    )
    fresh = [] if outputs is None else [outputs] if isinstance(outputs, torch.Tensor) else list(outputs)
    results = fresh + [inputs[index] for index in function.states if inputs[index] is not None]
    out = options.get("out")
    for index, target in enumerate(out if isinstance(out, list | tuple) else [out]):
        if target is not None and target is not results[index]:
            if index >= len(fresh) or (target.shape, target.dtype) != (fresh[index].shape, fresh[index].dtype):
                raise ValueError(f"mki.{function.name}: out needs the result's shape and dtype, or to be the state")
            results[index] = target.copy_(fresh[index])
    return results[0] if len(results) == 1 else tuple(results)


register()
