"""What a request of `generate` may ask for, against `transformers`' processors and the definitions."""

import numpy as np
import pytest
import torch
import transformers

PROMPT = [5, 6, 7, 5, 6]


def logits_before_each(llm, model, tokens):
    return torch.tensor(llm.logits(model, PROMPT + tokens[:-1])[len(PROMPT) - 1 :])


@pytest.mark.parametrize("draft", [0, 3])
def test_biases_penalties_and_allowed_tokens_apply_in_their_order(llm, llama, draft):
    request = {"ids": PROMPT, "maxTokens": 60, "repetitionPenalty": 1.3, "logitBias": {"3": 2.5, "9": "-inf"}}
    request |= {"frequencyPenalty": 0.2, "presencePenalty": -0.4, "allowedTokens": list(range(3, 11))}
    tokens = llm.tokens(llama.save(), request, "--draft", draft)
    assert tokens != llm.tokens(llama.folder, {"ids": PROMPT, "maxTokens": 60})
    bias = transformers.SequenceBiasLogitsProcessor([[[3], 2.5], [[9], -np.inf]])
    repetition = transformers.RepetitionPenaltyLogitsProcessor(1.3)
    for place, logits in enumerate(logits_before_each(llm, llama.folder, tokens)):
        text = torch.tensor([PROMPT + tokens[:place]])
        counts = text[0, len(PROMPT) :].bincount(minlength=len(logits))
        scores = repetition(text, bias(text, logits[None]))[0] - 0.2 * counts + 0.4 * (counts > 0)
        assert tokens[place] == 3 + scores[3:11].argmax()


def test_logprobs_are_those_of_the_model_before_any_setting(llm, llama):
    request = {"ids": PROMPT, "maxTokens": 20, "allowedTokens": [1, 2], "temperature": 2, "seed": 1, "logprobs": 3}
    events = llm.generate(llama.save(), [request], "--draft", 2)[1]
    expected = logits_before_each(llm, llama.folder, [event["token"] for event in events]).log_softmax(1)
    for event, row in zip(events, expected, strict=True):
        assert event["logprob"] == pytest.approx(row[event["token"]], abs=1e-4)
        assert [each["token"] for each in event["topLogprobs"]] == row.topk(3).indices.tolist()
        assert [each["logprob"] for each in event["topLogprobs"]] == pytest.approx(row.topk(3).values, abs=1e-4)
    assert llm.generate(llama.folder, [request | {"logprobs": True}])[1][0].keys() == {"token", "logprob"}


def test_a_bad_setting_fails_its_request_alone(llm, llama):
    faults = {
        "logitBias has the token 40, outside 0..39": {"logitBias": {"40": 1}},
        "is no token id": {"logitBias": {"4x": 1}},
        "needs a finite number or -inf": {"logitBias": {"4": "nan"}},
        "needs an object": {"logitBias": [1]},
        "allowedTokens[1] is -1": {"allowedTokens": [1, -1]},
        "allowedTokens is empty": {"allowedTokens": []},
        "forbid every token": {"allowedTokens": [1], "logitBias": {"1": "-inf"}},
        "repetitionPenalty": {"repetitionPenalty": 0},
        "presencePenalty": {"presencePenalty": "inf"},
        "logprobs": {"logprobs": 21},
    }
    requests = [{"id": message, "ids": PROMPT} | setting for message, setting in faults.items()]
    answers = llm.generate(llama.save(), [*requests, {"id": "good", "ids": PROMPT}], status=1)
    assert answers.pop("good")[-1]["finish"] == "length"
    assert [message for message, (event,) in answers.items() if message in event["error"]] == list(answers)
    assert answers.keys() == faults.keys()


def test_cancelling_ends_that_request_only(llm, llama):
    lines = [{"id": "a", "ids": PROMPT, "maxTokens": 500}, {"id": 1, "ids": PROMPT}, {"cancel": "a"}, {"cancel": "1"}]
    answers = llm.generate(llama.save(), [*lines, b""])
    assert answers["a"][-1] == {"finish": "cancelled"}
    assert answers[1][-1]["finish"] == "length"


def test_an_int8_cache_changes_the_logits_slightly(llm, make_llama):
    model, ids = make_llama(hidden=64).save(), list(range(40))
    exact, rounded = llm.logits(model, ids), llm.logits(model, ids, "--cache-dtype", "int8")
    assert 0 < np.linalg.norm(rounded - exact) < 0.05 * np.linalg.norm(exact)


@pytest.mark.parametrize("window", [8, 100])
def test_reuse_and_drafts_change_no_token_under_a_window(llm, llama, window):
    llama.config |= {"model_type": "mistral", "sliding_window": window, "num_key_value_heads": 2}
    requests = [{"ids": list(range(35)) * turns, "maxTokens": 30, "allowedTokens": [1, 2]} for turns in (2, 2, 4, 1, 2)]
    options = (llama.save(), requests, "--batch-invariant", "--chunk", 16, "--sequences", 2)
    assert llm.generate(*options, "--draft", 4) == llm.generate(*options, "--no-prefix-reuse")
