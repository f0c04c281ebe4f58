"""Times mki-llm in turns with llama.cpp, ik_llama.cpp and transformers, and prints Markdown tables.

All engines load the same GGUF file. Of a folder, mki-llm quantises the weights itself, and the peers get such files.
"""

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
Timers = dict[str, Callable[[], Report]]

PREFILL, DECODE = ("prefillTokensPerSecond", "decodeTokensPerSecond")
# Each --weights of mki-llm, with llama.cpp's formats of that width.
GGUF_KINDS = {"native": ("BF16", "F16"), "int8": ("Q8_0",), "int4": ("Q4_0",)}
INVARIANT = "mki-llm --batch-invariant"


def call(*words: object) -> Any:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise OSError(f"{words[0]} ended with status {done.returncode}: {done.stderr[-2000:]}")
    return json.loads(done.stdout)


def step_key(tokens: int) -> str:
    return f"Steps of {tokens}"


def time_engine(given: argparse.Namespace, model: Path, *options: str) -> Report:
    dtypes = {"--dtype": given.dtype, "--cache-dtype": given.cache_dtype}
    settings = (
        *(f"{option}={dtype}" for option, dtype in dtypes.items() if dtype),
        "--threads",
        given.threads,
        *options,
    )
    command = (given.engine, "bench", "--model", model, *settings, "--repeats", given.repeats, "--json")
    report = dict(call(*command, "--prompt", given.prompt, "--generate", given.generate))
    return report | {step_key(n): call(*command, "--prompt", n, "--generate", 1)[PREFILL] for n in given.steps}


def time_llama_cpp(given: argparse.Namespace, gguf: Path) -> Report:
    command = (given.llama_bench, "-m", gguf, "-t", given.threads, "-r", given.repeats, "-o", "json")
    prefills = call(*command, "-p", ",".join(map(str, [given.prompt, *given.steps])), "-n", 0)
    return speeds_of(given, [*call(*command, "-p", 0, "-n", given.generate, "-d", given.prompt), *prefills])


def time_ik_llama_cpp(given: argparse.Namespace, gguf: Path) -> Report:
    """It is at its fastest with its weights repacked on loading, and has another option for decoding after a prompt."""
    command = (given.ik_bench, "-m", gguf, "-t", given.threads, "-r", given.repeats, "-o", "json", "-rtr", 1)
    prompts = ",".join(map(str, [given.prompt, *given.steps]))
    *prefills, decode = call(*command, "-p", prompts, "-n", 0, "-gp", f"{given.prompt},{given.generate}")
    return speeds_of(given, [decode, *prefills])


def speeds_of(given: argparse.Namespace, tests: list[Any]) -> Report:
    keys = [DECODE, PREFILL, *map(step_key, given.steps)]
    return {key: statistics.median(test["samples_ts"]) for key, test in zip(keys, tests, strict=True)}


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


def peers(given: argparse.Namespace, gguf: Path, suffix: str = "") -> Timers:
    known = [("llama.cpp", given.llama_bench, time_llama_cpp), ("ik_llama.cpp", given.ik_bench, time_ik_llama_cpp)]
    return {name + suffix: partial(timer, given, gguf) for name, program, timer in known if program}


def contestants(given: argparse.Namespace, model: Path, weights: str) -> Timers:
    timers: Timers = {"mki-llm": partial(time_engine, given, model, "--weights", weights)}
    if given.batch_invariant:
        timers[INVARIANT] = partial(time_engine, given, model, "--weights", weights, "--batch-invariant")
    if model.is_file():
        return timers | peers(given, model)
    for kind in GGUF_KINDS[weights] if given.llama_bench or given.ik_bench else ():
        gguf = given.gguf / f"{kind}.gguf"
        if not gguf.exists():
            write_gguf(model, kind, gguf)
        timers |= peers(given, gguf, f" {kind}")
    for dtype in given.transformers if weights == "native" else ():
        loaded = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
        timers[f"transformers {dtype}"] = partial(time_transformers, given, loaded)
    return timers


def take_turns(given: argparse.Namespace, timers: Timers) -> Rounds:
    rounds: Rounds = {name: [] for name in timers}
    for _ in range(given.rounds):
        for name, timer in timers.items():
            rounds[name].append(timer())
        ours = rounds["mki-llm"][-1]
        ours["bandwidth"] = ours["stepBytes"] / seconds_to_read(given, ours["stepBytes"])
        ours["share"] = ours["stepBytes"] * ours[DECODE] / ours["bandwidth"]
    return rounds


def median_of(reports: list[Report], key: str) -> float:
    return statistics.median(report[key] for report in reports)


def print_tables(results: dict[str, Rounds], steps: list[int]) -> None:
    titles = {PREFILL: "Prefill", DECODE: "Decode"} | {step_key(n): step_key(n) for n in steps}
    print("| Weights | Engine |", *(f"{title}, tokens/s | mki-llm's speedup |" for title in titles.values()))
    print("|---|---|" + "--:|--:|" * len(titles))
    for weights, rounds in results.items():
        for name, reports in rounds.items():
            cells = [weights, name]
            for key in titles:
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
    parser.add_argument("models", nargs="+", type=Path, help="GGUF files, or one folder with 16-bit weights")
    parser.add_argument("--llama-bench", help="llama.cpp's program, built natively")
    parser.add_argument("--ik-bench", help="the same program of ik_llama.cpp")
    parser.add_argument("--gguf", type=Path, help="this model's folder of F16.gguf and so on; missing ones are written")
    parser.add_argument("--transformers", nargs="+", default=[], metavar="DTYPE", help="also time these")
    parser.add_argument("--batch-invariant", action="store_true", help="also time that mode")
    parser.add_argument("--weights", nargs="+", choices=GGUF_KINDS, default=list(GGUF_KINDS), help="of mki-llm")
    parser.add_argument("--dtype", help="of mki-llm's activations, instead of its own choice")
    parser.add_argument("--cache-dtype", help="likewise of its KV cache; llama.cpp's is float16")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="of every engine")
    parser.add_argument("--prompt", type=int, default=128, help="tokens to prefill")
    parser.add_argument("--generate", type=int, default=32, help="tokens to decode after them")
    parser.add_argument("--steps", nargs="+", type=int, default=[], help="also time steps of so many tokens")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine takes")
    parser.add_argument("--repeats", type=int, default=3, help="timings in a turn of mki-llm or llama.cpp")
    parser.add_argument("--engine", default="mki-llm", help="the program to time")
    parser.add_argument("--mki", default="mki", help="the command that measures memory bandwidth")
    given = parser.parse_args()
    runs = {model.stem: (model, "native") for model in given.models}
    if any(model.is_dir() for model in given.models):
        runs = {weights: (given.models[0], weights) for weights in given.weights}
        if len(given.models) > 1 or (given.transformers and given.steps):
            parser.error("a folder must be the only model, and --transformers takes no --steps")
        if (given.llama_bench or given.ik_bench) and not given.gguf:
            parser.error("with a folder, a peer needs --gguf")
    if given.rounds < 1:
        parser.error("--rounds needs to be 1 or more")
    torch.set_num_threads(given.threads)
    try:
        with torch.inference_mode():
            print_tables({name: take_turns(given, contestants(given, *run)) for name, run in runs.items()}, given.steps)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
