"""Chats with a model in the terminal. Further options, such as --weights int8, go to `mki-llm generate`."""

import argparse
import contextlib
import glob
import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

import huggingface_hub
import transformers

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PART_NUMBER = r"-\d{5}-of-"


class RefusedError(Exception):
    """The engine refused one request, and will take others."""


def find_model(name: str) -> Path:
    """A folder or file as it is, or else the model of that name from the Hugging Face Hub, which is downloaded once."""
    if Path(name).exists():
        return Path(name)
    try:
        if name.endswith(".gguf"):
            if not re.fullmatch(r"\w[^/]*/[^/]+/.+", name):
                raise ValueError("a GGUF file on the Hub is named OWNER/MODEL/FILE.gguf")
            owner, model, file = name.split("/", 2)
            parts = re.sub(PART_NUMBER, "-?????-of-", glob.escape(file))
            return Path(huggingface_hub.snapshot_download(f"{owner}/{model}", allow_patterns=parts), file)
        files = ["*.json", "*.jinja", "merges.txt", "model*.safetensors"]
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=files, ignore_patterns=["*/*"]))
    except (OSError, ValueError) as error:
        sys.exit(f'chat: "{name}" is no folder or file, and cannot be downloaded: {error}')


def first_part(file: Path) -> Path:
    """It has the tokenizer of a split GGUF file."""
    return file.with_name(re.sub(PART_NUMBER, "-00001-of-", file.name))


def load_tokenizer(model: Path, other: str | None) -> Any:
    if other or model.is_dir():
        return transformers.AutoTokenizer.from_pretrained(other or model)
    try:
        return transformers.AutoTokenizer.from_pretrained(model.parent, gguf_file=first_part(model).name)
    except (KeyError, ValueError) as error:
        raise ValueError(f"transformers cannot read this file's tokenizer ({error}); give --tokenizer") from error


def end_tokens(model: Path, tokenizer: Any) -> list[int]:
    """The engine's own, which a request's `stop` replaces, and the tokenizer's."""
    tokens = [tokenizer.eos_token_id]
    if model.is_file():
        import gguf  # folders do without it

        fields = gguf.GGUFReader(first_part(model)).fields
        keys = [f"tokenizer.ggml.{kind}_token_id" for kind in ("eos", "eot", "eom")]
        tokens += [fields[key].contents() for key in keys if key in fields]
    for path in (model / "config.json", model / "generation_config.json"):
        settings = json.loads(path.read_bytes()) if path.exists() else {}
        for listed in (each.get("eos_token_id") for each in (settings, settings.get("text_config") or {})):
            tokens += listed if isinstance(listed, list) else [listed]
    return [token for token in tokens if token is not None]


def generate(engine: subprocess.Popen[str], request: dict[str, Any]) -> Iterator[int]:
    assert engine.stdin and engine.stdout
    print(json.dumps(request), file=engine.stdin, flush=True)
    for event in map(json.loads, engine.stdout):
        if "error" in event:
            raise RefusedError(event["error"])
        if event.get("finish") != "stop":
            yield event["token"]
        if "finish" in event:
            return
    raise BrokenPipeError


def stream_text(tokenizer: Any, tokens: Iterator[int]) -> str:
    """Prints text as it comes, and returns it all."""
    seen: list[int] = []
    text = shown = ""
    for token in tokens:
        seen.append(token)
        text = tokenizer.decode(seen, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        # A token may end within a character, which also spoils the run of bytes before it until the rest has come.
        whole = text.rstrip("\N{REPLACEMENT CHARACTER}")
        if whole.startswith(shown):
            print(whole[len(shown) :], end="", flush=True)
            shown = whole
    rest = text[len(shown) :]
    print(rest, end="\n\n")
    return shown + rest


def converse(engine: subprocess.Popen[str], tokenizer: Any, settings: dict[str, Any]) -> None:
    """A model without a chat template continues each line by itself."""
    history: list[dict[str, str]] = []
    while True:
        line = input("> ")
        if line.strip() == "/new":
            history = []
        elif line.strip():
            asked = [*history, {"role": "user", "content": line}]
            if tokenizer.chat_template:
                ids = tokenizer.apply_chat_template(asked, add_generation_prompt=True, return_dict=False)
            else:
                ids = tokenizer.encode(line)
            try:
                reply = stream_text(tokenizer, generate(engine, settings | {"ids": ids}))
                history = [*asked, {"role": "assistant", "content": reply}]
            except RefusedError as error:
                print(f"{error}. Type /new to forget the conversation, or lower --max-tokens.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="a folder, a GGUF file, or a name on the Hub (%(default)s)"
    )
    parser.add_argument("--tokenizer", help="a folder or a name on the Hub; the model's own by default")
    parser.add_argument("--temperature", type=float, default=0.3, help="0 is greedy (%(default)s)")
    parser.add_argument("--top-p", type=float, default=0.9, help="(%(default)s)")
    parser.add_argument("--max-tokens", type=int, default=400, help="of a reply (%(default)s)")
    parser.add_argument("--seed", type=int, default=random.getrandbits(32), help="random by default")
    parser.add_argument("--engine", default="mki-llm", help="the program to run (%(default)s)")
    arguments, engine_options = parser.parse_known_args()
    model = find_model(arguments.model)
    command = [arguments.engine, "generate", "--model", str(model), *engine_options]
    settings = {"temperature": arguments.temperature, "topP": arguments.top_p, "seed": arguments.seed}
    try:
        with (
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as engine,
            contextlib.suppress(EOFError, KeyboardInterrupt),
        ):
            list(generate(engine, settings | {"ids": [0], "maxTokens": 1}))  # finds a bad model or setting at once
            tokenizer = load_tokenizer(model, arguments.tokenizer)
            settings |= {"maxTokens": arguments.max_tokens, "stop": end_tokens(model, tokenizer)}
            print("/new starts afresh, and Ctrl-D leaves.", file=sys.stderr)
            converse(engine, tokenizer, settings)
    except BrokenPipeError:
        sys.exit("chat: the engine has stopped")
    except (OSError, ValueError, RefusedError) as error:
        sys.exit(f"chat: {error}")
    print()


if __name__ == "__main__":
    main()
