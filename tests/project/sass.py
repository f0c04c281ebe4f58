"""Reads the machine code that cuobjdump lists."""

import re
from collections import Counter

INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\d\s+)?([A-Z0-9_.]+)([^;]*);")


def loops(listing):
    """For each backward branch: its target, its address, and the opcodes between them, counted."""
    code = [(int(address, 16), opcode, operands) for address, opcode, operands in INSTRUCTION.findall(listing)]
    for end, opcode, operands in code:
        target = re.search(r"0x([0-9a-f]+)\s*$", operands)
        if opcode.startswith("BRA") and target and int(target[1], 16) < end:
            start = int(target[1], 16)
            yield start, end, Counter(name for address, name, _ in code if start <= address <= end)


def count(loop, prefix):
    return sum(number for name, number in loop.items() if name.startswith(prefix))


def main_loop(listing):
    """The instructions that one step executes, in the leanest loop that both fetches and multiplies.

    Attention may leave its scores to an inner loop. They take as many products as the values, which gives its trips.
    """
    spans = [(start, end, loop) for start, end, loop in loops(listing) if count(loop, "HMMA")]
    steps = []
    for start, end, loop in (span for span in spans if count(span[2], "LDGSTS")):
        for inner in (other for first, last, other in spans if start < first and last < end):
            trips = (count(loop, "HMMA") - count(inner, "HMMA")) // count(inner, "HMMA")
            loop = loop + Counter({name: number * max(trips - 1, 0) for name, number in inner.items()})
        steps.append(loop)
    return min(steps, key=lambda loop: loop.total() / count(loop, "HMMA"))
