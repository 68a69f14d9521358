"""The defences that `defence` can name. A plugin adds its own to DEFENCES."""

from dataclasses import dataclass

from amc_sweep import Option, Parameter

__all__ = ["DEFENCES", "defence"]

_DEFENCES = "amc_tasks.transfer.defences"


@dataclass(frozen=True, eq=False)
class Defence(Option):
    """Made by `defence`."""

    training: Option | None = None
    inference: Option | None = None
    features: tuple[str, ...] = ()


def defence(
    help: str, training: Option | None = None, inference: Option | None = None, features: tuple[str, ...] = ()
) -> Defence:
    """A defence, from the parts that it has. Each part is an `Option` with its own function and parameters.

    Args:
        help: A few words, for `sweep params`.
        training: Changes each training batch: `(network, frames, labels, share of the training done) -> frames`, with
            complex frames (N, length). It may draw from PyTorch's global generator, which the training seeds.
        inference: `(members) -> Decider`, where `members` are the trained classifiers. `ensemble.py` is an example.
        features: The members' features, if they are not just the target's own.
    """
    parameters = tuple(own for part in (training, inference) if part for own in part.parameters)
    return Defence(None, help, parameters, training, inference, features)


_BUDGET = Parameter.real("defence_budget", 0.02, "L2 norm of the attack trained against. In the data's own units", gt=0)
_STEPS = Parameter.integer("defence_steps", 3, "PGD steps for each training batch", ge=1)
_NOISE = Parameter.real("smoothing_noise", 0.04, "RMS L2 norm of the smoothing noise. In the data's own units", gt=0)
_DRAWS = Parameter.integer("smoothing_draws", 16, "Noisy copies of a frame that are classified", ge=1)

DEFENCES: dict[str, Option] = {
    "none": defence("the plain classifier"),
    "adversarial": defence(
        "trained on PGD's perturbations", training=Option(f"{_DEFENCES}.adversarial:harden", "", (_BUDGET, _STEPS))
    ),
    "smoothing": defence(
        "trained in Gaussian noise, and averaged over noisy copies of each frame",
        training=Option(f"{_DEFENCES}.smoothing:harden", "", (_NOISE,)),
        inference=Option(f"{_DEFENCES}.smoothing:Smoothed", "", (_NOISE, _DRAWS)),
    ),
    "ensemble": defence(
        "the mean probabilities of an IQ and a DFT model",
        inference=Option(f"{_DEFENCES}.ensemble:Ensemble", ""),
        features=("iq", "dft"),
    ),
}
