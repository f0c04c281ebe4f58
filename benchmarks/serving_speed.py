"""Times what a server's features save in `mki-llm generate`: prefix reuse, and drafts that are accepted or refused."""

import argparse
import contextlib
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import transformers

Ask = Callable[[dict[str, Any]], tuple[float, float, list[int]]]
PROMPT_TOKENS = 2000


@contextlib.contextmanager
def engine(model: Path, *options: str) -> Iterator[Ask]:
    """Gives a function that returns the seconds to a request's first token, those of the rest, and the tokens."""
    command = ["mki-llm", "generate", "--model", str(model), *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(request: dict[str, Any]) -> tuple[float, float, list[int]]:
            assert process.stdin and process.stdout
            times, tokens = [time.perf_counter()], []
            print(json.dumps(request | {"stop": []}), file=process.stdin, flush=True)
            for event in map(json.loads, process.stdout):
                times.append(time.perf_counter())
                tokens.append(event["token"])
                if "finish" in event:
                    break
            return times[1] - times[0], times[-1] - times[1], tokens

        ask({"ids": [0], "maxTokens": 2})
        yield ask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", type=Path, help="the folder of a checkpoint, with its tokenizer")
    parser.add_argument("text", type=Path, help="a UTF-8 file which is repeated if it is short")
    parser.add_argument("--draft", default="7", help="(%(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="(%(default)s)")
    given, options = parser.parse_known_args()
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(given.model)
    ids = tokenizer.encode(given.text.read_text(encoding="utf-8"))
    ids *= 2 * PROMPT_TOKENS // len(ids) + 1
    requests = {
        "a reply that copies from its prompt": {"ids": ids[:200] + ids[:200] + ids[:20], "maxTokens": 128},
        "a reply that accepts no draft": {"ids": ids[:200], "maxTokens": 128, "repetitionPenalty": 100},
        "a free reply": {"ids": ids[:200], "maxTokens": 128, "temperature": 0.8, "seed": 1},
    }
    with engine(given.model, *options) as plain, engine(given.model, "--draft", given.draft, *options) as drafting:
        turns = [
            [plain({"ids": ids[start : start + PROMPT_TOKENS + more], "maxTokens": 1})[0] for more in (0, 20)]
            for start in range(1, 1 + given.rounds)
        ]
        first, second = (statistics.median(seconds) for seconds in zip(*turns, strict=True))
        print("| Feature | Seconds without | Seconds with | Speedup |\n|---|--:|--:|--:|")
        name = "Prefix reuse: a prompt that returns with 20 more tokens"
        print(f"| {name} | {first:.3f} | {second:.3f} | {first / second:.1f} |")
        for name, request in requests.items():
            rounds = [(plain(request)[1], drafting(request)[1]) for _ in range(given.rounds)]
            before, after = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
            ratio = statistics.median(a / b for a, b in rounds)
            print(f"| `--draft {given.draft}`: {name} | {before:.3f} | {after:.3f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
