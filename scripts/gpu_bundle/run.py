#!/usr/bin/env python3
"""Checks and times mki's CUDA kernels on this machine's GPU. It needs a driver, and PyTorch for some steps.

The exit status is 1 if there is no GPU or if a step fails. Timings are reported and never fail.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch_binding

JsonObject = dict[str, Any]

BUNDLE = Path(__file__).resolve().parent
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")


class CheckError(Exception):
    """A failure whose message says all that the user needs."""


class SkipError(Exception):
    """This machine lacks what a step needs."""


def call_mki(command: Sequence[str | Path], *arguments: str | Path) -> list[JsonObject]:
    """The objects that it prints. `command` is the program, after any wrapper. A case that fails is no error here."""
    result = subprocess.run([*command, *arguments, "--json"], capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1) or not result.stdout:
        raise CheckError(f"mki {arguments[0]} ended with status {result.returncode}: {result.stderr.strip()}")
    objects: list[JsonObject] = json.loads(result.stdout)
    return objects


def write_json(path: Path, objects: list[JsonObject]) -> Path:
    """Writes one object a line."""
    unfinished = path.with_name(path.name + ".unfinished")
    unfinished.write_text("[\n" + ",\n".join(map(json.dumps, objects)) + "\n]\n", encoding="utf-8")
    return unfinished.replace(path)


def require_passes(results: list[JsonObject]) -> str:
    """The sweep skips the rows that are for another device; any other result must be a pass."""
    ran = [each for each in results if each["status"] != "skip" or "cases" not in each]
    bad = [f"  {each['name']}: {each['status']}: {each['message']}" for each in ran if each["status"] != "pass"]
    if bad or not ran:
        raise CheckError("\n".join([f"{len(bad)} of {len(ran)} did not pass", *bad[:20]]))
    return f"{len(ran)} passed" + (f", {len(results) - len(ran)} not for this device" if ran != results else "")


def figure(number: float | None, scale: float = 1) -> str:
    return "-" if number is None else f"{number * scale:.2f}"


@dataclass
class Checks:
    mki: Path
    device: str
    out: Path
    seconds: float
    effort: int

    def against_cpu(self, report: str, wrapper: Sequence[str | Path], *arguments: str | Path) -> str:
        results = call_mki([*wrapper, self.mki], *arguments, "--device", self.device, "--against", "cpu")
        write_json(self.out / f"{report}.json", results)
        return require_passes(results)

    def probe(self, wrapper: Sequence[str | Path] = ()) -> str:
        """Uses the device without launching a kernel, so that no fault in one passes for a fault of the machine."""
        empty = {"name": "probe", "opName": "FillOperation", "specificParam": {"dims": [0]}}
        return self.against_cpu("probe", wrapper, "run", write_json(self.out / "probe-case.json", [empty]))

    def sweep(self) -> str:
        return self.against_cpu("rows", (), "check", "--effort", str(self.effort))

    def sanitize(self, tool: str) -> str:
        program = shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin")
        if program is None:
            raise SkipError("compute-sanitizer is not installed")
        log = self.out / f"{tool}.log"
        wrapper: list[str | Path] = [program, "--tool", tool, "--error-exitcode", "9", "--log-file", log]
        try:
            self.probe(wrapper)
        except CheckError as error:
            raise SkipError(f"compute-sanitizer cannot run here ({error}); see {log}") from error
        try:
            return self.against_cpu(tool, wrapper, "check")
        except CheckError as error:
            raise CheckError(f"{error}; see {log}") from error

    def run_test_program(self, name: str) -> str:
        if self.device == "cpu":
            raise SkipError("it needs a GPU")
        return self.run_gtest(self.mki.with_name(name))

    def run_gtest(self, program: Path) -> str:
        environment = os.environ | {"MKI_TEST_DEVICE": self.device}
        result = subprocess.run([program], capture_output=True, text=True, check=False, env=environment)
        log = self.out / f"{program.name}.log"
        log.write_text(result.stdout + result.stderr, encoding="utf-8")
        if result.returncode != 0 or ("[  SKIPPED ]" in result.stdout and self.device != "cpu"):
            raise CheckError(f"see {log}")
        return f"{result.stdout.count('[       OK ]')} tests"

    def require_torch(self) -> None:
        """Raises ImportError without a PyTorch for the device."""
        import torch

        if self.device != "cpu" and not torch.cuda.is_available():
            raise ImportError("this PyTorch cannot use the GPU")

    def test_torch_binding(self) -> str:
        try:
            self.require_torch()
        except ImportError as error:
            raise SkipError(str(error)) from error
        if shutil.which(torch_binding.compiler()[0]) is None:
            raise SkipError("it needs a C++20 compiler, as c++ or $CXX")
        with tempfile.TemporaryDirectory(dir=self.out.resolve()) as folder:
            try:
                return self.run_gtest(torch_binding.build_tests(BUNDLE, Path(folder)))
            except subprocess.CalledProcessError as error:
                log = self.out / "torch_build.log"
                log.write_text(error.output, encoding="utf-8")
                raise CheckError(f"it does not compile; see {log}") from error

    def time_torch(self, cases: Path) -> list[float | None]:
        self.require_torch()
        import torch_baselines

        times: list[float | None] = []
        plans = call_mki([self.mki], "explain", cases)
        for case, plan in zip(json.loads(cases.read_text(encoding="utf-8")), plans, strict=True):
            try:
                times.append(torch_baselines.microseconds(case, plan["outTensors"][0], self.device, self.seconds))
            except Exception as error:  # one baseline must not cost the other results
                print(f"  no PyTorch time for {plan['name']}: {error}")
                times.append(None)
        return times

    def bench(self, cases: Path) -> str:
        results = call_mki([self.mki], "bench", cases, "--device", self.device, "--seconds", str(self.seconds))
        try:
            for result, time in zip(results, self.time_torch(cases), strict=True):
                result["torchMicroseconds"] = time
                result["speedup"] = time / result["microseconds"] if time and result["microseconds"] else None
        except ImportError as error:
            print(f"SKIP  PyTorch baselines: {error}")
        write_json(self.out / f"bench-{cases.name}", results)
        print(f"  {'mki us':>10} {'PyTorch us':>10} {'speedup':>8} {'copy us':>10} {'% of copy':>9}  case")
        for each in results:
            print(
                f"  {figure(each['microseconds']):>10} {figure(each['torchMicroseconds']):>10}"
                f" {figure(each['speedup']):>8} {figure(each['limitMicroseconds']):>10}"
                f" {figure(each['limitShare'], 100):>9}  {each['name']}"
            )
        if self.device == "cpu" and all(each["status"] == "ran" for each in results):
            return f"{len(results)} timed, with nothing to check them against"
        return require_passes(results)

    def steps(self) -> dict[str, Callable[[], str]]:
        return {
            "rows": self.sweep,
            "intrinsics": partial(self.run_test_program, "mki_cuda_launch_test"),
            "graphs": partial(self.run_test_program, "mki_cuda_graph_test"),
            "engine": partial(self.run_test_program, "mki_llm_test"),
            "torch": self.test_torch_binding,
            **{f"sanitizer {tool}": partial(self.sanitize, tool) for tool in SANITIZER_TOOLS},
            **{f"bench {path.stem}": partial(self.bench, path) for path in sorted(BUNDLE.glob("benchmarks/*.json"))},
        }


def run_step(name: str, step: Callable[[], str]) -> str:
    try:
        verdict, detail = "PASS", step()
    except SkipError as reason:
        verdict, detail = "SKIP", str(reason)
    except CheckError as error:
        verdict, detail = "FAIL", str(error)
    print(f"{verdict}  {name}: {detail}", flush=True)
    return verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", help="rows, intrinsics, graphs, engine, torch, sanitizer, bench; else all")
    parser.add_argument("--out", type=Path, default=Path("gpu-results"), help="the folder for reports and logs")
    parser.add_argument("--seconds", type=float, default=0.5, help="time spent timing each case")
    parser.add_argument("--effort", type=int, default=4, help="for mki check, in the step rows")
    parser.add_argument("--rehearse", action="store_true", help="try the script on the CPU, which says nothing of GPUs")
    arguments = parser.parse_args()
    checks = Checks(
        BUNDLE / "bin/mki", "cpu" if arguments.rehearse else "cuda", arguments.out, arguments.seconds, arguments.effort
    )
    groups = {name.split()[0] for name in checks.steps()}
    if unknown := set(arguments.steps) - groups:
        parser.error(f"no step is called {', '.join(sorted(unknown))}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    if run_step(f"device {checks.device}", checks.probe) != "PASS":
        return 1
    chosen = arguments.steps or groups
    verdicts = [run_step(name, step) for name, step in checks.steps().items() if name.split()[0] in chosen]
    print(f"{verdicts.count('PASS')} passed, {verdicts.count('SKIP')} skipped, {verdicts.count('FAIL')} failed")
    return int("FAIL" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
