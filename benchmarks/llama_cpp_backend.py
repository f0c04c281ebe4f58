"""Times llama.cpp with and without our backend, in turns, and prints a Markdown table."""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Turn(NamedTuple):
    prefill: float
    decode: float
    resident_bytes: float
    load_seconds: float


def bench(given: argparse.Namespace, environment: dict[str, str], *options: object) -> tuple[list[float], int]:
    """The tokens a second of each test, and the peak resident bytes."""
    command = [str(word) for word in (given.bin / "llama-bench", "-t", given.threads, "-o", "json", *options)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        output = run.stdout.read() if run.stdout else b""
        _, status, usage = os.wait4(run.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    tests = json.loads(output)
    if ("MKI" in tests[0]["backends"]) != ("GGML_BACKEND_PATH" in environment):
        raise SystemExit("llama.cpp did not load the backend")
    return [statistics.median(test["samples_ts"]) for test in tests], usage.ru_maxrss * 1024


def take_turn(given: argparse.Namespace, model: Path, environment: dict[str, str]) -> Turn:
    start = time.perf_counter()
    bench(given, environment, "-m", model, "-p", 1, "-n", 0, "-r", 1, "--no-warmup")
    loaded = time.perf_counter() - start
    work = ("-p", given.prompt, "-n", given.generate, "-d", given.depth, "-r", given.repeats)
    (prefill, decode), resident = bench(given, environment, "-m", model, *work)
    return Turn(prefill, decode, resident, loaded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, help="GGUF files")
    parser.add_argument("--bin", type=Path, default=Path("build/llama-cpp/bin"), help="what ./dev llama-cpp made")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="of both sides")
    parser.add_argument("--prompt", type=int, default=256, help="tokens to prefill")
    parser.add_argument("--generate", type=int, default=32, help="tokens to decode")
    parser.add_argument("--depth", type=int, default=0, help="tokens that are in the cache before either")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    parser.add_argument("--repeats", type=int, default=2, help="timings in a turn")
    given = parser.parse_args()
    stock = {name: value for name, value in os.environ.items() if name != "GGML_BACKEND_PATH"}
    ours = stock | {"GGML_BACKEND_PATH": str(given.bin.absolute() / "libggml-mki.so")}
    print("| File | Stock prefill | With mki | Speedup | Stock decode | With mki | Speedup | Memory | Loading, s/GB |")
    print("|---|" + "--:|" * 8)
    for model in given.models:
        rounds = [[take_turn(given, model, side) for side in (stock, ours)] for _ in range(given.rounds)]
        before, after = (Turn(*map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds, strict=True))
        ratio = Turn(*(statistics.median(b[field] / a[field] for a, b in rounds) for field in range(len(before))))
        longer = (after.load_seconds - before.load_seconds) / (model.stat().st_size / 1e9)
        print(
            f"| {model.stem} | {before.prefill:,.0f} | {after.prefill:,.0f} | {ratio.prefill:.2f}",
            f"| {before.decode:.1f} | {after.decode:.1f} | {ratio.decode:.2f}",
            f"| {ratio.resident_bytes:.2f} | {longer:+.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
