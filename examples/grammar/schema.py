"""Makes a model answer in JSON that follows a schema. It needs `pip install xgrammar`."""

import argparse
import json
from typing import Any

import torch
import transformers
import xgrammar

import mki
import mki.torch

SCHEMA = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "maxLength": 30},
        "continent": {"enum": ["Africa", "America", "Asia", "Europe", "Oceania"]},
        "millions_of_people": {"type": "integer", "minimum": 0, "maximum": 40},
    },
    "required": ["city", "continent", "millions_of_people"],
    "additionalProperties": False,
}


def answer(model: Any, tokenizer: Any, prompt: list[int], schema: dict[str, Any], temperature: float = 0.0) -> Any:
    vocabulary = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=model.config.vocab_size)
    matcher = xgrammar.GrammarMatcher(
        xgrammar.GrammarCompiler(vocabulary).compile_json_schema(json.dumps(schema), any_whitespace=False)
    )
    bitmask = xgrammar.allocate_token_bitmask(1, vocabulary.vocab_size)
    reply: list[int] = []
    ids, cache = torch.tensor([prompt]), transformers.DynamicCache(config=model.config)
    while not matcher.is_terminated():
        with torch.no_grad():
            logits = model(ids, past_key_values=cache, logits_to_keep=1).logits[:, -1]
        matcher.fill_next_token_bitmask(bitmask)
        mki.adjust_logits(logits, bitmask=bitmask)
        ids = mki.sample(logits, temperature=temperature)[None]
        reply.append(int(ids))
        matcher.accept_token(reply[-1])
    return json.loads(tokenizer.decode(reply[:-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="Describe the capital of Japan in JSON.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder, or a name on the Hub")
    given = parser.parse_args()
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(given.model)
    model = mki.torch.optimize(transformers.AutoModelForCausalLM.from_pretrained(given.model))
    chat = [{"role": "user", "content": given.question}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    print(json.dumps(answer(model, tokenizer, prompt, SCHEMA)))


if __name__ == "__main__":
    main()
