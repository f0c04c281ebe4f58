#!/usr/bin/env python3
"""Checks and times mki's CUDA kernels on this machine's GPU, the most valuable first, for as long as time remains.

It needs a driver, and PyTorch and transformers for some steps. It leaves one archive and prints a summary last.
The exit status is 1 if there is no GPU or if a step fails. Timings are reported and never fail.
"""

import argparse
import importlib.util
import json
import os
import sys
import tarfile
import tempfile
import textwrap
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from checks import BUNDLE, Checks
from steps import Runner, Step
from timings import Timings

GROUPS = ("operation", "examples", "engine", "timing", "tests", "torch", "sweep", "sanitizer")
TEST_PROGRAMS = ("mki_cuda_launch_test", "mki_llm_test", "mki_cuda_graph_test")
# The newest and most intricate kernels, which a short run should reach.
FIRST_OPERATIONS = ("Linear", "PagedAttention", "Attention", "MatMul", "PackWeight")
MAX_SUMMARY_LINES = 58


def environment_for(device: str) -> dict[str, str]:
    """PyTorch's wheel brings cuBLASLt and NCCL to a machine that has no toolkit."""
    nvidia = importlib.util.find_spec("nvidia")
    homes = nvidia.submodule_search_locations or [] if nvidia else []
    wheels = [str(folder) for home in homes for folder in Path(home).glob("*/lib")]
    libraries = ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *wheels, "/usr/local/cuda/lib64"]))
    # Steps run side by side, so idle threads must not spin.
    return os.environ | {"LD_LIBRARY_PATH": libraries, "MKI_TEST_DEVICE": device, "OMP_WAIT_POLICY": "passive"}


def operation_names(chosen: list[str] | None) -> list[str]:
    names = sorted(path.stem for path in BUNDLE.glob("cases/real/*.json"))
    return chosen or [*FIRST_OPERATIONS, *(name for name in names if name not in FIRST_OPERATIONS)]


def run_steps(arguments: argparse.Namespace, runner: Runner, checks: Checks, timings: Timings, end: float) -> None:
    """A phase may use only a share of the time that is left, so that the later ones get their turn."""
    names, patience = operation_names(arguments.operations), arguments.step_seconds
    together = max(min(len(os.sched_getaffinity(0)) // 2, 8), 2)

    def run(steps: list[Step], share: float, together: int = 1) -> None:
        now = time.monotonic()
        chosen = [step for step in steps if step.group in (arguments.groups or GROUPS)]
        runner.run(chosen, now + share * (end - now) if not arguments.groups else end, together)

    runner.run([Step("device", "", checks.probe, 60)], end)
    if runner.steps[0].verdict != "PASS":
        return
    extras: list[Path] = [path.resolve() for path in arguments.extra_tests]
    with ThreadPoolExecutor(1) as background:  # compiling needs no GPU
        compiling = background.submit(
            run, [Step("torch", "compile", partial(checks.compile_for_torch, extras), 6 * patience)], 0.7
        )
        first = [Step("operation", name, partial(checks.operation, name), patience) for name in names]
        first.insert(1, Step("engine", "against transformers", checks.engine, 2 * patience))
        first += [
            Step("examples", "cuBLASLt", checks.cublaslt, patience),
            Step("examples", "cases", checks.examples, patience),
        ]
        run(first, 0.35, together)
        timed = [Step("timing", name, partial(timings.bench, name), 1.5 * patience) for name in timings.operations()]
        timed += [Step("timing", "PyTorch", timings.torch, 1.5 * patience)]
        timed += [
            Step("timing", f"mki-llm {batch}", partial(timings.engine, batch), 1.5 * patience) for batch in (1, 32)
        ]
        run([*timed, Step("timing", "tune", timings.tune, 1.5 * patience)], 0.6)
        compiling.result()
    later = [
        Step("torch", name, partial(checks.torch_test, name), 2 * patience)
        for name in ("torch_test", *(path.stem for path in extras))
    ]
    later += [
        Step("tests", name, partial(checks.gtest, checks.programs / name), 3 * patience) for name in TEST_PROGRAMS
    ]
    later += [Step("sweep", name, partial(checks.sweep, name), 4 * patience) for name in names]
    run(later, 0.7, together)
    tools = ("memcheck", "racecheck", "synccheck")
    pairs = sorted(((tool, name) for tool in tools for name in names), key=lambda pair: pair[1] not in FIRST_OPERATIONS)
    run(
        [Step("sanitizer", " ".join(pair), partial(checks.sanitize, *pair), 5 * patience) for pair in pairs],
        1,
        together,
    )


def summarise(steps: list[Step], timings: Timings, archive: Path) -> str:
    def count(some: list[Step]) -> str:
        return ", ".join(
            f"{number} {verdict}" for verdict, number in sorted(Counter(each.verdict for each in some).items())
        )

    def listed(verdict: str, lines: int) -> list[str]:
        names = ", ".join(str(step) for step in steps if step.verdict == verdict)
        return textwrap.wrap(f"{verdict}: {names}", 160, max_lines=lines, placeholder=" and more") if names else []

    groups = {group: [step for step in steps if step.group == group] for group in GROUPS}
    lines = [f"==== mki on {steps[0].detail}" if steps[0].verdict == "PASS" else "==== mki has no device"]
    lines += [f"{group}: {count(some)}" for group, some in groups.items() if some]
    lines += [*listed("SKIP", 2), *listed("NOT RUN", 4), *timings.table()]
    failures = [" ".join(f"FAIL {step}: {step.detail}".split())[:200] for step in steps if step.verdict == "FAIL"]
    lines += failures[: MAX_SUMMARY_LINES - 1 - len(lines)]
    return "\n".join([*lines, f"{count(steps)}. Every step and its log: {archive}"])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"only these, with all of the time: {', '.join(GROUPS)}")
    parser.add_argument("--out", type=Path, default=Path("gpu-results"), help="the folder for the archive")
    parser.add_argument("--minutes", type=float, default=8, help="the time within which it ends")
    parser.add_argument(
        "--extra-tests",
        nargs="+",
        type=Path,
        default=[],
        metavar="FILE",
        help="GoogleTest sources to compile against this machine's PyTorch and mki::torch, and to run",
    )
    parser.add_argument(
        "--operations", nargs="+", metavar="NAME", choices=operation_names(None), help="check and sweep only these"
    )
    parser.add_argument("--seconds", type=float, default=0.25, help="time spent timing each case")
    parser.add_argument(
        "--step-seconds", type=float, default=60, help="the time after which the shortest steps count as hung"
    )
    parser.add_argument(
        "--rehearse",
        nargs="?",
        const="cpu",
        choices=("cpu", "cuda"),
        help="try the script at tiny sizes, on the CPU or on the host runner's device",
    )
    parser.add_argument("--programs", type=Path, default=BUNDLE / "bin", help="another build's folder of programs")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group is called {', '.join(sorted(unknown))}")
    if missing := [str(path) for path in arguments.extra_tests if not path.is_file()]:
        parser.error(f"--extra-tests: no file is called {', '.join(missing)}")
    if not arguments.minutes > 0:
        parser.error("--minutes needs more than 0")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    seconds = arguments.minutes * 60
    end = time.monotonic() + seconds - min(10, seconds / 10)  # the rest is for the archive
    arguments.out.mkdir(parents=True, exist_ok=True)
    archive = arguments.out / time.strftime("mki-gpu-%Y%m%d-%H%M%S.tar.gz")
    device = arguments.rehearse or "cuda"
    with tarfile.open(archive, "x:gz") as packed, tempfile.TemporaryDirectory() as work:
        (reports := Path(work) / "reports").mkdir()
        checks = Checks(arguments.programs.resolve(), device, arguments.rehearse is not None, Path(work))
        runner, timings = Runner(reports, environment_for(device)), Timings(checks, reports, arguments.seconds)
        run_steps(arguments, runner, checks, timings, end)
        summary = summarise(runner.steps, timings, archive)
        verdicts = [{"step": str(step), "verdict": step.verdict, "detail": step.detail} for step in runner.steps]
        (reports / "steps.json").write_text(json.dumps(verdicts, indent=1), encoding="utf-8")
        (reports / "timings.json").write_text(json.dumps(list(timings.ours.values()), indent=1), encoding="utf-8")
        (reports / "summary.txt").write_text(summary + "\n", encoding="utf-8")
        packed.add(reports, "reports")
    print(summary)
    return int(runner.steps[0].verdict != "PASS" or any(step.verdict == "FAIL" for step in runner.steps))


if __name__ == "__main__":
    sys.exit(main())
