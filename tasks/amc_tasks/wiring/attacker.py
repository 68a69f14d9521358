"""Wires a study's `attack` to the stages that make its perturbations."""

import math
from dataclasses import dataclass

from amc_sweep import ArtifactStage, Column, Effort, Settings, Value, attribute, each, either, warm
from amc_sweep.wiring.columns import as_column
from amc_tasks.attacks.option import Attack, AttackKind
from amc_tasks.attacks.shards import shard_count
from amc_tasks.wiring.bulk import SAMPLE_BYTES, activations_bytes
from amc_tasks.wiring.classifiers import TESTS_SIZED_BY, Trained, seconds, testing_bytes
from amc_tasks.wiring.sources import FrameSet

_COPIES = 6  # of the frames: their perturbations, and those on their way to storage
_PERTURB, _UNIVERSAL, _SEARCH, _LEAST = (
    ArtifactStage(name, f"amc_tasks.attacks.evaluator:{name}", gpu=True, sized_by=TESTS_SIZED_BY)
    for name in ("perturb", "perturb_universally", "search", "perturb_least")
)


class Attacker:
    """Attacks `test` with the gradients of `source`. A universal perturbation is made on `train` instead."""

    def __init__(self, p: Settings, source: Trained, test: FrameSet, train: FrameSet) -> None:
        options = p.options("attack")
        kind = attribute(options, "kind")
        is_universal = kind == AttackKind.UNIVERSAL
        frames = either(is_universal, train.frames, test.frames)
        samples = either(is_universal, train.samples, test.samples)
        counts = {name: p.passed_to("attack", name) for option in options.values.flat for name in option.repeats}
        gradients, propose = each(_gradients, options, **counts), p.pick("attack")
        at_once = activations_bytes(source.model, train.samples) * as_column(source.passes)
        memory_bytes = either(
            is_universal,
            testing_bytes(source, train, _COPIES) + at_once,
            testing_bytes(source, test, _COPIES, gradients=True),
        )
        against = source.classifier, source.model
        self._at = each(_AtOnePoint, kind, propose, *against, frames, samples, gradients, memory_bytes, p.seed)

    def least(self) -> Column:
        """The smallest perturbations, where the attack seeks those."""
        return each(_AtOnePoint.least, self._at)

    def perturbation(self, budget: Value, psr_db: Value) -> Column:
        """For a budget in one of its two forms. It has no value where there is no attack, or the budget is 0."""
        return each(_AtOnePoint.perturbation, self._at, budget, psr_db)


def _gradients(attack: Attack, /, **counts: float | None) -> int:
    return math.ceil(math.prod(counts[name] or 1 for name in attack.repeats))


@dataclass(frozen=True)
class _AtOnePoint:
    kind: str
    propose: Value
    classifier: Value
    model: str
    frames: Value
    samples: int
    gradients: int  # for each frame
    memory_bytes: float
    seed: int

    def least(self) -> Column | None:
        if self.kind != AttackKind.LEAST:
            return None
        effort = self._sized(seconds(self.model, "decision_us", 2 * self.samples), shards=1)
        return _LEAST(effort, searched=self._in_shards(_SEARCH), classifier=self.classifier, frames=self.frames)

    def perturbation(self, budget: float | None, psr_db: float | None) -> Column | None:
        if self.propose is None or budget == 0:
            return None
        match AttackKind(self.kind):
            case AttackKind.LEAST:
                return self.least()
            case AttackKind.UNIVERSAL:
                return _UNIVERSAL(self._effort(shards=1), **self._arguments, budget=budget, psr_db=psr_db)
            case AttackKind.SCALED:
                return self._in_shards(_PERTURB, budget=None, psr_db=None)
            case AttackKind.BUDGETED:
                return self._in_shards(_PERTURB, budget=budget, psr_db=psr_db)

    @property
    def _arguments(self) -> dict[str, Value]:
        return {"propose": self.propose, "classifier": self.classifier, "frames": self.frames, "seed": self.seed}

    def _effort(self, shards: int) -> Column:
        return self._sized(seconds(self.model, "gradient_us", self.gradients * self.samples / shards), shards)

    def _sized(self, work_s: Column, shards: int) -> Column:
        return each(Effort, work_s, memory_bytes=self.memory_bytes, stored_bytes=SAMPLE_BYTES * self.samples / shards)

    def _in_shards(self, stage: ArtifactStage, **size: float | None) -> Column:
        count = shard_count(self.samples, self.gradients)
        effort = self._effort(count)
        shards = [stage(effort, **self._arguments, **size, shard=(number, count)) for number in range(count)]
        return warm("amc_tasks.attacks.shards:join", shards=shards)
