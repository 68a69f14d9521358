"""A user's trained model behind our front end. Nothing here changes its weights or its statistics."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.export.passes import move_to_device_pass

from amc_sweep import Arrays, InputError
from amc_sweep.core.errors import describe
from amc_tasks.gradients import loss_gradient, unit
from amc_tasks.learning.classifier import Classifier
from amc_tasks.learning.hardware import assigned_device
from amc_tasks.learning.own import files, logits
from amc_tasks.models.network import Network, from_arrays

LAYOUTS: dict[str, Callable[[Tensor], Tensor]] = {  # each from features (N, L, 2)
    "channels_first": lambda features: features.transpose(1, 2).contiguous(),
    "channels_last": lambda features: features,
    "image": lambda features: features.transpose(1, 2).contiguous()[:, None],
    "complex": lambda features: torch.view_as_complex(features.contiguous()),
}
_MOST_NAMED = 3
_SAME_GRADIENT, _SAME_LOGITS = 0.9, 0.03  # a cosine, and an error over the logits' spread


@dataclass(frozen=True)
class Declared:
    """What the grid says of a model, with what its file says."""

    saved: Arrays
    architecture: Callable[..., nn.Module] | None
    is_built_in: bool
    arguments: str  # as JSON
    classes: tuple[str, ...]  # of its outputs
    layout: str
    scaling: str | float

    def network(self, length: int, wanted: Sequence[str], device: torch.device) -> Network:
        """Its logits are those of the `wanted` classes, in their order, and then any others."""
        order = [self.classes.index(name) for name in wanted]
        order += [position for position in range(len(self.classes)) if position not in order]
        body = _Body(self._model(length, device), self.layout, order)
        named = self.scaling if isinstance(self.scaling, str) else "none"
        network = Network(length, len(order), lambda *_: body, "iq", named)
        network.scale.fill_(1 if isinstance(self.scaling, str) else self.scaling)
        network.to(device).eval().requires_grad_(False)
        noise = torch.randn(4, length, dtype=torch.complex64, generator=torch.Generator().manual_seed(0))
        body.look_at(network.front_end(noise.to(device)))
        return network

    def _model(self, length: int, device: torch.device) -> Callable[[Tensor], Any]:
        if self.architecture is None:
            return _Program.of(self.saved, device)
        sizes = (length, len(self.classes)) if self.is_built_in else ()
        try:
            with torch.random.fork_rng([]):
                model = self.architecture(*sizes, **json.loads(self.arguments))
        except Exception as error:
            raise InputError(f"its architecture cannot be built: {describe(error)}; check `arguments`") from error
        if not isinstance(model, nn.Module):
            raise InputError(f"its architecture gives a {type(model).__name__}, and not a torch.nn.Module")
        model.load_state_dict(_fitted(from_arrays(self.saved, "weights/"), model.state_dict()))
        return model.float()


class OwnClassifier(Classifier):
    """`checked` has frames on which it was tried. It takes the tuned path only if that agrees with fp32 on them."""

    def __init__(self, declared: Declared, checked: Arrays, classes: Sequence[str], precision: str) -> None:
        self.device, length = assigned_device(), checked["frames"].shape[1]
        self.network = declared.network(length, classes, self.device)
        if precision == "fp32" or declared.architecture is None or not self._is_safely_tuned(checked, precision):
            self._prepare(length, "fp32")

    def _is_safely_tuned(self, checked: Arrays, precision: str) -> bool:
        frames, labels = self.tensor(checked["frames"]), self.tensor(checked["labels"])
        if any(isinstance(layer, nn.RNNBase) for layer in self.network.modules()):
            return False
        try:
            self._prepare(frames.shape[1], precision)
            quick, exact = self.logits(frames, self.precisions[0]), self.network(frames)
            tuned, plain = (unit(loss_gradient(model, frames, labels)) for model in (self, self.network))
        except (RuntimeError, TypeError):  # an operation that has no bf16 form, or a module that cannot be copied
            return False
        agreement = float((tuned * plain.conj()).real.sum(1).mean())
        return agreement > _SAME_GRADIENT and bool((quick - exact).square().mean().sqrt() < _SAME_LOGITS * exact.std())


class _Body(nn.Module):
    def __init__(self, model: Callable[[Tensor], Any], layout: str, order: list[int]) -> None:
        super().__init__()
        self.model, self._layout, self._order = model, layout, order
        self._batch_size = model.batch_size if isinstance(model, _Program) else None
        self._is_squashed = self._are_probabilities = False

    def look_at(self, features: Tensor) -> None:
        scores, origin = logits.unsquashed(self.model, self._batches(features)[0], len(self._order))
        self._is_squashed, self._are_probabilities = origin is not None, logits.are_probabilities(scores)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self._logits(batch) for batch in self._batches(features)])[: len(features), self._order]

    def _batches(self, features: Tensor) -> Sequence[Tensor]:
        size = self._batch_size or len(features)
        padded = torch.cat([features, features[:1].expand(-len(features) % size, -1, -1)])
        return [LAYOUTS[self._layout](batch) for batch in padded.split(size)]

    def _logits(self, inputs: Tensor) -> Tensor:
        if self._is_squashed:
            scores, origin = logits.unsquashed(self.model, inputs, len(self._order))
            return scores if origin is None else origin
        scores = logits.scores_in(self.model(inputs), (len(inputs), len(self._order)))
        return scores.clamp_min(torch.finfo(scores.dtype).tiny).log() if self._are_probabilities else scores


@dataclass(frozen=True)
class _Program:
    """An exported or scripted model. It is no module of ours, so nothing copies it or sets its mode."""

    run: Callable[[Tensor], Any]
    batch_size: int | None  # if it was exported for just one

    @classmethod
    def of(cls, saved: Arrays, device: torch.device) -> Self:
        with warnings.catch_warnings(action="ignore"):  # of deprecations that the user cannot act on here
            try:
                if saved["form"] == files.SCRIPTED:
                    return cls(
                        logits.without_squashing(torch.jit.load(files.program_of(saved), device).float().eval()), None
                    )
                program = move_to_device_pass(torch.export.load(files.program_of(saved)), device)
            except Exception as error:
                raise InputError(f"this PyTorch cannot load it: {describe(error)}") from error
        name = program.graph_signature.user_inputs[0]
        size = next(node.meta["val"].shape[0] for node in program.graph.nodes if node.name == name)
        return cls(program.module().requires_grad_(False), size if isinstance(size, int) else None)

    def __call__(self, inputs: Tensor) -> Any:
        # Optimising would change a script's kernels after a few calls.
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            return self.run(inputs)


def _fitted(saved: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Without the prefix that DataParallel, torch.compile or a training framework put before every name."""
    first = next(iter(own), "")
    prefixes = [name.removesuffix(first) for name in saved if name == first or name.endswith(f".{first}")]
    fitting = [prefix for prefix in prefixes if all(prefix + name in saved for name in own)]
    if len(fitting) > 1:
        raise InputError(f"its weights hold this architecture under each of {', '.join(map(repr, fitting))}; save one")
    prefix = next(iter(fitting or prefixes), "")
    state = {name.removeprefix(prefix): tensor for name, tensor in saved.items() if name.startswith(prefix)}
    faults = [f"they lack {name}" for name in own if name not in state]
    faults += [f"they have {name} too" for name in state if name not in own]
    for name in (name for name in own if name in state and state[name].shape != own[name].shape):
        faults.append(f"{name} is {tuple(state[name].shape)} in them and {tuple(own[name].shape)} in it")
    if faults:
        raise InputError(
            f"its weights do not fit its architecture: {'; '.join(faults[:_MOST_NAMED])}. "
            "Check `arguments`, the number of `classes` and frame_length"
        )
    return state
