"""A recipe is the launches that serve one ATen call. A rule writes it once for each kind of call, without any data."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import torch

from mki.torch import _replay
from mki.torch._views import DeclineError, Numbers, View, dense_strides, preserved_strides, require

Number = bool | int | float
Rule = Callable[..., View | Sequence[View]]
RuleT = TypeVar("RuleT", bound=Rule)

# The library's numbers for the dtypes that it computes in. Calls on any other are left to PyTorch.
_NUMBER_OF = {getattr(torch, name): number for name, number in _replay.DTYPES.items()}
_DTYPE_OF = {number: dtype for dtype, number in _NUMBER_OF.items()}
_WORKSPACE = -1
_ALIGNMENT = 64

# Up to this many elements, a slower kernel or one more pass costs about as much as the call itself.
SMALL = 4096

# By overload, such as `add.Tensor`. A rule takes a `Steps`, and then all the arguments in the order of ATen's schema.
RULES: dict[str, Rule] = {}


def rule(*overloads: str) -> Callable[[RuleT], RuleT]:
    def register(function: RuleT) -> RuleT:
        RULES.update(dict.fromkeys(overloads, function))
        return function

    return register


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _describe(view: View) -> tuple[int, Numbers, Numbers]:
    return _NUMBER_OF[view.dtype], view.shape, view.strides


def _describe_all(views: Sequence[View | None]) -> list[tuple[int, Numbers, Numbers] | None]:
    return [_describe(view) if view else None for view in views]


def _to_json(params: dict[str, Any]) -> str:
    return json.dumps({k: str(v) if isinstance(v, float) and not math.isfinite(v) else v for k, v in params.items()})


@dataclass(frozen=True)
class Recipe:
    replay: _replay.Replay
    outputs: Sequence[View]  # none if it writes to its first argument

    def run(self, tensors: list[torch.Tensor]) -> Any | Literal[False]:
        """The call's result, or False if only PyTorch can tell what to do with these tensors' addresses or data."""
        made = [torch.empty_strided(y.shape, y.strides, dtype=y.dtype, device="cpu") for y in self.outputs]
        if not self.replay.run([tensor.data_ptr() for tensor in tensors + made]):
            return False
        return tuple(made) if len(made) > 1 else (made or tensors)[0]


class Steps:
    """Takes down a rule's calls. Only the last of them may write to an argument."""

    def __init__(self, arguments: Sequence[View], is_in_place: bool) -> None:
        self._arguments = arguments
        self.is_in_place = is_in_place
        self._made: list[View] = []
        self._steps: list[tuple[str, str, Sequence[View | None], Sequence[View]]] = []

    def new(self, dtype: torch.dtype, shape: Numbers, strides: Numbers | None = None) -> View:
        require(dtype in _NUMBER_OF)
        require(0 not in shape)  # there is nothing to gain, and PyTorch's strides for these follow no one rule
        memory = len(self._arguments) + len(self._made)
        self._made.append(View(memory, dtype, shape, dense_strides(shape) if strides is None else strides))
        return self._made[-1]

    def result(self, dtype: torch.dtype, shape: Numbers, strides: Numbers | None = None) -> View:
        """A new tensor, or the first argument if the call works in place."""
        if not self.is_in_place:
            return self.new(dtype, shape, strides)
        target = self._arguments[0]
        require((target.dtype, target.shape) == (dtype, shape) and target.numel)
        return target

    def run_into(self, outputs: Sequence[View], operation: str, *inputs: View | None, **params: Any) -> View:
        """Returns the first output."""
        self._steps.append((operation, _to_json(params), inputs, outputs))
        return outputs[0]

    def run(self, operation: str, *inputs: View | None, **params: Any) -> View:
        """Into a new contiguous tensor."""
        try:
            ((dtype, shape),) = _replay.infer(operation, _to_json(params), _describe_all(inputs))
        except ValueError as error:
            raise DeclineError from error
        return self.run_into([self.new(_DTYPE_OF[dtype], tuple(shape))], operation, *inputs, **params)

    def copy(self, x: View, y: View) -> View:
        """With the dtype and strides of y."""
        if x.dtype == y.dtype:
            return self.run_into([y], "Copy", x)
        # PyTorch does not saturate integers, and rounds twice on the way from a wide type to 16 bits.
        require(y.dtype.is_floating_point or y.dtype == torch.bool or not x.dtype.is_floating_point)
        require(y.dtype not in (torch.float16, torch.bfloat16) or x.dtype == torch.float32 or x.dtype.itemsize <= 2)
        return self.run_into([y], "Elewise", x, elewiseType="cast", outDtype=dtype_name(y.dtype))

    def convert(self, x: View | Number, dtype: torch.dtype) -> View:
        if not isinstance(x, View):
            return self.run_into([self.new(dtype, ())], "Fill", value=rounded(x, dtype), dtype=dtype_name(dtype))
        return x if x.dtype == dtype else self.copy(x, self.new(dtype, x.shape, preserved_strides(x)))

    def finish(self, results: Sequence[View]) -> Recipe:
        outputs = [] if self.is_in_place else results
        places = {x.memory: (number, 0) for number, x in enumerate([*self._arguments, *outputs])}
        workspace_bytes = 0
        for made in self._made:
            if made.memory not in places:
                places[made.memory] = (_WORKSPACE, workspace_bytes)
                workspace_bytes += -(-made.numel * made.dtype.itemsize // _ALIGNMENT) * _ALIGNMENT

        def place(view: View | None) -> tuple[int, int]:
            if view is None:
                return _WORKSPACE, 0
            memory, start = places[view.memory]
            return memory, start + view.offset * view.dtype.itemsize

        steps = [
            (operation, params, _describe_all(ins), _describe_all(outs), [place(view) for view in (*ins, *outs)])
            for operation, params, ins, outs in self._steps
        ]
        try:
            arguments, made_views = ([_describe(x) for x in views] for views in (self._arguments, outputs))
            replay = _replay.Replay(steps, arguments, made_views, workspace_bytes, torch.get_num_threads())
        except ValueError as error:
            raise DeclineError from error
        return Recipe(replay, outputs)


def rounded(number: Number, dtype: torch.dtype) -> int | float:
    """As PyTorch converts it. Its operators differ on a number past the dtype's range, so that is left to them."""
    require(isinstance(number, Number))
    if dtype == torch.bool:
        return int(bool(number))
    if not dtype.is_floating_point:
        require(torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max)
        return int(number)
    is_float = isinstance(number, float)
    require(abs(number) <= torch.finfo(dtype).max or not math.isfinite(number))
    require(is_float or abs(number) < 2**63)
    return float(torch.tensor(number, dtype=torch.float64 if is_float else torch.int64, device="cpu").to(dtype))


def write_recipe(serve: Rule, arguments: Sequence[Any], is_in_place: bool) -> Recipe | None:
    """None if the rule declines, or if the library refuses one of its steps."""
    views: list[View] = []

    def without_data(argument: Any) -> Any:
        if isinstance(argument, torch.Tensor):
            require(argument.dtype in _NUMBER_OF and not argument.is_neg())
            views.append(View(len(views), argument.dtype, tuple(argument.shape), argument.stride()))
            return views[-1]
        return tuple(map(without_data, argument)) if isinstance(argument, list | tuple) else argument

    try:
        described = without_data(arguments)
        steps = Steps(views, is_in_place)
        results = serve(steps, *described)
        return steps.finish([results] if isinstance(results, View) else results)
    except DeclineError:
        return None
