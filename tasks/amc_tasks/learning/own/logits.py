"""Gets a model's logits, even if it ends in a softmax or a sigmoid. Where those saturate, no gradient passes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from amc_sweep import InputError

_SQUASHES = {"softmax", "log_softmax", "sigmoid"}
# What may follow one, with no other tensor, and leave the classes in their order.
_KEEPS_ORDER = {"add", "clamp", "clamp_min", "clamp_max", "clip", "contiguous", "exp", "float", "log", "to"}


class WrongOutputs(InputError):
    """The model ran, but gave no score for each class."""


def scores_in(output: Any, shape: tuple[int, int]) -> Tensor:
    """Of a tuple or a dict, the member called `logits`, or else the first that has the shape."""
    if isinstance(output, Mapping):
        output = [output["logits"]] if "logits" in output else list(output.values())
    members = [own for own in (output if isinstance(output, tuple | list) else [output]) if isinstance(own, Tensor)]
    for scores in (own for own in members if own.shape == shape):
        return scores
    shapes = " and ".join(f"the shape {tuple(own.shape)}" for own in members) or "no tensor"
    raise WrongOutputs(f"for {shape[0]} frames it returns {shapes}, but `classes` lists {shape[1]}")


def unsquashed(model: Callable[[Tensor], Any], inputs: Tensor, classes: int) -> tuple[Tensor, Tensor | None]:
    """Its scores, and what went into the softmax or sigmoid that they came out of, if they did."""
    with _Tails() as tails:
        scores = scores_in(model(inputs), (len(inputs), classes))
    return scores, tails.origin_of(scores)


def are_probabilities(scores: Tensor) -> bool:
    return bool((scores >= 0).all() and torch.allclose(scores.sum(1), scores.new_ones(()), atol=1e-4))


def without_squashing(script: torch.jit.ScriptModule) -> torch.jit.ScriptModule:
    """TorchScript hides its calls from `unsquashed`, but its graph can be edited."""
    frozen: torch.jit.ScriptModule = torch.jit.freeze(script)
    whole = next(frozen.graph.outputs())
    for output in list(whole.node().inputs()) if whole.node().kind() == "prim::TupleConstruct" else [whole]:
        value, origin = output, None
        while (name := _plain((node := value.node()).kind())) in _SQUASHES | _KEEPS_ORDER:
            value, *others = node.inputs()
            if any(other.node().kind() != "prim::Constant" for other in others):
                break
            origin = value if name in _SQUASHES else origin
        if origin is not None:
            output.replaceAllUsesWith(origin)
    return frozen


class _Tails(TorchFunctionMode):
    """Follows the output of each softmax or sigmoid through what keeps its order."""

    def __init__(self) -> None:
        super().__init__()
        self._origins: dict[int, tuple[Tensor, Tensor]] = {}  # with the output itself, so that its id stays its own

    def origin_of(self, tensor: Tensor) -> Tensor | None:
        return self._origins[id(tensor)][1] if id(tensor) in self._origins else None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        output, name = func(*args, **kwargs or {}), _plain(getattr(func, "__name__", ""))
        tensors = [own for own in (*args, *(kwargs or {}).values()) if isinstance(own, Tensor)]
        if len(tensors) == 1 and name in _SQUASHES | _KEEPS_ORDER:
            origin = self.origin_of(tensors[0])
            if origin is not None or name in _SQUASHES:
                self._origins[id(output)] = output, tensors[0] if origin is None else origin
        return output


def _plain(name: str) -> str:
    """
    >>> [_plain(name) for name in ("aten::softmax", "_softmax.default", "__add__")]
    ['softmax', 'softmax', 'add']
    """
    return name.removeprefix("aten::").partition(".")[0].strip("_")
