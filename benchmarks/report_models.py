"""The models that report.py times. Each is downloaded or made once."""

import subprocess
import sys
from pathlib import Path

import transformers
from huggingface_hub import snapshot_download

ROOT = Path(__file__).parents[1]
LLAMA_CPP = ROOT / "build/llama-cpp"
PRETRAINED = {"smol": "HuggingFaceTB/SmolLM2-135M-Instruct", "granite": "ibm-granite/granite-3.1-1b-a400m-instruct"}
GGUF_KINDS = {"smol": ("Q8_0", "Q4_K_M"), "granite": ("Q8_0", "Q4_0", "Q4_K_M")}


def make(path: Path, *command: object) -> None:
    if not path.exists():
        subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr)


def prepare(folder: Path) -> None:
    subprocess.run([sys.executable, ROOT / "benchmarks/llm_gguf.py", folder / "8b"], check=True)
    for name, repository in PRETRAINED.items():
        if not (folder / name).exists():
            patterns = ["*.json", "*.txt", "*.jinja", "model*.safetensors"]
            snapshot_download(repository, local_dir=folder / name, allow_patterns=patterns, ignore_patterns=["*/*"])
        whole = folder / f"{name}-BF16.gguf"
        converter = LLAMA_CPP / "source/convert_hf_to_gguf.py"
        make(whole, sys.executable, converter, folder / name, "--outtype", "bf16", "--outfile", whole)
        for kind in GGUF_KINDS[name]:
            file = folder / f"{name}-{kind}.gguf"
            make(file, LLAMA_CPP / "bin/llama-quantize", whole, file, kind)
    if not (folder / "hybrid").exists():  # four random layers in the shape of Qwen3.5-0.8B
        shape = {"hidden_size": 1024, "intermediate_size": 3584, "num_attention_heads": 8, "num_key_value_heads": 2}
        config = transformers.Qwen3_5TextConfig(
            vocab_size=8192, num_hidden_layers=4, linear_num_value_heads=16, **shape
        )
        transformers.Qwen3_5ForCausalLM(config).bfloat16().save_pretrained(folder / "hybrid")
