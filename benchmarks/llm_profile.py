"""Says where the time of a prefill, a decode step and an encoder goes, from `MKI_TRACE`, as a Markdown table."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

PARTS = {
    "Products": ("Linear", "GroupedLinear", "MatMul"),
    "Attention": ("PagedAttention", "RaggedAttention", "KvCacheWrite"),
    "Recurrences": ("LinearAttention", "CausalConv"),
    "Activations": ("Activation",),
    "Norms": ("Norm",),
    "Rope": ("Rope",),
}
DECODES = 16


def trace(*command: object) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trace.json")
        environment = os.environ | {"MKI_TRACE": str(file)}
        subprocess.run([str(word) for word in command], env=environment, check=True, stdout=subprocess.DEVNULL)
        return [event for event in json.loads(file.read_bytes())["traceEvents"] if "opName" in event.get("args", {})]


def print_row(name: str, events: list[Any], steps: int = 1) -> None:
    by_operation: Counter[str] = Counter()
    for event in events:
        by_operation[event["args"]["opName"].removesuffix("Operation")] += event["dur"]
    total = by_operation.total()
    shares = [sum(by_operation[operation] for operation in part) / total for part in PARTS.values()]
    print(f"| {name} | {total / steps / 1e3:.1f} |", *(f"{share:.1%} |" for share in [*shares, 1 - sum(shares)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="NAME=PATH", help="for mki-llm")
    given = parser.parse_args()
    print("| Work | In kernels, ms |", *(f"{part} |" for part in PARTS), "The rest |")
    print("|---" + "|--:" * (len(PARTS) + 2) + "|")
    for name, path in (model.split("=", 1) for model in given.models):
        events = trace("mki-llm", "bench", "--model", path, "--prompt", 256, "--generate", DECODES, "--repeats", 1)
        ends = [place + 1 for place, event in enumerate(events) if event["args"]["opName"] == "SampleOperation"]
        print_row(f"{name}, prefill", events[ends[-DECODES - 2] : ends[-DECODES - 1]])
        print_row(f"{name}, decode", events[ends[-DECODES - 1] :], DECODES)
    events = trace(sys.executable, Path(__file__).parents[1] / "examples/embed/embed.py", *["word " * 126] * 8)
    print_row("all-MiniLM-L6-v2, 8 × 128 tokens", [each for each in events if "Pack" not in each["name"]])


if __name__ == "__main__":
    main()
