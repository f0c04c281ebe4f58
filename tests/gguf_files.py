"""Valid blocks of every GGUF type, and GGUF files, made with the package gguf."""

import gguf
import numpy as np

TYPES = ["Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "MXFP4"]
# The bytes at which a block has a float16.
HALVES = {"Q4_1": [0, 2], "Q5_1": [0, 2], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208], "MXFP4": []}


def dequantise(rows, kind):
    return gguf.quants.dequantize(rows, gguf.GGMLQuantizationType[kind])


def random_rows(kind, shape, size=1.0, seed=0):
    """Random bytes with sane scales, since gguf cannot quantise to every type. The weights are about `size`."""
    weights, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    random = np.random.default_rng(seed)
    blocks = random.integers(0, 256, (*shape[:-1], shape[-1] // weights, block_bytes), np.uint8)
    scales = random.uniform(0.5, 1, (*blocks.shape[:-1], 2)) * random.choice([-1, 1], (*blocks.shape[:-1], 2))

    def rows_with(factor):
        for index, at in enumerate(HALVES.get(kind, [0])):
            blocks[..., at : at + 2] = (scales[..., [index]] * factor).astype(np.float16).view(np.uint8)
        if kind == "MXFP4":
            blocks[..., 0] = np.round(127 + np.log2(np.abs(scales[..., 0]) * factor))
        return blocks.reshape(*shape[:-1], -1)

    return rows_with(size / dequantise(rows_with(1), kind).std())


def save(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
