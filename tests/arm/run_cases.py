"""Runs the sweep's cases on the Arm build under QEMU, against this machine's goldens. `./dev test --arm` calls it."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
ARM_COMMAND = ROOT / "build/arm/bin/mki"
GOLDEN_CASES = ROOT / "build/release/bin/mki_golden_cases"
FOLDER = ROOT / "build/arm/cases"

# Armv8.0 and nothing more, so any later instruction outside a dispatched kernel stops the run.
PLAIN_PROCESSOR = "cortex-a72"
# Quantised products have code for NEON's dot product, and Highway's sort for SVE. They run again, where those exist.
RICH_PROCESSOR = "max"
OPERATIONS_WITH_EXTENSIONS = ("LinearOperation", "GroupedLinearOperation", "TopKOperation")
# These need x86's bfloat16 instructions, and refuse every call on Arm.
X86_KERNELS = {"MatMulBF16PanelsKernel", *(f"{kind}AttentionBF16DotsKernel" for kind in ("", "Paged", "Ragged"))}
# Their outputs are saved unpacked, and their goldens need them packed.
NOT_JUDGED_AGAIN = ("PackWeightOperation", "ImportWeightOperation")

Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    processor: str
    operation: str
    kernels: list[str]


def on_arm(processor: str, *words: str | Path) -> list[Json]:
    command = ["qemu-aarch64", "-cpu", processor, ARM_COMMAND, *words, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"`mki {words[0]} {words[1:2]}` on {processor} ended with status {done.returncode}")
    return list(json.loads(done.stdout))


def runs_on_arm(kernel: Json) -> bool:
    return "cpu" in kernel["devices"] and kernel["name"] not in X86_KERNELS


def list_runs(only: list[str]) -> list[Run]:
    operations = {operation["name"]: operation["kernels"] for operation in on_arm(PLAIN_PROCESSOR, "ops")}
    chosen = [name if name.endswith("Operation") else f"{name}Operation" for name in only] or list(operations)
    if unknown := [name for name in chosen if name not in operations]:
        sys.exit(f"no operation is called {unknown[0]}")
    return [
        Run(processor, name, [kernel["name"] for kernel in operations[name] if runs_on_arm(kernel)])
        for name in chosen
        for processor in (PLAIN_PROCESSOR, RICH_PROCESSOR)
        if processor == PLAIN_PROCESSOR or name in OPERATIONS_WITH_EXTENSIONS
    ]


def faults_in(reports: list[Json]) -> list[str]:
    return [f"{report['name']}: {report['message']}" for report in reports if report["status"] != "pass"]


def write_for_judging(cases: list[Json], reports: list[Json], file: Path) -> None:
    """Writes the cases again, with what Arm computed in place of the expected outputs."""
    computed = [
        case | {"outTensors": [output | {"file": report["saved"]} for output in case["outTensors"]]}
        for case, report in zip(cases, reports, strict=True)
        if report["saved"] and "expectError" not in case
    ]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(computed), encoding="utf-8")


def check(run: Run) -> tuple[int, list[str]]:
    """Returns the number of cases, and what went wrong."""
    files = [FOLDER / "expected" / run.operation / f"{kernel}.json" for kernel in run.kernels]
    reports = on_arm(run.processor, "run", *files, "--save", FOLDER / "computed" / run.processor / run.operation)
    if run.operation not in NOT_JUDGED_AGAIN:
        cases = [case for file in files for case in json.loads(file.read_text(encoding="utf-8"))]
        write_for_judging(cases, reports, FOLDER / "judged" / f"{run.operation}-{run.processor}.json")
    counts = Counter(report["kernel"] for report in reports)
    faults = faults_in(reports) + [f"{kernel}: no case ran it" for kernel in run.kernels if not counts[kernel]]
    verdict = "fail" if faults else "pass"
    print(f"{verdict}  {run.operation:28}{run.processor:12}{len(run.kernels):4} kernels {len(reports):6} cases")
    return len(reports), faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operations", nargs="*", metavar="OPERATION", help="all by default")
    runs = list_runs(parser.parse_args().operations)

    shutil.rmtree(FOLDER, ignore_errors=True)
    operations = dict.fromkeys(run.operation for run in runs)
    if subprocess.run([GOLDEN_CASES, "write", FOLDER / "expected", *operations], check=False).returncode != 0:
        return 1
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))) as pool:
        results = list(pool.map(check, runs))
    faults = [fault for _, some in results for fault in some]
    # The examples have a fused program, which must give the bits of its operations run one by one.
    faults += faults_in(on_arm(RICH_PROCESSOR, "run", ROOT / "examples/cases", "--against", "cpu"))
    print(*faults, sep="\n")

    judged = FOLDER / "judged"
    if (judged.exists() and subprocess.run([GOLDEN_CASES, "judge", judged], check=False).returncode != 0) or faults:
        print(f"The cases and their outputs are in {FOLDER}")
        return 1
    shutil.rmtree(FOLDER)
    kernels = sum(len(run.kernels) for run in runs if run.processor == PLAIN_PROCESSOR)
    print(f"{sum(count for count, _ in results)} cases pass, for {kernels} kernels of {len(operations)} operations")
    return 0


if __name__ == "__main__":
    sys.exit(main())
