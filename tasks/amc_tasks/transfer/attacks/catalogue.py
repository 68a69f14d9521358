"""The attacks that `attack` can name. A plugin adds its own to ATTACKS."""

from dataclasses import dataclass

from amc_sweep import Option, Parameter

_ATTACKS = "amc_tasks.transfer.attacks"


@dataclass(frozen=True, eq=False)
class Attack(Option):
    """Its function takes `Victims` and returns their perturbations."""

    # "scaled": proportional to the budget, so one serves all. "budgeted": made for each budget.
    # "universal": made for each budget on training frames. "least": as small as it can be, and cut to each budget.
    kind: str = "budgeted"
    # The parameters whose product is its gradients for a frame. An attack with many is cut into shards of frames.
    repeats: tuple[str, ...] = ("steps", "restarts", "bisections")


NORM = Parameter.choice(
    "norm", "l2", "The ball that an attack stays in. `linf` steps by the gradient's sign", ("l2", "linf")
)
STEPS = Parameter.integer("steps", 10, "Gradient steps", ge=1)
BIM_ALPHA = Parameter.real("bim_alpha", None, "L2 norm of a step. Default: 2.5 × budget / steps", ge=0)
RESTARTS = Parameter.integer("restarts", 3, "Random starts. Each frame keeps the worst", ge=1)
MOMENTUM = Parameter.real("momentum", 0.9, "Share of its heading that a step keeps", ge=0, le=1)
BISECTIONS = Parameter.integer("bisections", 8, "Rounds of the search for each frame's power or weight", ge=1, le=30)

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
