"""ImportWeight beside the libraries that write each source."""

import importlib
import json
import os
import subprocess
import sys

import gguf_files
import numpy as np
import pytest
import torch
from compressed_tensors.compressors.pack_quantized.helpers import pack_to_int32
from compressed_tensors.entrypoints.convert.converters.autoawq import AutoAWQConverter
from compressed_tensors.quantization import QuantizationArgs
from compressed_tensors.quantization.lifecycle.forward import dequantize
from transformers.integrations.finegrained_fp8 import Fp8Dequantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

import mki

ROWS, DEPTH = 40, 512


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def assert_stands_for(packed, weights, rounds_x=True):
    """Gather gives the very numbers, and Linear stays within its bound where x has outliers."""
    weights = torch.as_tensor(weights)
    assert torch.equal(mki.run("Gather", packed, torch.arange(len(weights))), weights)
    x = torch.randn(29, weights.shape[1])
    x[:, 7::100] *= 1000
    error_of_x = x.abs().unflatten(1, (-1, 32)).amax(2).repeat_interleave(32, 1) / 253 * rounds_x
    allowed = (error_of_x + x.abs() * 2**-20).double() @ weights.abs().double().T
    y = mki.run("Linear", x, packed)
    assert ((y - x.double() @ weights.double().T).abs() <= allowed).all()
    for rows in (1, 2, 5):
        assert torch.equal(mki.run("Linear", x[:rows], packed), y[:rows])


def words(*shape):
    return torch.randint(-(2**31), 2**31, shape, dtype=torch.int32)


def by_groups(codes, scales, zeros, bits):
    size = codes.shape[1] // scales.shape[1]
    settings = QuantizationArgs(num_bits=bits, strategy="group", group_size=size, symmetric=zeros is None)
    return dequantize(codes, scales.float(), zeros, settings)


@pytest.mark.parametrize("kind", gguf_files.TYPES)
def test_a_gguf_type_gives_the_numbers_of_gguf(kind):
    rows = gguf_files.random_rows(kind, (ROWS, 5 * 256))
    assert_stands_for(mki.run("ImportWeight", rows, source=kind), gguf_files.dequantise(rows, kind))


@pytest.mark.parametrize("kind", gguf_files.TYPES)
def test_any_bytes_of_experts_are_exported_as_they_came(kind):
    rows = np.random.default_rng(0).integers(0, 256, gguf_files.random_rows(kind, (3, 21, DEPTH)).shape, np.uint8)
    packed = mki.run("ImportWeight", rows, source=kind)
    assert packed.desc.shape == (3, 21, DEPTH)
    assert np.array_equal(mki.run("ExportWeight", packed), rows)


@pytest.mark.parametrize("kind", gguf_files.TYPES)
def test_a_packed_weight_is_at_most_a_twentieth_larger_than_its_source(kind):
    rows = gguf_files.random_rows(kind, (64, 2048))
    assert mki.TensorDesc("float32", (64, 2048), format=kind).nbytes <= 1.05 * rows.nbytes


def test_mxfp4_with_scales_gives_the_numbers_of_transformers():
    blocks = torch.randint(256, (1, ROWS, DEPTH // 32, 16), dtype=torch.uint8)
    scales = torch.randint(120, 130, (1, ROWS, DEPTH // 32), dtype=torch.uint8)
    expected = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32)[0].T
    assert_stands_for(mki.run("ImportWeight", blocks[0].flatten(1), scales[0], source="MXFP4"), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("bits", "groups", "has_zeros"), [(8, 1, False), (8, 4, True), (4, 16, False), (4, 4, True)])
def test_integers_give_the_numbers_of_compressed_tensors(dtype, bits, groups, has_zeros):
    half = 2 ** (bits - 1)
    codes = torch.randint(-half, half, (ROWS, DEPTH), dtype=torch.int8)
    scales = torch.rand(ROWS, groups).to(dtype)
    zeros = torch.randint(-half, half, (ROWS, groups), dtype=torch.int8) if has_zeros else None
    given = [codes, scales, zeros]
    if bits == 4:
        given = [pack_to_int32(codes, 4).view(torch.uint8), scales, zeros + 8 if has_zeros else None]
    assert_stands_for(mki.run("ImportWeight", *given, source=f"INT{bits}"), by_groups(codes, scales, zeros, bits))


@pytest.mark.parametrize("grid", [(1, 1), (256, 1), (2, 4)])
def test_fp8_gives_the_numbers_of_transformers(grid):
    codes = (torch.randn(256, DEPTH) * torch.rand(256, 1) ** 4 * 80).to(torch.float8_e4m3fn)
    scales = torch.rand(grid)
    expected = Fp8Dequantize(None)._dequantize_one(codes, scales)
    assert_stands_for(mki.run("ImportWeight", codes, scales, source="FP8"), expected, rounds_x=False)


def test_awq_gives_the_numbers_of_compressed_tensors():
    qweight, scales, qzeros = words(DEPTH, ROWS // 8), torch.rand(4, ROWS).half(), words(4, ROWS // 8)
    expected = by_groups(*AutoAWQConverter()._convert_gemm_module(qweight, scales, qzeros), 4)
    assert_stands_for(mki.run("ImportWeight", qweight, scales, qzeros, source="AWQ"), expected)


@pytest.mark.parametrize(("source", "module"), [("GPTQ", "qlinear_torch_zp"), ("GPTQ_V2", "qlinear_torch")])
def test_gptq_gives_the_numbers_of_auto_round(source, module):
    pytest.importorskip("auto_round", reason="./dev test --full installs it")
    layer = importlib.import_module(f"auto_round_extension.torch.{module}").QuantLinear(4, 128, DEPTH, 64, False)
    layer.qweight, layer.scales, layer.qzeros = words(DEPTH // 8, 64), torch.rand(4, 64), words(4, 8)
    packed = mki.run("ImportWeight", layer.qweight, layer.scales, layer.qzeros, source=source)
    assert_stands_for(packed, layer(torch.eye(DEPTH)).T)


@pytest.mark.parametrize("rows", [1, 4, 30])
def test_a_scale_or_code_that_is_nan_spoils_only_its_own_column(rows):
    blocks = gguf_files.random_rows("Q4_K", (ROWS, DEPTH))
    blocks[17, 144:146] = 255
    codes = torch.ones(ROWS, DEPTH, dtype=torch.uint8)
    codes[17, 300] = 255
    weights = [
        mki.run("ImportWeight", blocks, source="Q4_K"),
        mki.run("ImportWeight", codes, torch.ones(1, 1), source="FP8"),
    ]
    for packed in weights:
        y = mki.run("Linear", torch.ones(rows, DEPTH), packed)
        assert torch.equal(y.isnan(), (torch.arange(ROWS) == 17).expand(rows, -1))


@pytest.mark.parametrize(
    ("source", "inputs", "message"),
    [
        ("Q4_K", [np.zeros((2, 150), np.uint8)], "150 bytes, which is no whole number of Q4_K's blocks of 144"),
        ("Q8_0", [np.zeros((2, 34), np.uint8), np.ones((2, 1), np.float32)], "takes no scales"),
        ("INT8", [np.zeros((2, 64), np.int8)], "needs scales"),
        ("INT8", [np.zeros((2, 64), np.int8), np.ones((3, 2), np.float32)], "scales"),
        ("INT8", [np.zeros((2, 64), np.int8), np.ones((2, 4), np.float32)], "4 groups for rows of 64"),
        ("FP8", [np.zeros((2, 64), np.uint8), np.ones((2, 2), np.float32)], "scales have dims"),
        ("INT4", [np.zeros((2, 16), np.uint8), np.ones((2, 1), np.float32), np.full((2, 1), 16)], "row 0 is 16"),
    ],
)
def test_bad_input_is_named(source, inputs, message):
    with pytest.raises((ValueError, IndexError), match=message):
        mki.run("ImportWeight", *inputs, source=source)


@pytest.mark.parametrize(("source", "scales"), [("Q4_K", None), ("FP8", torch.ones(1, 1))])
def test_a_weight_without_terms_gives_zeros(source, scales):
    packed = mki.run("ImportWeight", torch.zeros(ROWS, 0, dtype=torch.uint8), scales, source=source)
    assert torch.equal(mki.run("Linear", torch.zeros(2, 0), packed), torch.zeros(2, ROWS))


def test_a_descriptor_stands_for_an_imported_weight():
    packed = mki.run("ImportWeight", np.ones((16, 64), np.int8), np.ones((16, 1), np.float16), source="INT8")
    assert (packed.desc.format, packed.desc.group_size) == ("INT8_F16", 64)
    x = np.full((1, 64), 127, np.float32)
    plan = mki.plan("Linear", x, mki.TensorDesc("float32", (16, 64), format="int8_f16", group_size=64))
    assert plan(x, packed).tolist() == [[64 * 127] * 16]


def test_a_recording_holds_the_blocks_of_an_imported_weight(tmp_path):
    rows = gguf_files.random_rows("Q6_K", (ROWS, DEPTH))
    np.save(tmp_path / "rows.npy", rows)
    program = """import mki, numpy
mki.run("Gather", mki.run("ImportWeight", numpy.load("rows.npy"), source="Q6_K"), numpy.arange(3))"""
    environment = os.environ | {"MKI_RECORD": "recorded", "MKI_RECORD_DATA": "1"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    cases = [json.loads(path.read_bytes()) for path in (tmp_path / "recorded").glob("*.json")]
    (weight,) = [case["inTensors"][0] for case in cases if case["opName"] == "GatherOperation"]
    assert (weight["format"], weight["dims"]) == ("Q6_K", [ROWS, DEPTH])
    assert rows.tobytes() in (tmp_path / "recorded" / weight["file"]).read_bytes()
