"""What both studies wire alike: the training of a classifier, and the variables that report on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from amc_sweep import ArtifactStage, Column, Parameter, Settings, Table, Variable, bind, warm
from amc_tasks.models.catalogue import MODELS

_TRAIN = ArtifactStage(
    "train", "amc_tasks.training:fit", gpu=True, scales_with=("epochs", "classes", "count", "length")
)
SCALES_WITH_FRAMES = ("classes", "count", "length")


def parameters(epochs: str, learning_rate: float, schedule: str, input_scaling: str) -> list[Parameter]:
    """The classifier's parameters, with a study's defaults. `epochs` describes its default in words."""
    scalings = (
        "How a classifier scales its input. `frame` removes each frame's mean and gives it unit power, `power` only "
        "does the latter, and `constant` multiplies by one number from the training set"
    )
    return [
        Parameter.choice("model", "cnn", "The classifier's architecture", MODELS),
        Parameter.integer("epochs", None, f"Passes over the training frames. Default: {epochs}", ge=1, le=100_000),
        Parameter.real("learning_rate", learning_rate, "Adam's step size, at its highest", gt=0),
        Parameter.choice("schedule", schedule, "How the step size changes in training", ("constant", "cosine")),
        Parameter.integer("batch_size", 64, "Frames in a training step", "frames", ge=1),
        Parameter.choice("input_scaling", input_scaling, scalings, ("frame", "power", "constant", "none")),
        Parameter.choice(
            "precision",
            "auto",
            "Arithmetic. `auto` uses bf16 where the hardware has it, and fp32 for near-ties",
            ("auto", "fp32"),
        ),
        Parameter.real(
            "ci_half_width",
            None,
            "Half-width of the accuracy's interval at which a cell stops. `test_frames` is then the most that it uses",
            gt=0,
            lt=0.5,
        ),
    ]


@dataclass(frozen=True)
class Trained:
    weights: Column
    classifier: Column


def train(
    p: Settings,
    architecture: Column,
    frames: Column,
    validation: Column,
    epochs: Column,
    features: Column = "iq",
    present: Column = None,
    harden: Column = None,
    replica: Column = 0,
    start: Column = None,
) -> Trained:
    network = bind(
        "amc_tasks.models.network:Network", architecture=architecture, features=features, scaling=p.input_scaling
    )
    weights = _TRAIN(
        network=network,
        frames=frames,
        validation=validation,
        present=present,
        harden=harden,
        epochs=epochs,
        learning_rate=p.learning_rate,
        schedule=p.schedule,
        batch_size=p.batch_size,
        precision=p.precision,
        seed=p.seed,
        replica=replica,
        start=start,
    )
    return Trained(
        weights, warm("amc_tasks.classifier:Classifier", network=network, weights=weights, precision=p.precision)
    )


def training_variables(weights: Column, epochs: Column, classes: Sequence[str]) -> dict[str, Variable]:
    by_epoch = {"epoch": range(1, int(epochs.max()) + 1)}
    return {
        "train_accuracy": Variable(weights, "train_accuracy", "Training accuracy", inner=by_epoch),
        "validation_accuracy": Variable(weights, "validation_accuracy", "Validation accuracy", inner=by_epoch),
        "epoch_seconds": Variable(weights, "epoch_seconds", "Time for an epoch", "s", by_epoch),
        "best_epoch": Variable(weights, "best_epoch", "Epoch whose weights were kept"),
        "train_count": Variable(weights, "train_count", "Training frames", "frames", {"modulation": classes}),
    }


def score_variables(table: Table, prefix: str, whose: str, classes: Sequence[str]) -> dict[str, Variable]:
    """An accuracy and its companions. `whose` starts their long names."""
    by_class = {"modulation": classes, "predicted": classes}
    variables = [
        Variable(table, "accuracy", f"{whose} accuracy"),
        Variable(table, "accuracy_low", f"{whose} accuracy, lower end of the 95% interval"),
        Variable(table, "accuracy_high", f"{whose} accuracy, upper end of the 95% interval"),
        Variable(table, "count", f"{whose} test frames", "frames"),
        Variable(table, "confusion", f"{whose} answers by true class", "frames", by_class),
        Variable(table, "status", f"{whose} status"),
    ]
    return {f"{prefix}{variable.field}": variable for variable in variables}
