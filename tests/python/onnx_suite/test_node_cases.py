"""Runs the node tests of the installed `onnx` package. Each gives ONNX's outputs, or a refusal that the docs list."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from mapping import GLUE, OPERATORS, Array
from onnx.backend.test.loader import load_model_tests


@dataclass(frozen=True)
class Difference:
    """The cases whose names match are refused with this error."""

    names: str
    error: type[Exception]
    message: str


# docs/extend/testing.md has a row for each.
DIFFERENCES = (
    Difference(r"^cast(like)?_(.*_)?to_(FLOAT4|FLOAT8\w*?(UZ|E8M0)|U?INT[24])", ValueError, "outDtype has no value"),
    Difference(
        r"^cast(like)?_(.*_)?(FLOAT4|FLOAT8\w*?(UZ|E8M0)|U?INT[24])\w*_to_|^equal_string",
        BufferError,
        "DLPack only supports",
    ),
    Difference(r"_uint(16|32|64)(_expanded)?$", TypeError, "dtype is uint"),
    Difference(
        r"^(add|sub|mul|div|max|min|equal|(greater|less)(_equal)?)_(u?int8|int16)|^clip_default_int8_m",
        NotImplementedError,
        "no kernel accepts",
    ),
    Difference(r"^reduce_m.._bool|^flexattention_double", NotImplementedError, "no kernel accepts"),
    Difference(r"^pow_types_(float32_int|int.._float)", ValueError, "cast one of them"),
    Difference(r"^reduce_m.._empty_set", ValueError, "needs an element"),
    Difference(r"^scatter_elements_with_reduction_m", ValueError, "reduction has no value"),
)


@dataclass(frozen=True)
class Case:
    name: str
    graph: onnx.GraphProto
    folder: Path
    rtol: float
    atol: float

    @property
    def difference(self) -> Difference | None:
        return next((known for known in DIFFERENCES if re.search(known.names, self.name)), None)


def maps_onto_mki(graph: onnx.GraphProto) -> bool:
    computing = {node.op_type for node in graph.node} - GLUE.keys()
    takes_tensors = all(value.type.HasField("tensor_type") for value in graph.input)
    return takes_tensors and bool(computing) and computing <= OPERATORS.keys()


def find_cases() -> list[Case]:
    cases = []
    for test in sorted(load_model_tests(kind="node"), key=lambda test: test.name):
        folder = Path(test.model_dir)
        graph = onnx.load(folder / "model.onnx").graph
        if maps_onto_mki(graph):
            cases.append(Case(test.name.removeprefix("test_"), graph, folder / "test_data_set_0", test.rtol, test.atol))
    return cases


CASES = find_cases()


def read_tensors(case: Case, kind: str) -> dict[str, Array]:
    return {
        value.name: onnx.numpy_helper.to_array(onnx.load_tensor(case.folder / f"{kind}_{number}.pb"))
        for number, value in enumerate(getattr(case.graph, kind))
    }


def read_attributes(node: onnx.NodeProto) -> dict[str, Any]:
    attributes: dict[str, Any] = {"num_outputs": len(node.output)} if node.op_type == "Split" else {}
    for attribute in node.attribute:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.TensorProto):
            value = onnx.numpy_helper.to_array(value)
        attributes[attribute.name] = value.decode() if isinstance(value, bytes) else value
    return attributes


def evaluate(case: Case) -> dict[str, Array | None]:
    values: dict[str, Array | None] = {**read_tensors(case, "input")}
    for node in case.graph.node:
        operator = OPERATORS.get(node.op_type) or GLUE[node.op_type]
        outputs = operator(*(values[name] if name else None for name in node.input), **read_attributes(node))
        values.update(zip(node.output, outputs if isinstance(outputs, tuple) else (outputs,), strict=False))
    return values


@pytest.mark.parametrize("case", [case for case in CASES if not case.difference], ids=lambda case: case.name)
def test_the_outputs_are_those_of_onnx(case: Case) -> None:
    values = evaluate(case)
    assert values[case.graph.output[0].name] is not None
    for name, expected in read_tensors(case, "output").items():
        if (actual := values[name]) is None:
            continue
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected, name)
        else:
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), case.rtol, case.atol, err_msg=name)


@pytest.mark.parametrize("case", [case for case in CASES if case.difference], ids=lambda case: case.name)
def test_a_difference_is_a_refusal(case: Case) -> None:
    with pytest.raises(case.difference.error, match=case.difference.message):
        evaluate(case)


def test_every_operator_has_a_case_of_its_own_that_is_not_refused() -> None:
    tested = {case.graph.node[0].op_type for case in CASES if len(case.graph.node) == 1 and not case.difference}
    assert tested == OPERATORS.keys()


def test_every_difference_has_a_case() -> None:
    assert {case.difference for case in CASES} - {None} == set(DIFFERENCES)
