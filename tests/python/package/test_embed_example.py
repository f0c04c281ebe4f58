"""examples/embed, beside `transformers` with padding."""

import runpy

import torch
import transformers

from source_tree import ROOT


def test_ragged_sentences_get_the_embeddings_of_transformers(tmp_path):
    torch.manual_seed(0)
    shape = {"hidden_size": 48, "num_attention_heads": 3, "num_hidden_layers": 2, "intermediate_size": 64}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=50, **shape)).eval().requires_grad_(False)
    for name, parameter in model.named_parameters():
        parameter.normal_(name.endswith("LayerNorm.weight"), 0.2)
    model.save_pretrained(tmp_path)
    sentences = [torch.randint(1, 50, (length,)) for length in (7, 1, 90)]
    ids = torch.nn.utils.rnn.pad_sequence(sentences, batch_first=True)
    sums = (model(ids, attention_mask=ids != 0).last_hidden_state * (ids != 0)[..., None]).sum(1)
    encoder = runpy.run_path(str(ROOT / "examples/embed/embed.py"))["Encoder"](tmp_path)
    vectors = torch.from_numpy(encoder.embed([x.tolist() for x in sentences]))
    torch.testing.assert_close(vectors, torch.nn.functional.normalize(sums))
