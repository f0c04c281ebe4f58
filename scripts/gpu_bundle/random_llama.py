"""Writes a Llama of random weights, and compares the engine's logits for it with those of transformers."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

import needs

FIELDS = (
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "num_hidden_layers",
    "vocab_size",
)
SIZES = {
    "tiny": (32, 64, 2, 1, 1, 64),
    "small": (1024, 2816, 8, 2, 3, 4000),  # with heads of 128
    "large": (4096, 14336, 32, 8, 4, 32000),  # four layers of Llama-3-8B
}


def write(size: str, folder: Path) -> Any:
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.LlamaConfig(**dict(zip(FIELDS, SIZES[size], strict=True)), max_position_embeddings=8192)
    config.eos_token_id = None
    config.initializer_range = config.hidden_size**-0.5  # or attention would hardly depend on the keys
    with torch.device("cuda" if size == "large" and torch.cuda.is_available() else "cpu"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    (folder / "complete").touch()
    return model


def check(size: str, device: str, folder: Path, engine: Path) -> None:
    """bfloat16 may be twice as far from float64 as transformers' own bfloat16 is."""
    import safetensors.torch
    import torch
    import transformers

    model = write(size, folder)
    ids = torch.randint(model.config.vocab_size, (1, 12 if size == "tiny" else 300))
    with torch.no_grad():
        right = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float64)(ids).logits[0]
        of_bfloat16 = (model(ids).logits[0] - right).square().mean().sqrt().item()
    runs = {
        "float32": (["--dtype=float32"], 1e-4),
        "bfloat16": (["--dtype=bfloat16"], 2 * of_bfloat16),
        "bfloat16 decodes": (["--dtype=bfloat16", "--chunk=1"], 2 * of_bfloat16),
        "int8": (["--dtype=bfloat16", "--weights=int8"], 5 * of_bfloat16),
    }
    errors = {}
    for name, (options, _) in runs.items():
        out = folder.parent / "logits.safetensors"
        given = [
            "--model",
            str(folder),
            "--device",
            device,
            "--ids",
            ",".join(map(str, ids[0].tolist())),
            "--out",
            str(out),
        ]
        subprocess.run([engine, "logits", *given, *options], check=True)
        errors[name] = (safetensors.torch.load(out.read_bytes())["logits"] - right).square().mean().sqrt().item()
    report = "RMS error " + ", ".join(
        f"{name} {error:.1e} (limit {runs[name][1]:.1e})" for name, error in errors.items()
    )
    if not all(error <= runs[name][1] for name, error in errors.items()):
        sys.exit(report)
    print(report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("write", "check"))
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("device")
    parser.add_argument("folder", type=Path)
    parser.add_argument("engine", type=Path, nargs="?")
    arguments = parser.parse_args()
    needs.torch_for("cpu", "transformers")
    if arguments.action == "write":
        write(arguments.size, arguments.folder)
    else:
        check(arguments.size, arguments.device, arguments.folder, arguments.engine)


if __name__ == "__main__":
    main()
