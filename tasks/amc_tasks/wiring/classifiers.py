"""Wires the training of a classifier, and the variables that report on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from amc_sweep import (
    ArtifactStage,
    Column,
    Effort,
    Option,
    Parameter,
    Settings,
    Value,
    Variable,
    attribute,
    bind,
    each,
    either,
    first_given,
    only,
    refusal,
    warm,
)
from amc_sweep.wiring.columns import as_column
from amc_tasks.models.catalogue import COMPACT_RECIPE, MODELS, Model, Recipe
from amc_tasks.wiring import bulk
from amc_tasks.wiring.frame_source import SIZED_BY
from amc_tasks.wiring.own_models import is_own, read_own_model
from amc_tasks.wiring.sources import SYNTHETIC, FrameSet, Sources

__all__ = ["Trained", "Trainer", "parameters"]

_TRAIN = ArtifactStage(
    "train",
    "amc_tasks.learning.training:fit",
    gpu=True,
    trains=True,
    timings=("epoch_seconds",),
    rebuilt_by=("network",),
    sized_by=("train_frames", "batch_size", *SIZED_BY),
)
TESTS_SIZED_BY = ("test_frames", "a defence's draws", *SIZED_BY)
_RECIPE = ("epochs", "learning_rate", "schedule", "optimiser", "batch_size")
_MOST_EPOCHS_FOR_STEPS = 100
_COPIES_OF_WEIGHTS = 28  # the optimiser's and the best epoch's, and a checkpoint of them on its way to storage
_COPIES_AT_WORK = 8  # of a classifier's weights, in each precision and layout
_SAMPLES_AT_ONCE, _ACTIVATIONS_AT_ONCE_BYTES, _LOGITS = 2**18, 8e7, 8
_PIECES_AT_ONCE = 8
_PACE_SAMPLES = 128  # in the frames for which a `Pace` is given


def parameters(model: str, usual: Recipe, input_scaling: str, epochs_note: str = "") -> list[Parameter]:
    """The classifier's parameters, with a study's defaults. `usual` is the recipe of a model with none of its own."""

    def defaults(name: str) -> str:
        recipes = {model: _entry(model).recipe or usual for model in ("compact", "lstm2")}
        own = [
            f"{getattr(r, name)} for `{model}`, "
            for model, r in recipes.items()
            if getattr(r, name) != getattr(usual, name)
        ]
        return f"Default: {''.join(own)}{'and otherwise ' * bool(own)}{getattr(usual, name)}"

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
        Parameter.choice(
            "model", model, "The classifier's architecture. It can also name an entry of `models`", MODELS
        ),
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
    ]


@dataclass(frozen=True)
class Trained:
    """Columns of a training's artifact, of the `Classifier` built from it, and of its model's name.

    `passes` is how often the classifier runs a network for one answer, as a random defence does for each draw.
    """

    weights: Column
    classifier: Column
    model: Column
    passes: Value = 1


class Trainer:
    """Wires trainings. Each follows the grid and, where that is silent, its own model's recipe.

    Args:
        p: The settings of a study that has `parameters(…)`.
        data: Its frames.
        usual: The recipe of a model that has none of its own, or a function from its name and features to that.
        features: Those for which the result records `model`'s recipe.
    """

    def __init__(
        self, p: Settings, data: Sources, usual: Recipe | Callable[[str, str], Recipe], features: Value = "iq"
    ) -> None:
        self._p, self._data, self._usual = p, data, usual
        self._frame_count = data.train().samples // data.length
        p.pick("model")  # records its own parameters' defaults
        recipe, own = self._recipe(p.model, features), is_own(p, p.model)
        for name, chosen in recipe.items():
            p.default(name, only(chosen, ~own) if own.any() else chosen)
        self._most_epochs = int(recipe["epochs"].max())

    def train(
        self,
        model: Column,
        features: Value = "iq",
        margin: Value = 0,
        present: Value = None,
        harden: Value = None,
        hardening_gradients: Value = 0,
        replica: Value = 0,
        start: Value = None,
        own_architecture: Value = None,
    ) -> Trained:
        """One training for each distinct set of arguments.

        Args:
            model: Its name in the catalogue.
            features: "iq" or "dft".
            margin: Of the frames that `present` gets.
            present: A bound function `(frames, stream) -> samples`, which gives each epoch fresh noise.
            harden: A defence's bound `training` function, which takes about `hardening_gradients` for each frame.
            replica: Another number gives other initial weights and another order of batches.
            start: The weights to go on from.
            own_architecture: A bound one in place of `model`'s, whose recipe it keeps. Its input is not scaled.
        """
        p, data, recipe = self._p, self._data, self._recipe(model, features)
        architecture = either(own_architecture, own_architecture, p.pick("model", model))
        scaling = either(own_architecture, "none", p.input_scaling)
        network = bind(
            "amc_tasks.models.network:Network", architecture=architecture, features=features, scaling=scaling
        )
        pieces = each(pieces_of, model, recipe["batch_size"], data.length)
        samples = recipe["epochs"] * self._frame_count * data.length
        work_s = seconds(model, "training_us", samples) + seconds(
            model, "gradient_us", first_given(hardening_gradients, 0) * samples
        )
        frames, validation = data.train(margin=margin), data.validation(margin=margin)
        weights_bytes = bulk.weights_bytes(model, data.length)
        batch_samples = each(min, recipe["batch_size"], self._frame_count) * data.length
        batch_samples = batch_samples * (_PIECES_AT_ONCE / pieces).clip(max=1)
        memory_bytes = (
            frames.memory_bytes * either(p.data == SYNTHETIC, 1, 2)  # a recording's are read as one file
            + validation.memory_bytes * either(harden, 3, 2)
            + weights_bytes * (_COPIES_OF_WEIGHTS + pieces)
            + bulk.activations_bytes(model, batch_samples)
        )
        weights = _TRAIN(
            each(Effort, work_s, pieces, memory_bytes, weights_bytes),
            network=network,
            frames=frames.frames,
            validation=validation.frames,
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
        if not (own := is_own(p, model)).any():
            return Trained(weights, loaded, model)
        needs = each(_needs_training, features, harden, replica, start)
        return Trained(only(weights, ~own), either(own, self._came_trained(only(model, own), needs), loaded), model)

    def _came_trained(self, model: Column, needs_training: Column) -> Column:
        def classifier(name: str | None, need: str | None, sample: Value, precision: str) -> Column | None:
            if name and need:
                return refusal(f"{name} comes trained, and is never trained or changed, so it cannot {need}", "model")
            return read_own_model(self._p, name).classifier(self._data.classes, sample, precision) if name else None

        return each(classifier, model, needs_training, self._data.for_checking(), self._p.precision)

    def variables(self, trained: Trained) -> dict[str, Variable]:
        """The curves of a training of `model`."""
        weights, by_epoch = trained.weights, {"epoch": range(1, self._most_epochs + 1)}
        return {
            "train_accuracy": Variable(weights, "train_accuracy", "Training accuracy", inner=by_epoch),
            "validation_accuracy": Variable(weights, "validation_accuracy", "Validation accuracy", inner=by_epoch),
            "epoch_seconds": Variable(weights, "epoch_seconds", "Time for an epoch", "s", by_epoch),
            "best_epoch": Variable(weights, "best_epoch", "Epoch whose weights were kept"),
            "train_count": Variable(
                weights, "train_count", "Training frames", "frames", {"modulation": self._data.classes}
            ),
        }

    def _recipe(self, model: Column, features: Value) -> dict[str, Column]:
        """Each setting along only the axes that change it."""

        def recipe(model: str, features: str, frames: int, batch_size: int | None) -> Recipe:
            usual = self._usual if isinstance(self._usual, Recipe) else self._usual(model, features)
            own = _entry(model).recipe or usual
            for_steps = math.ceil(own.fewest_steps / math.ceil(frames / (batch_size or own.batch_size)))
            return replace(own, epochs=max(own.epochs, min(for_steps, _MOST_EPOCHS_FOR_STEPS)))

        defaults = each(recipe, model, features, self._frame_count, self._p.batch_size)
        given = {name: getattr(self._p, name) for name in _RECIPE}
        return {name: _squeezed(first_given(own, attribute(defaults, name)), own) for name, own in given.items()}


def _needs_training(features: str, harden: Value, replica: int, start: Value) -> str | None:
    needs = {
        "be given DFT features": features != "iq",
        "be trained for a defence": harden,
        "be retrained for a key": start,
        "have a twin": replica,
    }
    return next((need for need, is_asked in needs.items() if is_asked), None)


def _entry(name: str) -> Model:
    """A grid's own model is taken to be of middling size and speed."""
    return Model.of(MODELS.get(name, Option(None, "")))


def testing_bytes(trained: Trained, frames: FrameSet, copies: Value, gradients: bool = False) -> Column:
    """A guess at the memory of a cell that holds so many copies of some frames, and runs a classifier on them."""
    samples = each(max, frames.length, each(min, frames.samples, _SAMPLES_AT_ONCE))
    activations = bulk.activations_bytes(trained.model, samples).clip(max=_ACTIVATIONS_AT_ONCE_BYTES)
    activations = each(max, activations, bulk.activations_bytes(trained.model, frames.length))
    noise_and_logits = (
        3 * bulk.SAMPLE_BYTES * (samples if gradients else frames.length + frames.samples / frames.length * _LOGITS)
    )
    each_pass = noise_and_logits + activations * gradients
    held = frames.memory_bytes * as_column(copies) + _COPIES_AT_WORK * bulk.weights_bytes(trained.model, frames.length)
    return held + activations + as_column(trained.passes) * each_pass


def seconds(
    model: Value, work: Literal["training_us", "gradient_us", "decision_us"], samples: Column | float
) -> Column:
    """A guess at one core's time for a network to do some `work`, a field of `Pace`, on so many samples."""
    return each(lambda name: getattr(_entry(name).pace, work), model) * samples / _PACE_SAMPLES / 1e6


def pieces_of(model: str, batch_size: int, length: int) -> int:
    """Into how many a training batch is cut."""
    piece_samples = _entry(model).piece_samples
    return max(1, min(batch_size, batch_size * length // piece_samples)) if piece_samples else 1


def _squeezed(column: Column, given: Column) -> Column:
    """Without the axes along which it is constant, unless the grid set it along them."""
    for dim in set(column.dims) - set(given.dims):
        if (column == column.isel({dim: 0})).all():
            column = column.isel({dim: 0})
    return column
