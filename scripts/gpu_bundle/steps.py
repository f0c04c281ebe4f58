"""Runs steps against the clock. Each has processes of its own, so a hang or a sticky error costs only that step."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

JsonObject = dict[str, Any]
Command = Sequence[str | Path]
SKIPPED = 77  # the exit status of a script that lacks what it needs


class CheckError(Exception):
    """A failure whose message says all that the user needs."""


class SkipError(Exception):
    """This machine lacks what a step needs."""


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    def describe(self) -> str:
        ending = (
            f"was killed by {signal.Signals(-self.status).name}" if self.status < 0 else f"exited with {self.status}"
        )
        last_line = (self.stderr.strip() or self.stdout.strip()).rpartition("\n")[2]
        return f"{ending}: {last_line}"


@dataclass
class Shell:
    """What a step starts its processes with. They share the step's deadline and its log."""

    log: Path
    deadline: float
    environment: dict[str, str]

    def run(self, *command: str | Path) -> Finished:
        """Raises TimeoutExpired at the deadline."""
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=self.environment,
            start_new_session=True,
        ) as process:
            printed = ("", "")
            try:
                printed = process.communicate(timeout=max(self.deadline - time.monotonic(), 0))
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with whatever it has started
                printed = printed if any(printed) else process.communicate()
                with self.log.open("a", encoding="utf-8") as log:
                    print("$", *command, "\n" + "".join(printed)[-(1 << 19) :], file=log)
        return Finished(process.returncode, *printed)

    def require(self, *command: str | Path) -> str:
        """The output of a command that has to succeed."""
        done = self.run(*command)
        if done.status == SKIPPED:
            raise SkipError(done.stdout.strip().rpartition("\n")[2])
        if done.status != 0:
            raise CheckError(done.describe())
        return done.stdout

    def report(self, *command: str | Path) -> list[JsonObject]:
        """What a command of `mki` reports. A case that fails is no error here."""
        done = self.run(*command, "--json")
        if done.status not in (0, 1) or not done.stdout:
            raise CheckError(done.describe())
        objects: list[JsonObject] = json.loads(done.stdout)
        return objects


@dataclass
class Step:
    group: str
    name: str
    work: Callable[[Shell], str]
    seconds: float  # after which it counts as hung
    verdict: str = "NOT RUN"
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass
class Runner:
    folder: Path
    environment: dict[str, str]
    steps: list[Step] = field(default_factory=list)

    def run(self, steps: Iterable[Step], deadline: float, together: int = 1) -> None:
        """A step that the deadline cuts short or leaves out has not run, which is no failure."""
        steps = list(steps)
        self.steps += steps
        with ThreadPoolExecutor(together) as pool:
            list(pool.map(lambda step: self.run_one(step, deadline), steps))

    def run_one(self, step: Step, deadline: float) -> None:
        start = time.monotonic()
        if start >= deadline:
            return
        log = self.folder / f"{str(step).replace(' ', '-')}.log"
        try:
            step.verdict, step.detail = (
                "PASS",
                step.work(Shell(log, min(start + step.seconds, deadline), self.environment)),
            )
        except subprocess.TimeoutExpired:
            is_hung = start + step.seconds < deadline
            step.verdict, step.detail = (
                ("FAIL", f"no end after {step.seconds:.0f} s") if is_hung else ("NOT RUN", "cut short")
            )
        except SkipError as reason:
            step.verdict, step.detail = "SKIP", str(reason)
        except Exception as error:  # output that makes no sense must not cost the other steps
            step.verdict, step.detail = "FAIL", str(error) if isinstance(error, CheckError) else repr(error)
        # One write, since steps end side by side.
        print(f"{step.verdict}  {step} ({time.monotonic() - start:.0f} s): {step.detail[:200]}\n", end="", flush=True)
