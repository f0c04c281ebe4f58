"""Times `generate()` of transformers with and without `mki.torch.optimize`, in turns, and prints a Markdown table."""

import argparse
import statistics
import time
from typing import Any

import torch
import transformers

import mki

BASELINES = ("float32", "bfloat16")


def tokens_per_second(model: Any, ids: torch.Tensor, count: int) -> float:
    start = time.perf_counter()
    model.generate(
        ids, attention_mask=torch.ones_like(ids), min_new_tokens=count, max_new_tokens=count, do_sample=False
    )
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("model", help="a folder, or a name on the Hugging Face Hub")
    parser.add_argument("--dtype", default="bfloat16", help="of the model that is optimised")
    parser.add_argument("--prompt", type=int, default=32, help="its tokens")
    parser.add_argument("--generate", type=int, default=32, help="new tokens")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each model takes, after one that warms up")
    given = parser.parse_args()
    load = transformers.AutoModelForCausalLM.from_pretrained
    models = {dtype: load(given.model, dtype=dtype) for dtype in BASELINES}
    models["native"] = mki.torch.optimize(load(given.model, dtype=given.dtype), "native")
    models["int8"] = mki.torch.optimize(load(given.model, dtype=given.dtype), "int8")
    ids = torch.randint(100, 10_000, (1, given.prompt), generator=torch.Generator().manual_seed(0))
    rounds = [
        {name: tokens_per_second(model, ids, given.generate) for name, model in models.items()}
        for _ in range(1 + given.rounds)
    ][1:]
    print("| Model | New tokens a second | Times the faster original |\n|---|--:|--:|")
    for name in models:
        speedup = statistics.median(turn[name] / max(turn[dtype] for dtype in BASELINES) for turn in rounds)
        print(f"| {name} | {statistics.median(turn[name] for turn in rounds):.1f} | {speedup:.2f} |")


if __name__ == "__main__":
    main()
