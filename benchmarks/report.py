"""Runs the benchmarks, and rewrites the docs' tables and the README's chart. docs/use/performance.md says how."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from report_models import LLAMA_CPP, ROOT, prepare

PAGES = [ROOT / "README.md", ROOT / "docs/use/performance.md", ROOT / "docs/use/operation-timings.md"]
TEXT = ROOT / "docs/internals/architecture.md"
CHARTED = (
    "multiply, 4096x4096 float16",
    "rms norm of 512 tokens, bfloat16",
    "softmax over a vocabulary, float32",
    "best 50 tokens, 151936 float32",
    "matmul square 1024 float32",
    "linear 512x4096x4096 bfloat16",
    "linear 1x4096x4096 bfloat16",
    "linear 1x4096x4096 bfloat16 over int4",
    "attention decode over 4096 keys, 32/8 heads bfloat16",
    "attention prefill of 1024 tokens, 32/8 heads bfloat16",
)
# Each line of the README's table: the section and the file that it is from.
HEADLINES = {
    "Llama-3-8B's shape, Q4_K_M": ("large", "Q4_K_M"),
    "Llama-3-8B's shape, bfloat16": ("large", "BF16"),
    "Granite 3.1 1B (MoE), Q4_K_M": ("sparse", "granite-Q4_K_M"),
    "SmolLM2-135M, bfloat16, 4,096 tokens of context": ("long", "smol-BF16"),
}


def output_of(*command: object, statuses: Sequence[int] = (0,)) -> str:
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in statuses:
        sys.exit(f"report: {' '.join(map(str, command))} ended with status {done.returncode}")
    return done.stdout.strip()


def script(name: str, *arguments: object) -> str:
    return output_of(sys.executable, ROOT / "benchmarks" / f"{name}.py", *arguments)


def bench(*arguments: object) -> list[Any]:
    rows: list[Any] = json.loads(output_of("mki", "bench", "--json", *arguments, statuses=(0, 1)))  # 1: a missed target
    if wrong := [row["name"] for row in rows if row["status"] != "pass"]:
        sys.exit(f"report: these cases did not pass: {wrong}")
    return rows


def table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [" | ".join(["", *cells, ""]).strip() for cells in (titles, *rows)]
    return "\n".join([lines[0], "|---" + "|--:" * (len(titles) - 1) + "|", *lines[1:]])


def figure(number: float | None) -> str:
    return "" if number is None else f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def cells_of_case(row: Any) -> list[str]:
    verdict = ", too noisy to judge" if row["tooNoisy"] else ", **missed**" if row["meetsTarget"] is False else ""
    times = [figure(row[key]) for key in ("microseconds", "torchMicroseconds", "speedup")]
    rates = [figure(row["gigaflops"]), percent(row["limitShare"])]
    return [row["name"], *times, percent(row["spread"]), figure(row["minSpeedup"]) + verdict, *rates]


def operations() -> str:
    files = {path.name: json.loads(path.read_bytes()) for path in sorted(ROOT.glob("benchmarks/*.json"))}
    rows: dict[str, Any] = {}
    for is_charted, options in ((True, ("--svg", ROOT / "docs/use/speedups.svg")), (False, ("--seconds", 0.3))):
        with tempfile.NamedTemporaryFile("w", suffix=".json") as chosen:
            json.dump(
                [case for cases in files.values() for case in cases if (case["name"] in CHARTED) == is_charted], chosen
            )
            chosen.flush()
            rows |= {row["name"]: row for row in bench(chosen.name, *options)}
    parts = {name: [rows[case["name"]] for case in cases] for name, cases in files.items()}
    parts["programs"] = bench(ROOT / "benchmarks/programs")
    titles = ("mki, µs", "LibTorch, µs", "Speedup", "Spread", "Target", "GFLOP/s", "Of the limit")
    return "\n\n".join(table((f"`{name}`", *titles), list(map(cells_of_case, own))) for name, own in parts.items())


def sweep() -> str:
    rows = [row for seed in range(3) for row in bench("--sweep", "--seed", seed, "--seconds", 0.03) if row["speedup"]]
    groups = {"All": rows, "float32": [row for row in rows if " float32 " in row["name"]]}
    summary = []
    for name, own in groups.items():
        speedups = [row["speedup"] for row in own]
        centres = statistics.median(speedups), statistics.geometric_mean(speedups), min(speedups)
        summary.append([name, f"{len(own):,}", *map(figure, centres), str(sum(each < 0.9 for each in speedups))])
    return table(("Cases", "Count", "Median speedup", "Geometric mean", "Least", "Under 0.9"), summary)


def sections(given: argparse.Namespace) -> dict[str, Callable[[], str]]:
    models, rounds = given.models, ("--rounds", given.rounds)
    peers = [
        "--llama-bench",
        LLAMA_CPP / "bin/llama-bench",
        *(["--ik-bench", given.ik_bench] if given.ik_bench else []),
    ]
    engines = partial(script, "llm_speed", *peers, *rounds, "--repeats", 1)
    backend = partial(script, "llama_cpp_backend", "--bin", LLAMA_CPP / "bin", *rounds, "--repeats", 1)
    large = [models / f"8b/{kind}.gguf" for kind in ("BF16", "Q8_0", "Q4_0", "Q4_K_M")]
    sparse = [models / f"granite-{kind}.gguf" for kind in ("BF16", "Q8_0", "Q4_0", "Q4_K_M")]
    small = [models / f"smol-{kind}.gguf" for kind in ("BF16", "Q8_0", "Q4_K_M")]
    profiled = {"SmolLM2": small[0], "Llama-3-8B's shape, Q4_K_M": large[3], "Granite, Q4_K_M": sparse[3]}
    profiled["Qwen3.5's shape"] = models / "hybrid"
    return {
        "processor": lambda: (
            output_of("mki", "bench", ROOT / "examples/cases/fill.json", "--seconds", 0.01).split("\n")[0] + "."
        ),
        "large": partial(engines, *large, "--prompt", 256, "--generate", 48, "--steps", 4, 16),
        "sparse": partial(engines, sparse[0], sparse[3], "--prompt", 256, "--generate", 32),
        "small": partial(engines, *small[:2], "--prompt", 512, "--generate", 64),
        "long": partial(engines, small[0], "--prompt", 4096, "--generate", 64),
        "serving": partial(script, "serving_speed", models / "smol", TEXT, *rounds),
        "profile": partial(script, "llm_profile", *(f"{name}={path}" for name, path in profiled.items())),
        "accuracy": partial(script, "llm_accuracy", models / "smol", TEXT, "--tokens", 1024),
        "gguf-accuracy": partial(script, "llm_accuracy", models / "smol", TEXT, "--tokens", 512, "--gguf", *small[1:]),
        "backend": partial(backend, *large, *sparse, "--generate", 48),
        "backend-long": partial(backend, small[0], "--depth", 4096, "--generate", 64),
        "generate-small": partial(script, "generate_speed", models / "smol", *rounds),
        "generate-sparse": partial(script, "generate_speed", models / "granite", *rounds),
        "encoder": partial(script, "encoder_speed"),
        "layers": partial(script, "model_layers"),
        "enabled": partial(script, "gpt2_under_torch", "--seconds", 2),
        "python": partial(script, "python_overhead"),
        "calls": lambda: f"```\n{output_of('call_overhead')}\n```",
        "collectives": lambda: f"```\n{output_of('mpiexec', '-n', 2, '-bind-to', 'core', 'collective_overhead')}\n```",
        "sweep": sweep,
        "operations": operations,
    }


def block(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)


def rewrite(name: str, text: str) -> None:
    for page in PAGES:
        page.write_text(block(name).sub(lambda _: f"\n{text}\n\n", page.read_text(encoding="utf-8")), encoding="utf-8")


def headlines() -> str:
    """Our speed in each table of `llm_speed`, and its least speedup over a peer."""
    rows = []
    for title, (section, file) in HEADLINES.items():
        (text,) = block(section).findall(PAGES[1].read_text(encoding="utf-8"))
        ours, *peers = (line.split("|") for line in text.splitlines() if re.match(rf"\| {file} \| [a-z]", line))
        least = [min(float(peer[column]) for peer in peers) for column in (4, 6)]
        rows.append([title, ours[3].strip(), f"{least[0]:.2f}", ours[5].strip(), f"{least[1]:.2f}"])
    return table(
        ("Model", "Prefill, tokens/s", "Times the faster peer", "Decode, tokens/s", "Times the faster peer"), rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("sections", nargs="*", help="only these, by the names in the pages' comments")
    parser.add_argument("--models", type=Path, default=ROOT / "build/models", help="it gets 16 GB of them")
    parser.add_argument("--ik-bench", help="ik_llama.cpp's llama-bench")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes on a whole model")
    given = parser.parse_args()
    known = sections(given)
    if unknown := set(given.sections) - set(known):
        parser.error(f"no section is called {min(unknown)}; there are {', '.join(known)}")
    prepare(given.models)
    for name in given.sections or known:
        print(f"report: {name}", file=sys.stderr, flush=True)
        rewrite(name, known[name]())
    if set(given.sections or known) & {section for section, _ in HEADLINES.values()}:
        rewrite("headlines", headlines())


if __name__ == "__main__":
    main()
