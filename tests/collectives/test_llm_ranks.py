"""Tensor parallelism in the example engine."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import transformers
from safetensors.numpy import load_file
from test_llm_transformers import ARCHITECTURES, assert_matches, random_model

IDS = [(7 * position * position + 3) % 97 for position in range(300)]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in ARCHITECTURES:
        random_model(name).save_pretrained(folder / name)
    return folder


def llm(command, model, *options):
    return ("mki-llm", command, "--model", model, *options)


def logits(mpiexec, ranks, model, *options):
    mpiexec(*[llm("logits", model, "--ids", ",".join(map(str, IDS)), "--out", "out.safetensors", *options)] * ranks)
    return load_file(mpiexec.folder / "out.safetensors")["logits"]


# Among them are uneven heads, more ranks than key heads, biases, and vocabularies that do not divide.
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_logits_match_those_of_one_rank(mpiexec, models, name):
    alone = logits(mpiexec, 1, models / name)
    assert_matches(logits(mpiexec, 2, models / name), alone)
    if name == "llama with biases":
        assert "2 heads" in mpiexec(*[llm("bench", models / name)] * 3, fails=True).stderr
    else:
        assert_matches(logits(mpiexec, 3, models / name, "--chunk", 17, "--padded"), alone)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_batch_invariance_holds_among_three_ranks(mpiexec, models, dtype):
    options = (models / "smollm2", "--batch-invariant", "--dtype", dtype, "--chunk")
    np.testing.assert_array_equal(logits(mpiexec, 3, *options, 40), logits(mpiexec, 3, *options, 3))


def test_the_first_rank_reads_requests_and_prints_their_tokens(mpiexec, models):
    requests = [{"ids": IDS[:count], "maxTokens": 6} for count in (1, 9, 30)] + [{"ids": [999]}]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    alone, two = (mpiexec(*[llm("generate", models / "qwen3")] * ranks, stdin=lines, fails=True) for ranks in (1, 2))
    assert len(alone.stdout.splitlines()) == 19
    assert (sorted(two.stdout.splitlines()), two.returncode) == (sorted(alone.stdout.splitlines()), 1)


def test_the_larger_of_two_shares_is_at_most_60_percent_of_a_layer(mpiexec, tmp_path):
    shape = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
    config = transformers.LlamaConfig(vocab_size=16, num_hidden_layers=1, **shape)  # one layer of SmolLM2-135M
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path / "model")
    bench = llm("bench", tmp_path / "model", "--prompt", 1, "--generate", 1, "--repeats", 1, "--json")
    whole, share = (json.loads(mpiexec(*[bench] * ranks).stdout)["weightBytes"] for ranks in (1, 2))
    assert 0.5 * whole < share <= 0.6 * whole


@pytest.mark.parametrize(
    ("other", "options", "complaint"),
    [
        ("qwen2", (), "rank 1 has 3 layers of float32[112]"),
        ("qwen3", ("--dtype", "float16"), "rank 1 has 3 layers of float16[48]"),
        ("qwen3", ("--batch-invariant",), "rank 1 has AllReduceOrderedKernel"),
        ("missing", (), "mki-llm: rank 1: "),
    ],
)
def test_a_rank_that_differs_or_fails_ends_the_job(mpiexec, models, other, options, complaint):
    done = mpiexec(llm("bench", models / "qwen3"), llm("bench", models / other, *options), fails=True)
    assert complaint in done.stderr


def test_ranks_with_another_rope_or_other_weights_are_refused(mpiexec, models, tmp_path):
    model = random_model("qwen3")
    model.model.norm.weight.data[-1] += 1
    model.save_pretrained(tmp_path / "weights")
    model = random_model("qwen3")
    model.config.rope_parameters["rope_theta"] = 5e5
    model.save_pretrained(tmp_path / "rope")
    for name, complaint in {"weights": "rank 1 has weights with the digest", "rope": "rope frequencies"}.items():
        assert complaint in mpiexec(llm("bench", models / "qwen3"), llm("bench", tmp_path / name), fails=True).stderr


@pytest.mark.parametrize(
    ("second", "fails"), [([1, 2], False), ([], False), ([1, 3], True), ([1], True), ([1, 2, 3], True)]
)
def test_a_ranks_own_input_must_be_none_or_the_same(mpiexec, models, second, fails):
    for rank, tokens in enumerate([[1, 2], second]):
        (mpiexec.folder / f"in{rank}").write_text("".join(f'{{"ids": [{each}], "maxTokens": 1}}\n' for each in tokens))
    launcher, *_, program = mpiexec.command(("mki-llm",))
    command = [
        launcher,
        "-n",
        "2",
        "sh",
        "-c",
        'exec "$0" generate --model "$1" <in$PMI_RANK',
        program,
        models / "qwen3",
    ]
    done = subprocess.run(command, cwd=mpiexec.folder, env=mpiexec.environment, capture_output=True, text=True)
    assert (done.returncode != 0, "standard input differs" in done.stderr) == (fails, fails)
    assert fails or done.stdout.count("token") == 2


def test_ranks_divide_the_cpus_that_they_may_use(mpiexec, models):
    del mpiexec.environment["OMP_NUM_THREADS"]
    mpiexec.environment["MKI_RECORD"] = "calls"
    everywhere = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, sorted(everywhere)[:2])
        logits(mpiexec, 2, models / "qwen3")
    finally:
        os.sched_setaffinity(0, everywhere)
    assert {json.loads(case.read_text())["threads"] for case in mpiexec.folder.glob("calls/*.json")} == {1}


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [each for child in map(int, children) for each in (child, *descendants(child))]


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_ends_the_job(mpiexec, models, victim):
    with mpiexec.start(*[llm("generate", models / "qwen3")] * 2) as job:
        print(json.dumps({"ids": [1], "maxTokens": 1}), file=job.stdin, flush=True)
        assert "token" in job.stdout.readline()
        marker = f"\0PMI_RANK={victim}\0".encode()
        (rank,) = (pid for pid in descendants(job.pid) if marker in b"\0" + Path(f"/proc/{pid}/environ").read_bytes())
        os.kill(rank, signal.SIGKILL)
        assert job.wait() != 0  # its input stays open, so nothing else can have ended it
        last_words = job.stdout.read() + job.stderr.read()
    assert last_words
    assert "TIMED OUT" not in last_words
