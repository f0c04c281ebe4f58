"""Compares mki-llm with transformers on a pretrained model: greedy tokens, and perplexity at each width.

The exit status is 1 if the greedy float32 tokens differ.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import safetensors.torch
import torch
import transformers

WIDTHS = ("--dtype=float32", "--cache-dtype=float16", "--dtype=bfloat16", "--weights=int8", "--weights=int4")
PROMPT_TOKENS = 16
GREEDY_TOKENS = 64


def greedy_tokens(given: argparse.Namespace, prompt: list[int]) -> list[int]:
    request = json.dumps({"ids": prompt, "maxTokens": GREEDY_TOKENS, "stop": []})
    lines = subprocess.check_output([given.engine, "generate", "--model", given.model], input=request, text=True)
    return [json.loads(line)["token"] for line in lines.splitlines()]


def engine_logits(given: argparse.Namespace, ids: list[int], option: str) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "logits.safetensors"
        words = ["--model", given.model, "--ids", ",".join(map(str, ids)), "--out", out, "--chunk", "256", option]
        subprocess.run([given.engine, "logits", *words], check=True)
        return safetensors.torch.load_file(out)["logits"]


def perplexity(logits: torch.Tensor, ids: list[int]) -> float:
    return float(torch.nn.functional.cross_entropy(logits[:-1], torch.tensor(ids[1:])).exp())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a checkpoint, with its tokenizer")
    parser.add_argument("text", type=Path, help="a UTF-8 file")
    parser.add_argument("--tokens", type=int, default=2048, help="from the start of the text (%(default)s)")
    parser.add_argument("--engine", default="mki-llm", help="the program to check (%(default)s)")
    given = parser.parse_args()
    torch.set_grad_enabled(False)
    model = transformers.AutoModelForCausalLM.from_pretrained(given.model, dtype=torch.float32)
    ids = transformers.AutoTokenizer.from_pretrained(given.model).encode(given.text.read_text(encoding="utf-8"))
    ids = ids[: min(given.tokens, model.config.max_position_embeddings)]

    tokens, cache = [ids[:PROMPT_TOKENS]], None
    for _ in range(GREEDY_TOKENS):  # `generate` would apply the checkpoint's own penalties and stop tokens
        step = model(torch.tensor(tokens[-1:]), past_key_values=cache)
        tokens.append([int(step.logits[0, -1].argmax())])
        cache = step.past_key_values
    equal = sum([ours] == theirs for ours, theirs in zip(greedy_tokens(given, tokens[0]), tokens[1:], strict=True))
    print(f"{equal} of {GREEDY_TOKENS} greedy float32 tokens equal those of transformers.\n")

    expected = model(torch.tensor([ids])).logits[0]
    baseline = perplexity(expected, ids)
    print(f"| Over {len(ids)} tokens | Perplexity | Change | Same top token |\n|---|--:|--:|--:|")
    print(f"| transformers float32 | {baseline:.3f} | | |")
    for option in WIDTHS:
        logits = engine_logits(given, ids, option)
        ours = perplexity(logits, ids)
        same = (logits.argmax(1) == expected.argmax(1)).double().mean()
        print(f"| `{option}` | {ours:.3f} | {ours / baseline - 1:+.2%} | {same:.1%} |")
    return int(equal != GREEDY_TOKENS)


if __name__ == "__main__":
    sys.exit(main())
