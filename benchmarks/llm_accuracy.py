"""Compares mki-llm with transformers on a pretrained model: greedy tokens, and perplexity at each width.

With --gguf, it compares those files of the model instead, each with transformers on its dequantised weights.
The exit status is 1 if the greedy float32 tokens differ.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import safetensors.torch
import torch
import transformers
from llm_gguf import gguf_name, gguf_row_order

WIDTHS: tuple[str, ...] = ("", "--dtype=float32", "--dtype=bfloat16", "--dtype=float32 --cache-dtype=float16")
WIDTHS += ("--dtype=float32 --cache-dtype=int8", "--weights=int8", "--weights=int4")
PROMPT_TOKENS = 16
GREEDY_TOKENS = 64


def greedy_tokens(given: argparse.Namespace, prompt: list[int]) -> list[int]:
    request = json.dumps({"ids": prompt, "maxTokens": GREEDY_TOKENS, "stop": []})
    command = [given.engine, "generate", "--model", given.model, "--dtype=float32"]
    lines = subprocess.check_output(command, input=request, text=True)
    return [json.loads(line)["token"] for line in lines.splitlines()]


def engine_logits(given: argparse.Namespace, model: Path, ids: list[int], *options: str) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "logits.safetensors"
        words = ["--model", model, "--ids", ",".join(map(str, ids)), "--out", out, "--chunk", "256", *options]
        subprocess.run([given.engine, "logits", *map(str, words)], check=True)
        return safetensors.torch.load_file(out)["logits"]


def perplexity(logits: torch.Tensor, ids: list[int]) -> float:
    return float(torch.nn.functional.cross_entropy(logits[:-1], torch.tensor(ids[1:])).exp())


def kl_divergence(ours: torch.Tensor, expected: torch.Tensor) -> float:
    ours, expected = ours.log_softmax(1), expected.log_softmax(1)
    return float(torch.nn.functional.kl_div(ours, expected, reduction="batchmean", log_target=True))


def compare_gguf_files(given: argparse.Namespace, model: Any, ids: list[int]) -> None:
    print(f"| Over {len(ids)} tokens | Mean KL divergence | Same top token |\n|---|--:|--:|")
    for file in given.gguf:
        stored = {tensor.name: tensor for tensor in gguf.GGUFReader(file).tensors}
        for key, weight in model.named_parameters():
            tensor = stored[gguf_name(model.config, key)]
            weight[gguf_row_order(model.config, key, len(weight))] = torch.tensor(
                gguf.quants.dequantize(tensor.data, tensor.tensor_type)
            )
        expected = model(torch.tensor([ids])).logits[0]
        ours = engine_logits(given, file, ids)
        divergence = kl_divergence(ours, expected)
        print(f"| {file.stem} | {divergence:.4f} | {(ours.argmax(1) == expected.argmax(1)).double().mean():.1%} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a checkpoint, with its tokenizer")
    parser.add_argument("text", type=Path, help="a UTF-8 file")
    parser.add_argument("--gguf", nargs="+", type=Path, help="files of this model, which must be a Llama")
    parser.add_argument("--tokens", type=int, default=2048, help="from the start of the text (%(default)s)")
    parser.add_argument("--engine", default="mki-llm", help="the program to check (%(default)s)")
    given = parser.parse_args()
    torch.set_grad_enabled(False)
    model = transformers.AutoModelForCausalLM.from_pretrained(given.model, dtype=torch.float32)
    ids = transformers.AutoTokenizer.from_pretrained(given.model).encode(given.text.read_text(encoding="utf-8"))
    ids = ids[: min(given.tokens, model.config.max_position_embeddings)]
    if given.gguf:
        compare_gguf_files(given, model, ids)
        return 0

    tokens, cache = [ids[:PROMPT_TOKENS]], None
    for _ in range(GREEDY_TOKENS):  # `generate` would apply the checkpoint's own penalties and stop tokens
        step = model(torch.tensor(tokens[-1:]), past_key_values=cache)
        tokens.append([int(step.logits[0, -1].argmax())])
        cache = step.past_key_values
    equal = sum([ours] == theirs for ours, theirs in zip(greedy_tokens(given, tokens[0]), tokens[1:], strict=True))
    print(f"{equal} of {GREEDY_TOKENS} greedy float32 tokens equal those of transformers.\n")

    expected = model(torch.tensor([ids])).logits[0]
    baseline = perplexity(expected, ids)
    print(
        f"| Over {len(ids)} tokens | Perplexity | Change | Mean KL divergence | Same top token |\n|---|--:|--:|--:|--:|"
    )
    print(f"| transformers float32 | {baseline:.3f} | | | |")
    for options in WIDTHS:
        logits = engine_logits(given, given.model, ids, *options.split())
        ours = perplexity(logits, ids)
        same = (logits.argmax(1) == expected.argmax(1)).double().mean()
        figures = f"{ours:.3f} | {ours / baseline - 1:+.2%} | {kl_divergence(logits, expected):.4f} | {same:.1%}"
        print(f"| {f'`{options}`' if options else 'No options'} | {figures} |")
    return int(equal != GREEDY_TOKENS)


if __name__ == "__main__":
    sys.exit(main())
