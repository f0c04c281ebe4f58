"""Times a forward pass of GPT-2 in transformers, with and without `mki.torch.enabled()`. It downloads the model."""

import argparse
import contextlib
import statistics
import time
from typing import Any

import torch
from transformers import AutoModelForCausalLM

import mki.torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokens", type=int, nargs="*", default=[1, 16, 128])
    parser.add_argument("--model", default="openai-community/gpt2", help="its name or folder")
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16", "float16"])
    parser.add_argument("--seconds", type=float, default=4, help="for each number of tokens")
    parser.add_argument("--intercept", nargs="+", default=["native", "python"], choices=["native", "python"])
    arguments = parser.parse_args()
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=getattr(torch, arguments.dtype)).eval()

    def forward(tokens: torch.Tensor, way: Any) -> tuple[float, torch.Tensor]:
        with torch.no_grad(), contextlib.nullcontext() if way == "PyTorch" else mki.torch.enabled(intercept=way):
            start = time.perf_counter()
            logits = model(tokens).logits
            return time.perf_counter() - start, logits

    ways = ["PyTorch", *arguments.intercept]
    print("| Tokens | PyTorch, ms |", *(f"Time with {way} interception |" for way in ways[1:]), "Logits' error |")
    print("|--:" * (len(ways) + 2) + "|")
    for count in arguments.tokens:
        tokens = torch.randint(model.config.vocab_size, (1, count), generator=torch.Generator().manual_seed(count))
        expected, *others = (forward(tokens, way)[1] for way in ways)
        error = max((logits - expected).abs().max() for logits in others) / expected.abs().max()
        rounds, end = [], time.perf_counter() + arguments.seconds
        while time.perf_counter() < end:
            rounds.append({way: forward(tokens, way)[0] for way in ways})
        ratios = {way: statistics.median(each[way] / each["PyTorch"] for each in rounds) for way in ways[1:]}
        milliseconds = statistics.median(each["PyTorch"] for each in rounds) * 1e3
        print(f"| {count} | {milliseconds:.1f} |", *(f"{ratio:.2f} |" for ratio in ratios.values()), f"{error:.1e} |")


if __name__ == "__main__":
    main()
