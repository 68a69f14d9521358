"""How a study's catalogue describes an attack, and the parameters that attacks share."""

from dataclasses import dataclass
from enum import StrEnum

from amc_sweep import InputError, Option, Parameter
from amc_sweep.core.errors import unknown


class AttackKind(StrEnum):
    """How an attack's perturbation depends on the budget, and so how many are made."""

    BUDGETED = "budgeted"  # one for each budget
    SCALED = "scaled"  # proportional to the budget, so one serves them all
    UNIVERSAL = "universal"  # one for each budget, made on training frames and added to every test frame
    LEAST = "least"  # as small as it can be, and cut to each budget


@dataclass(frozen=True, eq=False)
class Attack(Option):
    """An attack on received frames. Its function is `(victims, **parameters) -> perturbations`; see `Victims`.

    It only proposes: anything over the budget is scaled down, and success is judged elsewhere.

    Attributes:
        kind: "budgeted", "scaled", "universal" or "least"; see `AttackKind`.
        repeats: The parameters whose product is its gradients for a frame. A long attack is cut into shards of frames.
    """

    kind: str = AttackKind.BUDGETED
    repeats: tuple[str, ...] = ("steps", "restarts", "bisections")

    def __post_init__(self) -> None:
        if self.kind not in list(AttackKind):
            raise InputError(unknown("kind of attack", self.kind, [kind.value for kind in AttackKind]))


NORM = Parameter.choice(
    "norm", "l2", "The ball that an attack stays in. `linf` steps by the gradient's sign", ("l2", "linf")
)
STEPS = Parameter.integer("steps", 10, "Gradient steps", ge=1)
BIM_ALPHA = Parameter.real("bim_alpha", None, "L2 norm of a step. Default: 2.5 × budget / steps", ge=0)
RESTARTS = Parameter.integer("restarts", 3, "Random starts. Each frame keeps the worst", ge=1)
MOMENTUM = Parameter.real("momentum", 0.9, "Share of its heading that a step keeps", ge=0, le=1)
BISECTIONS = Parameter.integer("bisections", 8, "Rounds of the search for each frame's power or weight", ge=1, le=30)
