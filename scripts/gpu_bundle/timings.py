"""The steps that ask how quick the kernels are, and the table of their answers."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from checks import BUNDLE, Checks, require_passes
from steps import CheckError, JsonObject, Shell


def figure(number: float | None, width: int, digits: int = 1) -> str:
    return ("-" if number is None else f"{number:.{digits}f}").rjust(width)


def ratio(above: float | None, below: float | None, scale: float = 1) -> float | None:
    return above / below * scale if above and below else None


@dataclass
class Timings:
    checks: Checks
    out: Path
    seconds: float
    ours: dict[str, JsonObject] = field(default_factory=dict)
    theirs: dict[str, JsonObject] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def cases(self) -> Path:
        return BUNDLE / "cases" / ("small/Linear.json" if self.checks.is_rehearsal else "llama3_8b.json")

    def operations(self) -> dict[str, list[JsonObject]]:
        grouped: dict[str, list[JsonObject]] = {}
        for case in json.loads(self.cases.read_text(encoding="utf-8")):
            grouped.setdefault(case["opName"].removesuffix("Operation"), []).append(case)
        return grouped

    def on_device(self, shell: Shell, command: str, name: str, *options: str | Path) -> list[JsonObject]:
        cases = self.checks.work / f"{command}-{name}.json"
        cases.write_text(json.dumps(self.operations()[name]), encoding="utf-8")
        return shell.report(
            self.checks.mki, command, cases, "--device", self.checks.device, "--seconds", str(self.seconds), *options
        )

    def bench(self, name: str, shell: Shell) -> str:
        results = self.on_device(shell, "bench", name)
        self.ours |= {each["name"]: each for each in results}
        if self.checks.device == "cpu" and all(each["status"] in ("ran", "pass") for each in results):
            return f"{len(results)} timed"
        return require_passes(results)

    def torch(self, shell: Shell) -> str:
        plans, report = self.checks.work / "plans.json", self.out / "pytorch.jsonl"
        plans.write_text(json.dumps(shell.report(self.checks.mki, "explain", self.cases)), encoding="utf-8")
        arguments = (self.checks.device, str(self.seconds), self.cases, plans, report)
        try:
            shell.require(sys.executable, BUNDLE / "torch_timings.py", *arguments)
        finally:  # what it has timed so far still counts
            lines = report.read_text(encoding="utf-8").splitlines() if report.exists() else []
            self.theirs = {each["name"]: each for each in map(json.loads, lines)}
        return f"{sum('microseconds' in each for each in self.theirs.values())} timed"

    def tune(self, shell: Shell) -> str:
        calls = self.on_device(shell, "tune", "Linear", "--out", self.out / "tuning.json")
        if failed := [each for each in calls if each["status"] == "error"]:
            raise CheckError(f"{failed[0]['name']}: {failed[0]['message']}")
        tuned = [each for each in calls if each["status"] == "tuned"]
        self.notes += [
            f"tune: {each['kernel']} is {each['speedup']:.2f} times as quick for {each['name']}" for each in tuned[:4]
        ]
        return f"another kernel wins {len(tuned)} of {len(calls)} calls"

    def engine(self, batch: int, shell: Shell) -> str:
        checks, model = self.checks, self.checks.work / "bench-model"
        size, prompt, generate = ("tiny", 2, 2) if checks.is_rehearsal else ("large", 2048 if batch == 1 else 512, 64)
        if not (model / "complete").exists():
            shell.require(sys.executable, BUNDLE / "random_llama.py", "write", size, checks.device, model)
        options = {
            "device": checks.device,
            "batch": batch,
            "prompt": prompt,
            "generate": generate,
            "chunk": max(prompt, 64),
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        report = json.loads(shell.require(checks.programs / "mki-llm", "bench", "--model", model, "--json", *flags))
        prefill, decode = report["prefillTokensPerSecond"], report["decodeTokensPerSecond"]
        self.notes.append(
            f"mki-llm, {size} random Llama, batch {batch}: prefill {prefill:.0f}, decode {decode:.0f} tokens/s"
        )
        return self.notes[-1]

    def table(self) -> list[str]:
        limits = self.theirs.get("limits")
        lines = (
            [f"Limits: copy {limits['copyGBps']:.0f} GB/s, cuBLAS {limits['cublasTflops']:.0f} TFLOP/s"]
            if limits
            else []
        )
        if self.ours:
            lines.append(f"{'mki us':>9} {'torch us':>9} {'ratio':>6} {'TFLOP/s':>8} {'% copy':>7}  case: kernel")
        for name, ours in self.ours.items():
            theirs, time = self.theirs.get(name, {}), ours["microseconds"]
            cells = (
                figure(time, 9),
                figure(theirs.get("microseconds"), 9),
                figure(ratio(theirs.get("microseconds"), time), 6, 2),
                figure(ratio(theirs.get("flops"), time, 1e-6), 8, 0),
                figure(ratio(ours["limitMicroseconds"], time, 100), 7, 0),
            )
            lines.append(f"{' '.join(cells)}  {name}: {ours['kernel']}")
        return lines + self.notes
