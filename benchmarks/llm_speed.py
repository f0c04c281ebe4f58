"""Times mki-llm in turns with an installed llama.cpp and with transformers, and prints Markdown tables."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from llm_gguf import write_gguf

Report = dict[str, float]
Rounds = dict[str, list[Report]]

PREFILL, DECODE = SPEEDS = ("prefillTokensPerSecond", "decodeTokensPerSecond")
# Each --weights of mki-llm, with llama.cpp's formats of that width.
GGUF_KINDS = {"native": ("BF16", "F16"), "int8": ("Q8_0",), "int4": ("Q4_0",)}
INVARIANT = "mki-llm --batch-invariant"


def call(*words: object) -> Any:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise OSError(f"{words[0]} ended with status {done.returncode}: {done.stderr[-2000:]}")
    return json.loads(done.stdout)


def time_engine(given: argparse.Namespace, weights: str, *options: str) -> Report:
    model = ("--model", given.model, "--weights", weights, "--dtype", given.dtype, "--cache-dtype", given.cache_dtype)
    work = ("--prompt", given.prompt, "--generate", given.generate, "--repeats", given.repeats)
    return dict(call(given.engine, "bench", *model, *work, "--threads", given.threads, "--json", *options))


def time_llama_cpp(given: argparse.Namespace, gguf: Path) -> Report:
    command = (given.llama_bench, "-m", gguf, "-t", given.threads, "-r", given.repeats, "-o", "json")
    (prefill,) = call(*command, "-p", given.prompt, "-n", 0)
    (decode,) = call(*command, "-p", 0, "-n", given.generate, "-d", given.prompt)
    return {PREFILL: statistics.median(prefill["samples_ts"]), DECODE: statistics.median(decode["samples_ts"])}


def time_transformers(given: argparse.Namespace, model: Any) -> Report:
    ids = torch.randint(model.config.vocab_size, (1, given.prompt))
    model(ids[:, :1])  # warms up
    start = time.perf_counter()
    step = model(ids, logits_to_keep=1)
    middle = time.perf_counter()
    for _ in range(given.generate):
        step = model(step.logits.argmax(-1), past_key_values=step.past_key_values)
    return {PREFILL: given.prompt / (middle - start), DECODE: given.generate / (time.perf_counter() - middle)}


def seconds_to_read(given: argparse.Namespace, size: float) -> float:
    """The limit that `mki bench` finds for a call that reads this many bytes."""
    rows = {"dtype": "float64", "dims": [int(size) // 8], "fill": 1}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as case:
        json.dump({"opName": "Reduce", "specificParam": {"reduceType": "MAX"}, "inTensors": [rows]}, case)
        case.flush()
        (result,) = call(given.mki, "bench", case.name, "--threads", given.threads, "--seconds", 0.5, "--json")
    return float(result["limitMicroseconds"]) / 1e6


def contestants(given: argparse.Namespace, weights: str) -> dict[str, Callable[[], Report]]:
    timers: dict[str, Callable[[], Report]] = {"mki-llm": partial(time_engine, given, weights)}
    if given.batch_invariant:
        timers[INVARIANT] = partial(time_engine, given, weights, "--batch-invariant")
    for kind in GGUF_KINDS[weights] if given.llama_bench else ():
        gguf = given.gguf / f"{kind}.gguf"
        if not gguf.exists():
            write_gguf(given.model, kind, gguf)
        timers[f"llama.cpp {kind}"] = partial(time_llama_cpp, given, gguf)
    for dtype in given.transformers if weights == "native" else ():
        model = transformers.AutoModelForCausalLM.from_pretrained(given.model, dtype=dtype)
        timers[f"transformers {dtype}"] = partial(time_transformers, given, model)
    return timers


def take_turns(given: argparse.Namespace, weights: str) -> Rounds:
    timers = contestants(given, weights)
    rounds: Rounds = {name: [] for name in timers}
    for _ in range(given.rounds):
        for name, timer in timers.items():
            rounds[name].append(timer())
        ours = rounds["mki-llm"][-1]
        ours["bandwidth"] = ours["weightBytes"] / seconds_to_read(given, ours["weightBytes"])
        ours["share"] = ours["weightBytes"] * ours[DECODE] / ours["bandwidth"]
    return rounds


def median_of(reports: list[Report], key: str) -> float:
    return statistics.median(report[key] for report in reports)


def print_tables(results: dict[str, Rounds]) -> None:
    print("| Weights | Engine | Prefill, tokens/s | mki-llm's speedup | Decode, tokens/s | mki-llm's speedup |")
    print("|---|---|--:|--:|--:|--:|")
    for weights, rounds in results.items():
        for name, reports in rounds.items():
            cells = [weights, name]
            for key in SPEEDS:
                ratios = [ours[key] / theirs[key] for ours, theirs in zip(rounds["mki-llm"], reports, strict=True)]
                cells += [f"{median_of(reports, key):,.1f}", f"{statistics.median(ratios):.2f}" * (name != "mki-llm")]
            print("|", " | ".join(cells), "|")
    print("\n| Weights | Their size, MB | KV cache, MB | Peak resident, MB | Bandwidth, GB/s | Decode's share of it |")
    print("|---|--:|--:|--:|--:|--:|")
    for weights, rounds in results.items():
        median = partial(median_of, rounds["mki-llm"])
        sizes = " | ".join(f"{median(key) / 1e6:.0f}" for key in ("weightBytes", "cacheBytes", "peakResidentBytes"))
        print(f"| {weights} | {sizes} | {median('bandwidth') / 1e9:.1f} | {median('share'):.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("model", type=Path, help="the folder of a checkpoint with 16-bit weights")
    parser.add_argument("--llama-bench", help="llama.cpp's program, built natively")
    parser.add_argument("--gguf", type=Path, help="this model's folder of F16.gguf and so on; missing ones are written")
    parser.add_argument("--transformers", nargs="+", default=[], metavar="DTYPE", help="also time these")
    parser.add_argument("--batch-invariant", action="store_true", help="also time that mode")
    parser.add_argument("--weights", nargs="+", choices=GGUF_KINDS, default=list(GGUF_KINDS), help="of mki-llm")
    parser.add_argument("--dtype", default="float32", help="of mki-llm's activations")
    parser.add_argument("--cache-dtype", default="float16", help="of mki-llm's KV cache; llama.cpp's is float16")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="of every engine")
    parser.add_argument("--prompt", type=int, default=128, help="tokens to prefill")
    parser.add_argument("--generate", type=int, default=32, help="tokens to decode after them")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine takes")
    parser.add_argument("--repeats", type=int, default=3, help="timings in a turn of mki-llm or llama.cpp")
    parser.add_argument("--engine", default="mki-llm", help="the program to time")
    parser.add_argument("--mki", default="mki", help="the command that measures memory bandwidth")
    given = parser.parse_args()
    if given.llama_bench and not given.gguf:
        parser.error("--llama-bench needs --gguf")
    if given.rounds < 1:
        parser.error("--rounds needs to be 1 or more")
    torch.set_num_threads(given.threads)
    try:
        with torch.inference_mode():
            print_tables({weights: take_turns(given, weights) for weights in given.weights})
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
