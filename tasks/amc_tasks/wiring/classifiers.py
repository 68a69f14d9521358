"""What both studies wire alike: the training of a classifier, and the variables that report on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from amc_sweep import ArtifactStage, Column, Effort, Parameter, Settings, Table, Variable, bind, each, warm
from amc_tasks.models.catalogue import COMPACT_RECIPE, MODELS, Model, Recipe
from amc_tasks.wiring.sources import Sources

_TRAIN = ArtifactStage("train", "amc_tasks.learning.training:fit", gpu=True, trains=True)
_RECIPE = ("epochs", "learning_rate", "schedule", "optimiser", "batch_size")
_MOST_EPOCHS_FOR_STEPS = 100
_PACE_SAMPLES = 128  # in the frames for which a `Pace` is given


def parameters(model: str, usual: Recipe, input_scaling: str, epochs_note: str = "") -> list[Parameter]:
    """The classifier's parameters, with a study's defaults. `usual` is the recipe of a model with none of its own."""

    def defaults(name: str) -> str:
        own, others = getattr(COMPACT_RECIPE, name), getattr(usual, name)
        return f"Default: {own}" if own == others else f"Default: {own} for `compact`, and otherwise {others}"

    epochs = (
        f"Passes over the training frames. {defaults('epochs')}{epochs_note}. With few frames, `compact` gets as many "
        f"as make {COMPACT_RECIPE.fewest_steps} steps, up to {_MOST_EPOCHS_FOR_STEPS}"
    )
    optimisers = f"The optimiser. `muon` steps the hidden layers, and leaves the rest to Adam. {defaults('optimiser')}"
    schedules = f"How the step size changes in training. {defaults('schedule')}"
    scalings = (
        "How a classifier scales its input. `frame` removes each frame's mean and gives it unit power, `power` only "
        "does the latter, and `constant` multiplies by one number from the training set"
    )
    return [
        Parameter.choice("model", model, "The classifier's architecture", MODELS),
        Parameter.integer("epochs", None, epochs, ge=1, le=100_000),
        Parameter.choice("optimiser", None, optimisers, ("adam", "muon")),
        Parameter.real("learning_rate", None, f"The step size, at its highest. {defaults('learning_rate')}", gt=0),
        Parameter.choice("schedule", None, schedules, ("constant", "cosine")),
        Parameter.integer("batch_size", None, f"Frames in a training step. {defaults('batch_size')}", "frames", ge=1),
        Parameter.choice("input_scaling", input_scaling, scalings, ("frame", "power", "constant", "none")),
        Parameter.choice(
            "precision",
            "auto",
            "Arithmetic. `auto` takes the tuned path, and redoes near-ties in fp32. `fp32` is plain PyTorch",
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


class Trainer:
    """Wires trainings. Each follows the grid and, where that is silent, its own model's recipe.

    `usual` gives the study's recipe for a model's name and features. The result records `model`'s on `features`.
    """

    def __init__(
        self, p: Settings, data: Sources, usual: Callable[[str, str], Recipe], features: Column = "iq"
    ) -> None:
        self._p, self._data, self._usual = p, data, usual
        self._given = {name: getattr(p, name) for name in _RECIPE}
        self._frame_count = data.samples_in(data.train()) // data.length
        p.pick("model")  # records its own parameters' defaults
        for name, chosen in self._recipe(p.model, features).items():
            p.default(name, chosen)

    def train(
        self,
        model: Column,
        features: Column = "iq",
        margin: Column = 0,
        present: Column = None,
        harden: Column = None,
        replica: Column = 0,
        start: Column = None,
    ) -> Trained:
        p, data, recipe = self._p, self._data, self._recipe(model, features)
        architecture = p.pick("model", model)
        network = bind(
            "amc_tasks.models.network:Network", architecture=architecture, features=features, scaling=p.input_scaling
        )
        pieces = each(pieces_of, model, recipe["batch_size"], data.length)
        gradients = each(lambda harden: harden.arguments.get("defence_steps", 0) if harden else 0, harden)
        samples = recipe["epochs"] * self._frame_count * data.length
        work_s = seconds(model, "training_us", samples) + seconds(model, "gradient_us", gradients * samples)
        weights = _TRAIN(
            each(Effort, work_s, pieces),
            network=network,
            frames=data.train(margin=margin),
            validation=data.validation(margin=margin),
            present=present,
            harden=harden,
            **recipe,
            pieces=pieces,
            precision=p.precision,
            seed=p.seed,
            replica=replica,
            start=start,
        )
        loaded = warm(
            "amc_tasks.learning.classifier:Classifier", network=network, weights=weights, precision=p.precision
        )
        return Trained(weights, loaded)

    def _recipe(self, model: Column, features: Column) -> dict[str, Column]:
        """Each setting along only the axes that change it."""

        def recipe(model: str, features: str, frames: int, batch_size: int | None) -> Recipe:
            own = Model.of(MODELS[model]).recipe or self._usual(model, features)
            for_steps = math.ceil(own.fewest_steps / math.ceil(frames / (batch_size or own.batch_size)))
            return replace(own, epochs=max(own.epochs, min(for_steps, _MOST_EPOCHS_FOR_STEPS)))

        defaults = each(recipe, model, features, self._frame_count, self._given["batch_size"])
        return {
            name: _squeezed(
                each(lambda given, default: given or default, given, each(attrgetter(name), defaults)), given
            )
            for name, given in self._given.items()
        }


def seconds(model: Column, work: str, samples: Column) -> Column:
    """A guess at one core's time for a network to do some `work`, a field of `Pace`, on so many samples."""
    return each(lambda name: getattr(Model.of(MODELS[name]).pace, work), model) * samples / _PACE_SAMPLES / 1e6


def pieces_of(model: str, batch_size: int, length: int) -> int:
    """Into how many a training batch is cut."""
    piece_samples = Model.of(MODELS[model]).piece_samples
    return max(1, min(batch_size, batch_size * length // piece_samples)) if piece_samples else 1


def _squeezed(column: Column, given: Column) -> Column:
    """Without the axes along which it is constant, unless the grid set it along them."""
    for dim in set(column.dims) - set(given.dims):
        if (column == column.isel({dim: 0})).all():
            column = column.isel({dim: 0})
    return column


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
