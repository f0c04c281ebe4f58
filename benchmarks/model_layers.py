"""Times layers of today's models in turns with what their users have without mki, and prints a Markdown table."""

import statistics
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import torch
from transformers.models.qwen3_5 import modeling_qwen3_5 as qwen

import mki

Work = Callable[[], object]
Contest = tuple[str, Work, str, Work]

# Qwen3.5's.
KEY_HEADS, HEADS, HEAD_SIZE, WIDTH = 16, 32, 128, 4
CHANNELS = (2 * KEY_HEADS + HEADS) * HEAD_SIZE


def slots_of(tokens: int) -> list[torch.Tensor]:
    return [torch.tensor([0, tokens]), torch.tensor([0]), torch.tensor([-1] * (tokens - 1) + [0])]


def delta_rule(tokens: int) -> Contest:
    q, k = torch.randn(2, tokens, KEY_HEADS, HEAD_SIZE)
    v, state = torch.randn(tokens, HEADS, HEAD_SIZE), torch.randn(1, HEADS, HEAD_SIZE, HEAD_SIZE)
    decay, beta = -torch.rand(tokens, HEADS) / 2, torch.rand(tokens, HEADS)
    function = qwen.torch_recurrent_gated_delta_rule if tokens == 1 else qwen.torch_chunk_gated_delta_rule
    repeated = [x.repeat_interleave(HEADS // KEY_HEADS, 1)[None] for x in (q, k)]
    options = {"initial_state": state.clone(), "output_final_state": True, "use_qk_l2norm_in_kernel": True}
    theirs = partial(function, *repeated, v[None], g=decay[None], beta=beta[None], **options)
    ours = partial(mki.run, "LinearAttention", q, k, v, decay, beta, state, *slots_of(tokens), normalizeQk=True)
    torch.testing.assert_close(ours()[0], theirs()[0][0], atol=1e-4, rtol=0)
    return f"LinearAttention, T = {tokens}", ours, f"`{function.__name__}`", theirs


def convolution(tokens: int) -> Contest:
    x, weight = torch.randn(WIDTH - 1 + tokens, CHANNELS), torch.randn(CHANNELS, WIDTH)
    state = x[None, : WIDTH - 1].clone()
    theirs = partial(torch.conv1d, x.T.contiguous()[None], weight[:, None], groups=CHANNELS)
    ours = partial(mki.run, "CausalConv", x[WIDTH - 1 :], weight, None, state, *slots_of(tokens))
    torch.testing.assert_close(ours()[0], theirs()[0].T, atol=1e-4, rtol=0)
    return f"CausalConv, T = {tokens}", ours, "`conv1d`", theirs


def causal_mask(tokens: int) -> Contest:
    q, k, v = torch.randn(3, 1, 12, tokens, 64)
    mask = torch.full((tokens, tokens), -torch.inf, dtype=torch.float16).triu(1)
    attend = partial(mki.run, "Attention", q, k, v)
    return (
        f"Attention with a causal mask, T = {tokens}",
        partial(attend, mask),
        "`causal`",
        partial(attend, causal=True),
    )


def contests() -> Iterator[Contest]:
    yield from (make(tokens) for make in (delta_rule, convolution) for tokens in (1, 512))
    yield from (causal_mask(tokens) for tokens in (256, 2048))


def main() -> None:
    print("| Call | µs | Against | µs | Speedup |\n|---|--:|---|--:|--:|")
    for name, ours, peer, theirs in contests():
        calls = max(timeit.Timer(theirs).autorange()[0] // 4, 1)
        rounds = [[timeit.timeit(work, number=calls) / calls * 1e6 for work in (ours, theirs)] for _ in range(9)]
        own, other = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"| {name} | {own:,.0f} | {peer} | {other:,.0f} | {statistics.median(b / a for a, b in rounds):.2f} |")


if __name__ == "__main__":
    with torch.inference_mode():
        main()
