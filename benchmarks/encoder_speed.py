"""Times examples/embed in turns with ONNX Runtime on all-MiniLM-L6-v2, and prints a Markdown table.

It needs `pip install onnxruntime`. That side pads a ragged batch to its longest sentence.
"""

import os
import runpy
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, snapshot_download

BATCHES = {"8 sentences of 128 tokens": [128] * 8, "8 sentences of 8 to 128 tokens": [128, 8, 24, 64, 16, 96, 40, 12]}
ONNX_FILES = {"native": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
ROUNDS = 15


def embed_with_onnx(session: Any, sentences: list[list[int]]) -> Any:
    ids = np.array([sentence + [0] * (max(map(len, sentences)) - len(sentence)) for sentence in sentences])
    mask = (ids != 0).astype(np.int64)
    (states,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    sums = (mask[:, None].astype(np.float32) @ states)[:, 0]
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def milliseconds(work: Callable[[], object]) -> float:
    time.sleep(0.3)  # for the other side's threads to stop spinning
    work()
    start = time.perf_counter()
    for _ in range(3):
        work()
    return (time.perf_counter() - start) / 3 * 1e3


def main() -> None:
    encoder_of = runpy.run_path(str(Path(__file__).parents[1] / "examples/embed/embed.py"))["Encoder"]
    folder = snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=["*.json", "model.safetensors"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    print("| Weights | Batch | mki, ms | ONNX Runtime, ms | Speedup | Least cosine between the two |")
    print("|---|---|--:|--:|--:|--:|")
    for weights, file in ONNX_FILES.items():
        encoder = encoder_of(Path(folder), weights, max_tokens=1024, max_sentences=8)
        session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", file), options)
        for name, lengths in BATCHES.items():
            sentences = [np.random.default_rng(length).integers(2000, 9000, length).tolist() for length in lengths]
            sides = partial(encoder.embed, sentences), partial(embed_with_onnx, session, sentences)
            cosine = (sides[0]() * sides[1]()).sum(1).min()
            rounds = [[milliseconds(side) for side in sides] for _ in range(ROUNDS)]
            ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
            speedup = statistics.median(b / a for a, b in rounds)
            print(f"| {weights} | {name} | {ours:.1f} | {theirs:.1f} | {speedup:.2f} | {cosine:.4f} |")


if __name__ == "__main__":
    main()
