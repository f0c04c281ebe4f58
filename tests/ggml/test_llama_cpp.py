"""llama.cpp's own suites and programs on our backend. `./dev test --full` builds them, and runs this."""

import csv
import json
import os
import re
import subprocess

import gguf_files
import pytest
import transformers

from source_tree import ROOT

BIN = ROOT / "build/llama-cpp/bin"


def run(program, *arguments):
    environment = os.environ | {"GGML_BACKEND_PATH": str(BIN / "libggml-mki.so"), "MKI_GGML_REPORT": "1"}
    done = subprocess.run([BIN / program, *map(str, arguments)], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def test_its_tests_of_single_nodes_pass_and_every_type_is_among_the_products_that_ran():
    rows = list(csv.DictReader(run("test-backend-ops", "-b", "MKI", "--output", "csv").stdout.splitlines()))
    products = [row for row in rows if row["op_name"] in ("MUL_MAT", "MUL_MAT_ID") and row["supported"] == "1"]
    assert len(products) >= 500
    types = {
        re.search(r"type_a=(\w+)", row["op_params"])[1].upper() for row in products if "type_a" in row["op_params"]
    }
    assert types >= {*gguf_files.TYPES, "F32", "F16", "BF16"}


def test_its_architectures_give_the_logits_of_the_cpu():
    assert "mki takes MUL_MAT_ID" in run("test-llama-archs").stderr


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    shape = {"hidden_size": 128, "intermediate_size": 128, "num_attention_heads": 2, "num_hidden_layers": 2}
    transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=64, **shape)).save_pretrained(folder)
    program = f"import llm_gguf, pathlib; llm_gguf.write_gguf('{folder}', 'Q8_0', pathlib.Path('{folder}/m.gguf'))"
    subprocess.run(["python", "-c", program], cwd=ROOT / "benchmarks", check=True)
    return folder / "m.gguf"


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ((), set()),
        (("--load-mode", "mmap"), set()),
        (("--embeddings", 1), set()),
        (("-ctk", "q8_0", "-ctv", "q8_0"), {"FLASH_ATTN_EXT", "SET_ROWS", "MUL_MAT"}),
        (("-fa", "off"), {"MUL_MAT", "SOFT_MAX", "SET_ROWS"}),
    ],
)
def test_a_dense_model_is_ours_but_for_its_embedding_and_what_an_option_needs(model, options, left):
    done = run("llama-bench", "-m", model, "-p", 8, "-n", 2, "-r", 1, "-o", "json", *options)
    assert "MKI" in json.loads(done.stdout)[0]["backends"]
    assert "mki takes MUL_MAT of q8_0" in done.stderr
    assert set(re.findall(r"mki leaves (\w+)", done.stderr)) - {"GET_ROWS"} == left
