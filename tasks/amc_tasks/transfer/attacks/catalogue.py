"""The attacks that `attack` can name. A plugin adds its own to ATTACKS."""

from amc_sweep import Option
from amc_tasks.attacks.option import BIM_ALPHA, BISECTIONS, MOMENTUM, NORM, RESTARTS, STEPS, Attack

__all__ = ["ATTACKS", "Attack"]

_ATTACKS = "amc_tasks.attacks"

ATTACKS: dict[str, Option] = {
    "none": Attack(None, "the clean frames"),
    "noise": Attack(f"{_ATTACKS}.noise:noise", "white Gaussian noise of the same power: the control", kind="scaled"),
    "fgsm": Attack(f"{_ATTACKS}.gradient:fgsm", "one step that spends the whole budget", (NORM,), kind="scaled"),
    "bim": Attack(f"{_ATTACKS}.gradient:bim", "small steps, each projected into the budget", (NORM, STEPS, BIM_ALPHA)),
    "pgd": Attack(f"{_ATTACKS}.gradient:pgd", "`bim` from random starts", (NORM, STEPS, BIM_ALPHA, RESTARTS)),
    "momentum_pgd": Attack(
        f"{_ATTACKS}.gradient:pgd", "`pgd` with momentum", (NORM, STEPS, BIM_ALPHA, RESTARTS, MOMENTUM)
    ),
    "universal": Attack(f"{_ATTACKS}.universal:universal", "one perturbation for all frames", kind="universal"),
    "carlini_wagner": Attack(
        f"{_ATTACKS}.carlini_wagner:carlini_wagner",
        "the smallest L2 perturbation that Carlini and Wagner's method finds",
        (STEPS.with_default(50), BISECTIONS.with_default(5)),
        kind="least",
    ),
    "bisection": Attack(
        f"{_ATTACKS}.bisection:bisection",
        "the smallest power at which `bim` fools each frame",
        (NORM, STEPS, BISECTIONS),
        kind="least",
    ),
}
