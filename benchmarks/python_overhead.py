"""What a 5×5 multiply costs from Python: `./dev exec python benchmarks/python_overhead.py`."""

import statistics
import timeit

import torch

import mki

CALLS = 5000
ROUNDS = 31
STATEMENTS = [
    "torch.mul(a, b)",
    'mki.run("ElewiseOperation", a, b, elewiseType="mul")',
    'mki.run("ElewiseOperation", a, b, elewiseType="mul", out=y)',
    "mki.mul(a, b)",
    "plan(a, b)",
    "program(a=a, b=b)",
    'mki.run("ElewiseOperation", numpy_a, numpy_b, elewiseType="mul")',
    "mki.mul(numpy_a, numpy_b)",
    'mki.run("Linear", a, b)',
    "mki.linear(a, b)",
]


def main() -> None:
    a, b, y = torch.randn(3, 5, 5).unbind()
    plan = mki.plan("ElewiseOperation", a, b, elewiseType="mul")
    program = mki.Program()
    program.output("y", program.input("a", "float32", (5, 5)) * program.input("b", "float32", (5, 5)))
    names = {"torch": torch, "mki": mki, "a": a, "b": b, "y": y, "plan": plan}
    names |= {"numpy_a": a.numpy(), "numpy_b": b.numpy(), "program": program.compile()}
    timers = [timeit.Timer(statement, globals=names) for statement in STATEMENTS]
    # The statements take turns, so that a slow spell of the machine touches all alike.
    rounds = [[timer.timeit(CALLS) / CALLS for timer in timers] for _ in range(ROUNDS)]
    medians = [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
    print("| Statement | µs | Times `torch.mul`'s time |\n|---|--:|--:|")
    for statement, median in zip(STATEMENTS, medians, strict=True):
        print(f"| `{statement}` | {median * 1e6:.2f} | {median / medians[0]:.2f} |")


if __name__ == "__main__":
    main()
