"""Writes the Python package's typed functions from `mki ops --json` and the doc comments of the parameter headers."""

import argparse
import dataclasses
import json
import re
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

from operator_docs import JsonObject, member_comment, struct_source
from source_tree import ROOT

MODULE = ROOT / "bindings/python/mki/_functions.py"
HEADER = """\
# Generated from params/include/asdops/params/ by: ./dev build && ./dev exec python scripts/python_functions.py
# ruff: noqa: E501
\"""A typed function for each operation, and for each function of Elewise, Activation, Norm and Reduce.\"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from mki._calling import Function, Options, as_tuple, call, flattened, for_each_row, is_number

if TYPE_CHECKING:
    from collections.abc import Sequence

    from typing_extensions import Unpack

    from mki._core import Array, PackedWeight
    from mki._values import Value

    Tensor = Array | Value

A = TypeVar("A", bound="Tensor")
"""

# What the field tables do not say. An operation that is in none of these has one output, like its first input.
SELECTORS = {"Elewise": "elewiseType", "Activation": "activationType", "Norm": "normType", "Reduce": "reduceType"}
RENAMED = {"MatMul": "matmul", "ELEWISE_MAX": "maximum", "ELEWISE_MIN": "minimum"}
RENAMED |= {f"ELEWISE_{name}": f"logical_{name.lower()}" for name in ("AND", "OR", "NOT")}
TWO_OUTPUTS = {"TopK", "MoeRoute", "CausalConv", "LinearAttention", "MergeAttention", "VerifyDraft"}
SECOND_OUTPUT_WITH = {"Norm": "residual", "Rope": "k"}  # and with `returnLse`
STATES: dict[str, tuple[str, ...]] = {"KvCacheWrite": ("kCache", "vCache", "kScales", "vScales")}
STATES |= {"AdjustLogits": ("logits",), "CausalConv": ("state",), "LinearAttention": ("state",)}
ONLY_STATES = {"KvCacheWrite", "AdjustLogits"}
MAY_BE_PACKED = {"Linear": "weight", "GroupedLinear": "weight", "Gather": "x", "ExportWeight": "packed"}
PER_ROW = {"temperature": "float32", "topK": "int64", "topP": "float32", "minP": "float32"}
PER_ROW |= dict.fromkeys(("repetition", "frequency", "presence"), "float32")
PER_ROW |= dict.fromkeys(("lengths", "promptLengths", "draftLengths"), "int64")
PACKS = {"PackWeight", "ImportWeight"}
UNLIKE_FIRST_INPUT = {"gather", "export_weight", "fill", "sample", "multinomial", "argmax", "argmin", "reduce", "top_k"}
UNLIKE_FIRST_INPUT |= {"elewise", "cast", "where", "less", "greater", "equal", "moe_route", "kv_cache_write"}
UNLIKE_FIRST_INPUT |= {"logical_and", "logical_or", "logical_not", "verify_draft"}
FIELD_TYPES = {"bool": "bool", "integer": "int", "float": "float", "scalar": "float"}
FIELD_TYPES |= {"integerList": "int | Sequence[int]"}
FRESH_UNLESS_GIVEN = ("randSeed", "ranks")


@dataclasses.dataclass(frozen=True)
class Argument:
    source: str  # the input or field
    name: str
    annotation: str
    default: str | None = None

    def __str__(self) -> str:
        return f"{self.name}: {self.annotation}" + (f" = {self.default}" if self.default is not None else "")


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def short_names(enumerators: list[str]) -> dict[str, str]:
    """As users write them: `mul` for `ELEWISE_MUL`."""
    shares_prefix = len({name.partition("_")[0] for name in enumerators}) == 1
    short = {name: name.partition("_")[2] if shares_prefix else name for name in enumerators}
    # The names of weight formats are known in capitals.
    return {name: s if name.startswith("SOURCE_") else s.lower() for name, s in short.items() if s != "UNDEFINED"}


def field_argument(param: JsonObject) -> Argument:
    name, default = param["name"], param["default"]
    if param["kind"] == "enum" and "float32" in param["enumerators"]:
        return Argument(name, snake_case(name), "object", "None")
    if param["kind"] == "enum":
        names = short_names(param["enumerators"])
        choices = f"Literal[{', '.join(map(json.dumps, names.values()))}]"
        return Argument(name, snake_case(name), choices, json.dumps(names[default]) if default in names else None)
    annotation = FIELD_TYPES[param["kind"]]
    if default is None or name in FRESH_UNLESS_GIVEN:
        return Argument(name, snake_case(name), f"{annotation} | None", "None")
    shown = "()" if default == [] else repr(float(f"{default:.7g}") if isinstance(default, float) else default)
    return Argument(name, snake_case(name), annotation, shown)


@dataclasses.dataclass
class Function:
    operation: JsonObject
    name: str
    enumerator: str = ""

    def __post_init__(self) -> None:
        self.struct: str = self.operation["name"].removesuffix("Operation")
        self.comment, self.body = struct_source(self.struct)
        self.result = "Any" if self.name in UNLIKE_FIRST_INPUT else "PackedWeight" if self.struct in PACKS else "A"
        self.inputs = [self.input_argument(index, *each) for index, each in enumerate(self.input_names())]
        self.fields = [field_argument(param) for param in self.operation["params"] if self.takes(param["name"])]

    def table_row(self) -> list[str]:
        """The line of the doc comment's table that has this enumerator."""
        word = self.enumerator if self.struct == "Norm" else self.enumerator.partition("_")[2]
        rows = [line.strip("| ").split(" | ") for line in self.comment.splitlines() if line.startswith("| `")]
        return next(row for row in rows if f"`{word}`" in row[0])

    def input_names(self) -> list[tuple[str, bool]]:
        inputs = [(each["name"], each["optional"]) for each in self.operation["inputs"]]
        if self.enumerator and self.struct == "Elewise":
            return [(operand.split()[-1], False) for operand in self.table_row()[1].partition(" → ")[0].split(", ")]
        return inputs[:1] if self.enumerator.startswith("ACTIVATION") and "GLU" not in self.enumerator else inputs

    def input_argument(self, index: int, name: str, is_optional: bool) -> Argument:
        is_operand = self.struct == "Elewise" and name in ("a", "b", "c")
        kinds = ["A" if self.result == "A" and (index == 0 or is_operand) else "Tensor"]
        kinds += ["PackedWeight"] * (MAY_BE_PACKED.get(self.struct) == name)
        kinds += ["int" if PER_ROW.get(name) == "int64" else "float"] * (is_operand or name in PER_ROW)
        return Argument(
            name, snake_case(name), " | ".join(kinds + ["None"] * is_optional), "None" if is_optional else None
        )

    def takes(self, field: str) -> bool:
        if not self.enumerator:
            return True
        only_for = {"Elewise": "ELEWISE_CAST", "Activation": "ACTIVATION_SWIGLU"}.get(self.struct, self.enumerator)
        return field != SELECTORS[self.struct] and only_for == self.enumerator

    def switch(self) -> Argument | None:
        """The argument that brings a second output."""
        sources = (SECOND_OUTPUT_WITH.get(self.struct), "returnLse")
        return next((each for each in self.inputs + self.fields if each.source in sources), None)

    def returns(self) -> str:
        if self.struct in ("Split", "KvCacheWrite"):
            return f"tuple[{self.result}, ...]"
        return f"tuple[{self.result}, Any]" if self.struct in TWO_OUTPUTS else self.result

    def signature(self, arguments: list[Argument], returns: str, first_keyword: int | None = None) -> str:
        """Fields may come by position too, unless an input may be left out."""
        words = [str(argument) for argument in arguments]
        has_optional = any(each.default is not None for each in self.inputs)
        defaults = [each.default is not None for each in arguments]
        if first_keyword is None and (has_optional or defaults != sorted(defaults)):
            first_keyword = len(self.inputs)
        if self.operation["repeatsLastInput"]:
            words[0] = f"*{arguments[0].name}: A | Sequence[A]"
        elif first_keyword is not None and first_keyword < len(words):
            words.insert(first_keyword, "*")
        return f"def {self.name}({', '.join(words)}, **options: Unpack[Options]) -> {returns}:"

    def overloads(self) -> Iterator[str]:
        """An optional input may lie before required ones, and the number of outputs may depend on an argument."""
        arguments = self.inputs + self.fields
        switch = self.switch()
        inner = next((each for each in self.inputs[:-1] if each.default and not self.inputs[-1].default), None)
        special = inner or switch
        if special is None:
            return
        place = arguments.index(special)

        def having(annotation: str, default: str | None = None) -> list[Argument]:
            changed = dataclasses.replace(special, annotation=annotation, default=default)
            return [changed if each is special else each for each in arguments]

        two = f"tuple[{self.result}, Any]" if switch else self.returns()
        if special.source == "returnLse":
            yield self.signature(having("Literal[False]", "False"), self.returns(), len(self.inputs))
            yield self.signature(having("Literal[True]"), two, len(self.inputs))
        elif inner is not None:
            yield self.signature(having("Tensor"), two)
            yield self.signature(having("None"), self.returns())
            yield self.signature([each for each in arguments if each is not inner], self.returns(), place)
        else:
            yield self.signature(having("None", "None"), self.returns())
            yield self.signature(having("Tensor"), two, place)

    def docstring(self) -> str:
        text = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", self.comment)
        if self.enumerator:
            titles = next(line for line in text.splitlines() if line.startswith("|")).strip("| ").split(" | ")
            facts = "\n".join(f"{title}: {cell}" for title, cell in zip(titles[1:], self.table_row()[1:], strict=True))
            whole = re.sub(r"(?m)(^\|.*\n)+\n", "", text)
            text = f"`{self.enumerator}` of `{snake_case(self.struct)}`.\n\n{facts}\n\n{whole}"
        for field in self.fields:
            text += "\n" + textwrap.fill(f"{field.name}: {member_comment(self.body, field.source)}", 116)
        return f'"""{text.strip()}\n"""'

    def definition(self) -> str:
        fixed = {SELECTORS[self.struct]: self.enumerator} if self.enumerator else {}
        described: list[object] = [self.name, self.operation["name"], fixed, tuple(each.name for each in self.inputs)]
        described += [{each.name: each.source for each in self.fields}]
        results = "two" if self.struct in TWO_OUTPUTS else "list" if self.struct == "Split" else "one"
        described += ["one or two" if self.switch() else "states" if self.struct in ONLY_STATES else results]
        described += [tuple(i for i, each in enumerate(self.inputs) if each.source in STATES.get(self.struct, ()))]
        return f"_{self.name} = Function({', '.join(map(repr, described))})"

    def source(self) -> str:
        overloads = [f"@overload\n{signature} ..." for signature in self.overloads()]
        arguments, returns = self.inputs + self.fields, self.returns()
        inputs = [
            f"for_each_row({each.name}, logits, {PER_ROW[each.source]!r})" if each.source in PER_ROW else each.name
            for each in self.inputs
        ]
        values = [each.name for each in self.fields]
        if overloads:
            first = min(place for place, each in enumerate([*self.inputs, None]) if each is None or each.default)
            lenient = [dataclasses.replace(each, annotation="Any", default="None") for each in self.inputs[first:]]
            arguments, returns = self.inputs[:first] + lenient + self.fields, "Any"
        if self.struct == "Fill":  # its value is an input or a field
            arguments = [Argument("value", "value", "Tensor | float", "0"), *self.fields[1:]]
            inputs, values[0] = ["None if is_number(value) else value"], "value if is_number(value) else None"
        given = f"flattened({inputs[0]})" if self.operation["repeatsLastInput"] else f"({', '.join(inputs)},)"
        call = f"call(_{self.name}, {given}, ({''.join(f'{value}, ' for value in values)}), options)"
        body = f"{self.docstring()}\nreturn {f'as_tuple({call})' if self.struct == 'Split' else call}"
        signature = self.signature(arguments, returns, len(arguments) if self.struct == "Fill" else None)
        return "\n".join([self.definition(), *overloads, signature, textwrap.indent(body, "    "), ""])


def functions_of(operation: JsonObject) -> Iterator[Function]:
    struct = operation["name"].removesuffix("Operation")
    yield Function(operation, RENAMED.get(struct, snake_case(struct)))
    for param in operation["params"]:
        if param["name"] == SELECTORS.get(struct):
            for enumerator, name in short_names(param["enumerators"]).items():
                yield Function(operation, RENAMED.get(enumerator, name), enumerator)


def render(mki: str | Path) -> str:
    operations = json.loads(subprocess.run([mki, "ops", "--json"], stdout=subprocess.PIPE, check=True).stdout)
    functions = [function for operation in operations for function in functions_of(operation)]
    names = sorted(function.name for function in functions)
    text = "\n".join([HEADER, f"__all__ = {names}\n", *(function.source() for function in functions)])
    formatter = [
        "ruff",
        "format",
        "--quiet",
        "--config",
        "format.skip-magic-trailing-comma=true",
        "--stdin-filename",
        str(MODULE),
    ]
    return subprocess.run(formatter, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True, cwd=ROOT).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mki", nargs="?", default="mki", help="the mki command")
    MODULE.write_text(render(parser.parse_args().mki), encoding="utf-8")


if __name__ == "__main__":
    main()
