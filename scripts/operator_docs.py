"""Writes docs/use/operators.md from `mki ops --json` and the doc comments of the parameter headers."""

import argparse
import itertools
import json
import re
import subprocess
from pathlib import Path
from typing import Any

from source_tree import ROOT

JsonObject = dict[str, Any]

PAGE = ROOT / "docs/use/operators.md"
MOST_KERNELS_NAMED = 4
INTRODUCTION = """\
<!-- Generated from params/include/asdops/params/ by: ./dev build && ./dev exec python scripts/operator_docs.py -->

# Operators

`XOperation` takes the struct `AsdOps::OpParam::X`. "Floats" are float32, float16 and bfloat16, and `?` marks an
optional input. Kernels are listed in order of preference; `mki ops NAME` has them all, with their devices.
"""


def struct_source(name: str) -> tuple[str, str]:
    """The doc comment of a parameter struct, and its body."""
    pattern = re.compile(rf"((?:^///.*\n)+)struct {name} \{{((?s:.*?))\}};\nMKI_", re.MULTILINE)
    for header in sorted(ROOT.glob("params/include/asdops/params/*.h")):
        if match := pattern.search(header.read_text(encoding="utf-8")):
            return re.sub(r"(?m)^/// ?", "", match[1]), match[2]
    raise SystemExit(f"no parameter header has a struct {name} with a doc comment")


def member_comment(body: str, member: str) -> str:
    match = re.search(rf"\b{member}\s*=[^;]*;((?:\s*///<.*)+)", body)
    if match is None:
        raise SystemExit(f"the parameter {member} has no ///< comment")
    return " ".join(match[1].replace("///<", "").split())


def table(titles: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [titles, *rows]]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:], ""])


def param_row(param: JsonObject, body: str) -> list[str]:
    kind = param["kind"] + (", optional" if param["optional"] else "")
    return [f"`{param['name']}`", kind, f"`{json.dumps(param['default'])}`", member_comment(body, param["name"])]


def family_row(family: str, kernels: list[JsonObject]) -> list[str]:
    names = ", ".join(f"`{kernel['name']}`" for kernel in kernels[:MOST_KERNELS_NAMED])
    more = f" and {len(kernels) - MOST_KERNELS_NAMED} more" if len(kernels) > MOST_KERNELS_NAMED else ""
    return [family, names + more, ", ".join(kernels[0]["promises"])]


def section(operation: JsonObject) -> list[str]:
    comment, body = struct_source(operation["name"].removesuffix("Operation"))
    families: dict[str, list[JsonObject]] = {}
    # Rows that call another library do not make this promise, and differ with the build and the processor. The
    # collectives have no other rows, and have theirs in every build.
    own = [kernel for kernel in operation["kernels"] if "noAllocation" in kernel["promises"]]
    for kernel in own or operation["kernels"]:
        families.setdefault(kernel["family"], []).append(kernel)
    return [
        f"## {operation['name']}\n",
        comment,
        table(["Parameter", "Kind", "Default", "Meaning"], [param_row(param, body) for param in operation["params"]]),
        table(["Family", "Kernels", "Promises"], list(itertools.starmap(family_row, families.items()))),
    ]


def render(mki: str | Path) -> str:
    operations = json.loads(subprocess.run([mki, "ops", "--json"], stdout=subprocess.PIPE, check=True).stdout)
    contents = ", ".join(f"[{each['name']}](#{each['name'].lower()})" for each in operations) + "\n"
    return "\n".join([INTRODUCTION, contents, *itertools.chain.from_iterable(map(section, operations))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mki", nargs="?", default="mki", help="the mki command")
    PAGE.write_text(render(parser.parse_args().mki), encoding="utf-8")


if __name__ == "__main__":
    main()
