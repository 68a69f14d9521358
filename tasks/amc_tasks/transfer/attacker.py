"""Wires one attack on one source to the stages that make its perturbations."""

import math
from dataclasses import dataclass
from typing import Any

from amc_sweep import ArtifactStage, Effort, warm
from amc_tasks.transfer.attacks.catalogue import Attack
from amc_tasks.transfer.shards import shard_count
from amc_tasks.wiring.classifiers import seconds

_PERTURB, _UNIVERSAL, _SEARCH, _LEAST = (
    ArtifactStage(name, f"amc_tasks.transfer.perturb:{name}", gpu=True)
    for name in ("perturb", "perturb_universally", "search", "perturb_least")
)


@dataclass(frozen=True)
class Attacker:
    """At one point of the grid."""

    option: Attack
    attack: Any  # its function, bound to its parameters; None for no attack
    classifier: Any
    model: str
    frames: Any
    samples: int
    seed: int

    def least(self) -> Any:
        """The smallest perturbations, if the attack seeks those."""
        if self.option.kind != "least":
            return None
        effort = Effort(seconds(self.model, "decision_us", 2 * self.samples))
        return _LEAST(effort, searched=self._in_shards(_SEARCH), classifier=self.classifier, frames=self.frames)

    def perturbation(self, budget: float | None, psr_db: float | None) -> Any:
        if self.attack is None or budget == 0:
            return None
        match self.option.kind:
            case "least":
                return self.least()
            case "universal":
                return _UNIVERSAL(self._effort(shards=1), **self._arguments, budget=budget, psr_db=psr_db)
            case "scaled":
                return self._in_shards(_PERTURB, budget=None, psr_db=None)
            case _:
                return self._in_shards(_PERTURB, budget=budget, psr_db=psr_db)

    @property
    def _arguments(self) -> dict[str, Any]:
        return {"attack": self.attack, "classifier": self.classifier, "frames": self.frames, "seed": self.seed}

    @property
    def _gradients(self) -> int:
        """For each frame."""
        return math.ceil(math.prod(self.attack.arguments.get(name) or 1 for name in self.option.repeats))

    def _effort(self, shards: int) -> Effort:
        return Effort(seconds(self.model, "gradient_us", self._gradients * self.samples / shards))

    def _in_shards(self, stage: ArtifactStage, **size: float | None) -> Any:
        count = shard_count(self.samples, self._gradients)
        shards = [stage(self._effort(count), **self._arguments, **size, shard=(n, count)) for n in range(count)]
        return warm("amc_tasks.transfer.shards:join", shards=shards)
