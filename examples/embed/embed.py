"""Embeds sentences of any lengths with a BERT encoder, with no padding, and prints how alike they are."""

import argparse
from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

import mki


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.config = transformers.AutoConfig.from_pretrained(folder)
        if (self.config.model_type, getattr(self.config, "hidden_act", None)) != ("bert", "gelu"):
            raise ValueError(f"{folder} needs to hold a BERT model with GELU")
        self.weights = {
            name: mki.run("PackWeight", tensor) if name.startswith("encoder.") and tensor.dim() == 2 else tensor
            for name, tensor in load_file(folder / "model.safetensors").items()
        }

    def linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return torch.as_tensor(mki.run("Linear", x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]))

    def add_and_norm(self, x: torch.Tensor, residual: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        y, _ = mki.run("Norm", x, weight, bias, residual, normType="layer_norm", epsilon=self.config.layer_norm_eps)
        return torch.as_tensor(y)

    def layer(self, x: torch.Tensor, starts: torch.Tensor, name: str) -> torch.Tensor:
        q, k, v = (
            self.linear(x, f"{name}.attention.self.{part}").view(len(x), self.config.num_attention_heads, -1)
            for part in ("query", "key", "value")
        )
        means = mki.run("RaggedAttention", q, k, v, starts).view(x.shape)
        x = self.add_and_norm(self.linear(means, f"{name}.attention.output.dense"), x, f"{name}.attention.output")
        wide = mki.run("Activation", self.linear(x, f"{name}.intermediate.dense"), activationType="gelu")
        return self.add_and_norm(self.linear(wide, f"{name}.output.dense"), x, f"{name}.output")

    def embed(self, sentences: list[list[int]]) -> torch.Tensor:
        """Gives a unit vector for each list of token ids."""
        starts = torch.tensor([0, *map(len, sentences)]).cumsum(0)
        ids = torch.tensor([token for sentence in sentences for token in sentence])
        positions = torch.cat([torch.arange(len(sentence)) for sentence in sentences])
        words, places, kind = (
            mki.run("Gather", self.weights[f"embeddings.{table}_embeddings.weight"], rows)
            for table, rows in [("word", ids), ("position", positions), ("token_type", torch.tensor([0]))]
        )
        x = self.add_and_norm(words, mki.run("Elewise", places, kind, elewiseType="add"), "embeddings")
        for index in range(self.config.num_hidden_layers):
            x = self.layer(x, starts, f"encoder.layer.{index}")
        # Mean pooling is attention with one query for each sentence, and equal scores.
        queries, values = torch.empty(len(sentences), 1, 0), x[:, None]
        means = mki.run("RaggedAttention", queries, values[..., :0], values, torch.arange(len(starts)), starts, scale=1)
        return torch.nn.functional.normalize(means[:, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a folder, or a Hub name")
    given = parser.parse_args()
    folder = Path(given.model)
    if not folder.is_dir():
        folder = Path(snapshot_download(given.model, allow_patterns=["*.json", "vocab.txt", "model.safetensors"]))
    vectors = Encoder(folder).embed(transformers.AutoTokenizer.from_pretrained(folder)(given.sentences).input_ids)
    for sentence, cosines in zip(given.sentences, vectors @ vectors.T, strict=True):
        print(*(f"{cosine:5.2f}" for cosine in cosines), sentence)


if __name__ == "__main__":
    main()
