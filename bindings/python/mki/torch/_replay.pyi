from collections.abc import Sequence
from typing import TypeAlias

# The number of a dtype, a shape and strides.
Description: TypeAlias = tuple[int, Sequence[int], Sequence[int]]
# Which of a call's tensors, or −1 for the workspace, and an offset in bytes.
Place: TypeAlias = tuple[int, int]
# An operation, its parameters as JSON, its inputs, its outputs, and the places of both.
Step: TypeAlias = tuple[str, str, Sequence[Description | None], Sequence[Description | None], Sequence[Place]]

# The number of each dtype that the library computes in, by its name.
DTYPES: dict[str, int]

def infer(operation: str, params: str, inputs: Sequence[Description | None], /) -> list[tuple[int, list[int]]]: ...

class Replay:
    def __init__(
        self,
        steps: Sequence[Step],
        arguments: Sequence[Description],
        outputs: Sequence[Description],
        workspace_bytes: int,
        threads: int,
        /,
    ) -> None: ...
    def run(self, addresses: list[int], /) -> bool: ...
    def address(self) -> int: ...
