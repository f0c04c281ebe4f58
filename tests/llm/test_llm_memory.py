import json

import pytest


@pytest.mark.parametrize("weights", ["native", "int4"])
def test_neither_the_checkpoint_nor_a_second_copy_of_tied_embeddings_stays_resident(llm, make_llama, weights):
    llama = make_llama(vocabulary=120_000, hidden=256, layers=2)
    stored = sum(tensor.nbytes for tensor in llama.tensors.values())
    options = ("--weights", weights, "--prompt", 256, "--generate", 2, "--repeats", 1, "--json")
    report = json.loads(llm("bench", llama.save(), *options))
    assert stored / 8 < report["weightBytes"] < stored * (1.01 if weights == "native" else 0.3)
    # The embeddings alone are more than the allowance.
    assert report["weightBytes"] < report["peakResidentBytes"]
    assert report["peakResidentBytes"] < 1.15 * report["weightBytes"] + report["cacheBytes"] + 100e6


def test_a_cache_larger_than_memory_is_refused_before_the_weights_are_read(llm, make_llama):
    llama = make_llama(hidden=256, layers=64)
    del llama.tensors["model.norm.weight"]  # the loader would complain of this
    llama.config["max_position_embeddings"] = 1 << 24
    message = llm("generate", llama.save(), "--context", 1 << 24, status=2)
    assert "the weights and a KV cache of 16777216 tokens: cannot allocate" in message
