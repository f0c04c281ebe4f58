"""Runs the built `mki-llm`, which CTest names in MKI_LLM, and writes small Llama checkpoints for it."""

import json
import os
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file


class Llm:
    def __init__(self, folder):
        self.program = os.environ["MKI_LLM"]
        self.folder = folder

    def __call__(self, command, model, *options, status=0, stdin=b""):
        words = [self.program, command, "--model", model, *map(str, options)]
        done = subprocess.run(words, input=stdin, capture_output=True, timeout=300)
        assert done.returncode == status, done
        return (done.stderr if status == 2 else done.stdout).decode()

    def logits(self, model, ids, *options):
        out = self.folder / "logits.safetensors"
        self("logits", model, "--ids", ",".join(map(str, ids)), "--out", out, *options)
        return load_file(out)["logits"]

    def generate(self, model, requests, *options, status=0):
        """The lines of each request, by its id. A request in bytes is sent as it is."""
        lines = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in requests]
        answers = {}
        for line in self("generate", model, *options, status=status, stdin=b"\n".join(lines)).splitlines():
            event = json.loads(line)
            answers.setdefault(event.pop("id"), []).append(event)
        return answers

    def tokens(self, model, request, *options):
        return [event["token"] for event in self.generate(model, [request], *options)[1]]


class Llama:
    """A random checkpoint, to be changed at will and then saved."""

    def __init__(self, folder, vocabulary=40, hidden=16, layers=1):
        self.folder = folder
        self.config = {
            "model_type": "llama",
            "vocab_size": vocabulary,
            "hidden_size": hidden,
            "intermediate_size": 2 * hidden,
            "num_hidden_layers": layers,
            "num_attention_heads": 2,
            "max_position_embeddings": 512,
            "tie_word_embeddings": True,
        }
        layer = {"input_layernorm": [hidden], "post_attention_layernorm": [hidden]}
        layer |= {f"self_attn.{name}_proj": [hidden, hidden] for name in "qkvo"}
        layer |= {f"mlp.{name}_proj": [2 * hidden, hidden] for name in ("gate", "up")}
        layer["mlp.down_proj"] = [hidden, 2 * hidden]
        shapes = {"embed_tokens": [vocabulary, hidden], "norm": [hidden]}
        shapes |= {f"layers.{index}.{name}": shape for index in range(layers) for name, shape in layer.items()}
        random = np.random.default_rng(0)
        self.tensors = {
            f"model.{name}.weight": random.random(shape, np.float32) * 2 - 1 for name, shape in shapes.items()
        }

    def save(self):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "config.json").write_text(json.dumps(self.config))
        save_file(self.tensors, self.folder / "model.safetensors")
        return self.folder


@pytest.fixture
def llm(tmp_path):
    return Llm(tmp_path)


@pytest.fixture
def make_llama(tmp_path):
    return lambda **shape: Llama(tmp_path / "model", **shape)


@pytest.fixture
def llama(make_llama):
    return make_llama()
