"""Embeds sentences of any lengths with a BERT encoder, with no padding, and prints how alike they are."""

import argparse
from pathlib import Path
from typing import Literal

import numpy as np
import transformers
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

import mki


class Encoder:
    """The whole model is one program, which takes up to `max_tokens` tokens in up to `max_sentences` sentences."""

    def __init__(
        self,
        folder: Path,
        weights: Literal["native", "int8"] = "native",
        max_tokens: int = 4096,
        max_sentences: int = 64,
    ) -> None:
        self.config = transformers.AutoConfig.from_pretrained(folder)
        if (self.config.model_type, getattr(self.config, "hidden_act", None)) != ("bert", "gelu"):
            raise ValueError(f"{folder} needs to hold a BERT model with GELU")
        self.tensors, self.weights, self.max_sentences = load_file(folder / "model.safetensors"), weights, max_sentences
        program = mki.Program("encoder", max_tokens=max_tokens)
        ids, positions = (program.input(name, "int64", [mki.TOKENS]) for name in ("ids", "positions"))
        starts = program.input("starts", "int64", [max_sentences + 1])
        words, places, kinds = (
            self.tensors[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        x = self.add_and_norm(mki.gather(words, ids), mki.gather(places + kinds[0], positions), "embeddings")
        for index in range(self.config.num_hidden_layers):
            x = self.layer(x, starts, f"encoder.layer.{index}")
        # Mean pooling is attention with one query for each sentence, and equal scores.
        values, queries = x.reshape(mki.TOKENS, 1, -1), np.empty((max_sentences, 1, 0), np.float32)
        own = np.arange(max_sentences + 1)
        program.output(
            "means",
            mki.ragged_attention(
                program.input("queries", queries), values.narrow(2, 0, 0), values, own, starts, scale=1
            ),
        )
        self.program = program.compile()
        del self.tensors

    def linear(self, x: mki.Value, *names: str) -> mki.Value:
        weight, bias = (
            np.concatenate([self.tensors[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")
        )
        return mki.linear(x, mki.pack_weight(weight, self.weights), bias)

    def add_and_norm(self, x: mki.Value, residual: mki.Value, name: str) -> mki.Value:
        weight, bias = self.tensors[f"{name}.LayerNorm.weight"], self.tensors[f"{name}.LayerNorm.bias"]
        return mki.layer_norm(x + residual, weight, bias, epsilon=self.config.layer_norm_eps)

    def layer(self, x: mki.Value, starts: mki.Value, name: str) -> mki.Value:
        heads = self.config.num_attention_heads
        qkv = self.linear(x, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        q, k, v = (qkv.reshape(mki.TOKENS, 3 * heads, -1).narrow(1, part * heads, heads) for part in range(3))
        means = mki.ragged_attention(q, k, v, starts).reshape(mki.TOKENS, -1)
        x = self.add_and_norm(self.linear(means, f"{name}.attention.output.dense"), x, f"{name}.attention.output")
        wide = mki.gelu(self.linear(x, f"{name}.intermediate.dense"))
        return self.add_and_norm(self.linear(wide, f"{name}.output.dense"), x, f"{name}.output")

    def embed(self, sentences: list[list[int]]) -> NDArray[np.float32]:
        """Gives a unit vector for each list of token ids."""
        lengths = [len(sentence) for sentence in sentences]
        starts = np.cumsum([0, *lengths, *[0] * (self.max_sentences - len(lengths))])
        positions = np.concatenate([np.arange(length) for length in lengths])
        means = self.program(ids=np.concatenate(sentences), positions=positions, starts=starts)[: len(lengths), 0]
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a folder, or a Hub name")
    given = parser.parse_args()
    folder = Path(given.model)
    if not folder.is_dir():
        folder = Path(snapshot_download(given.model, allow_patterns=["*.json", "vocab.txt", "model.safetensors"]))
    sentences = transformers.AutoTokenizer.from_pretrained(folder)(given.sentences).input_ids
    vectors = Encoder(folder, max_tokens=sum(map(len, sentences)), max_sentences=len(sentences)).embed(sentences)
    for sentence, cosines in zip(given.sentences, vectors @ vectors.T, strict=True):
        print(*(f"{cosine:5.2f}" for cosine in cosines), sentence)


if __name__ == "__main__":
    main()
