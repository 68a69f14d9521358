"""The attacks that `attack` can name. A plugin adds its own to ATTACKS."""

from dataclasses import dataclass

from amc_sweep import Option, Parameter

_ATTACKS = "amc_tasks.transfer.attacks"


@dataclass(frozen=True, eq=False)
class Attack(Option):
    """Its function takes `Victims` and returns their perturbations."""

    scales: bool = False  # the perturbation is proportional to the budget, so one serves every budget


NORM = Parameter.choice(
    "norm", "l2", "The ball that an attack stays in. `linf` steps by the gradient's sign", ("l2", "linf")
)
STEPS = Parameter.integer("steps", 10, "Gradient steps", ge=1)
BIM_ALPHA = Parameter.real("bim_alpha", None, "L2 norm of a step. Default: 2.5 × budget / steps", ge=0)
RESTARTS = Parameter.integer("restarts", 3, "Random starts. Each frame keeps the worst", ge=1)

ATTACKS: dict[str, Option] = {
    "none": Attack(None, "the clean frames"),
    "noise": Attack(f"{_ATTACKS}.noise:noise", "white Gaussian noise of the same power: the control", scales=True),
    "fgsm": Attack(f"{_ATTACKS}.gradient:fgsm", "one step that spends the whole budget", (NORM,), scales=True),
    "bim": Attack(f"{_ATTACKS}.gradient:bim", "small steps, each projected into the budget", (NORM, STEPS, BIM_ALPHA)),
    "pgd": Attack(f"{_ATTACKS}.gradient:pgd", "`bim` from random starts", (NORM, STEPS, BIM_ALPHA, RESTARTS)),
}
