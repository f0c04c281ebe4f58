"""The steps that ask whether results are right."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from steps import CheckError, Command, JsonObject, Shell, SkipError

BUNDLE = Path(__file__).resolve().parent


def require_passes(results: list[JsonObject]) -> str:
    bad = [each for each in results if each["status"] != "pass"]
    if bad or not results:
        first = f"; {bad[0]['name']}: {bad[0]['status']}: {bad[0]['message']}" if bad else ""
        raise CheckError(f"{len(bad)} of {len(results)} did not pass{first}")
    return f"{len(results)} passed"


@dataclass
class Checks:
    programs: Path
    device: str
    is_rehearsal: bool
    work: Path  # for what is not worth sending back

    @property
    def mki(self) -> Path:
        return self.programs / "mki"

    def against_cpu(self, shell: Shell, *arguments: str | Path, wrapper: Command = ()) -> list[JsonObject]:
        return shell.report(*wrapper, self.mki, *arguments, "--device", self.device, "--against", "cpu")

    def probe(self, shell: Shell, wrapper: Command = ()) -> str:
        """Uses the device without launching a kernel, so that no fault in one passes for a fault of the machine."""
        require_passes(self.against_cpu(shell, "run", BUNDLE / "cases/probe.json", wrapper=wrapper))
        if self.is_rehearsal or not (smi := shutil.which("nvidia-smi")):
            return f"{self.device}, in a rehearsal that says nothing of GPUs" if self.is_rehearsal else self.device
        return shell.run(smi, "--query-gpu=name,driver_version", "--format=csv,noheader").stdout.partition("\n")[0]

    def operation(self, name: str, shell: Shell) -> str:
        cases = BUNDLE / ("cases/small" if self.is_rehearsal else "cases/real") / f"{name}.json"
        results = self.against_cpu(shell, "run", cases)
        require_passes(results)
        return str(results[0]["kernel"])

    def cublaslt(self, shell: Shell) -> str:
        """The case pins the row, so it fails without the library. Only the log tells of a row that gives up."""
        if self.device == "cpu":
            raise SkipError("it needs a GPU")
        verdict = require_passes(self.against_cpu(shell, "run", BUNDLE / "cases/cublaslt.json"))
        if "uses its own kernel" in shell.log.read_text(encoding="utf-8"):
            raise CheckError("cuBLASLt has no algorithm for a plain product")
        return verdict

    def examples(self, shell: Shell) -> str:
        return require_passes(self.against_cpu(shell, "run", BUNDLE / "cases/examples"))

    def engine(self, shell: Shell) -> str:
        size = "tiny" if self.is_rehearsal else "small"
        arguments = ("check", size, self.device, self.work / "check-model", self.programs / "mki-llm")
        return shell.require(sys.executable, BUNDLE / "random_llama.py", *arguments).strip()

    def gtest(self, program: Path, shell: Shell) -> str:
        output = shell.require(program)
        if "[  SKIPPED ]" in output and self.device != "cpu":
            raise CheckError("it skipped tests that need a GPU")
        if (passed := output.count("[       OK ]")) == 0:
            raise SkipError("it needs a GPU") if self.device == "cpu" else CheckError("it ran no test")
        return f"{passed} tests"

    def compile_for_torch(self, sources: list[Path], shell: Shell) -> str:
        shell.require(sys.executable, BUNDLE / "torch_binding.py", self.device, self.work / "torch", *sources)
        return "compiled"

    def torch_test(self, name: str, shell: Shell) -> str:
        if not (program := self.work / "torch" / name).exists():
            raise SkipError("it was not compiled")
        return self.gtest(program, shell)

    def sweep(self, name: str, shell: Shell, *options: str, wrapper: Command = ()) -> str:
        """A row of this device may not skip, as one whose library is missing would."""
        results = self.against_cpu(shell, "check", name, *options, wrapper=wrapper)
        excuse = "has no cuda implementation" if self.device != "cpu" else ""
        own = [each for each in results if each["status"] != "skip" or excuse not in each["message"]]
        return f"{require_passes(own)}, in {sum(each['cases'] for each in own)} cases"

    def sanitize(self, tool: str, name: str, shell: Shell) -> str:
        program = shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin")
        if program is None:
            raise SkipError("compute-sanitizer is not installed")
        # Our own calls are checked where they are made, and a vendor's library tries some that fail.
        log = shell.log.with_suffix(".txt")
        wrapper: Command = (
            program,
            "--tool",
            tool,
            "--error-exitcode",
            "9",
            "--report-api-errors",
            "no",
            "--log-file",
            log,
        )
        try:
            self.probe(shell, wrapper)
        except CheckError as error:
            raise SkipError(f"compute-sanitizer cannot run here: {error}") from error
        return self.sweep(name, shell, "--sizes", "small", wrapper=wrapper)
