"""The architectures that `model` can name. A plugin adds its own to MODELS."""

from dataclasses import dataclass, replace

from amc_sweep import Option, Parameter

__all__ = ["MODELS", "Model", "Pace", "Recipe"]


@dataclass(frozen=True)
class Recipe:
    """How a network is trained where the grid does not say. All but `fewest_steps` are parameters of a grid."""

    epochs: int
    learning_rate: float
    schedule: str
    optimiser: str = "adam"
    batch_size: int = 64
    fewest_steps: int = 0  # with few frames, epochs are added until the training has this many


@dataclass(frozen=True)
class Pace:
    """Microseconds for a frame of 128 samples on one AVX2 core: a guess, for the estimates of time."""

    training_us: float = 300.0
    gradient_us: float = 200.0
    decision_us: float = 60.0


@dataclass(frozen=True, eq=False)
class Model(Option):
    """An architecture. Its function is `(length, classes, **parameters) -> torch.nn.Module`.

    The module maps float features (batch, length, 2) to logits (batch, classes).

    Attributes:
        piece_samples: A training batch is cut into pieces of this many samples, which cores can share. None keeps it
            whole, as layers must that look across a batch or draw random numbers, such as BatchNorm and nn.Dropout.
        recipe: Its own defaults for training. None for the study's.
        pace: A guess at its speed.
    """

    piece_samples: int | None = None
    recipe: Recipe | None = None
    pace: Pace = Pace()


DROPOUT = Parameter.real("dropout", 0.2, "The share of units dropped in training", ge=0, lt=1)
COMPACT_RECIPE = Recipe(8, 0.03, "cosine", "muon", batch_size=256, fewest_steps=800)


def _model(name: str, help: str, dropout: float, piece_samples: int, pace: Pace) -> Model:
    return Model(f"amc_tasks.models.{name}:build", help, (DROPOUT.with_default(dropout),), piece_samples, pace=pace)


MODELS: dict[str, Option] = {
    "compact": replace(
        _model(
            "compact",
            "envelopes of 16 complex filters, then two convolutions of 48 maps",
            0.0,
            2**14,
            Pace(40, 28, 8),
        ),
        recipe=COMPACT_RECIPE,
    ),
    "fcnn": _model("fcnn", "dense layers of 256, 128 and 128 units", 0.2, 2**15, Pace(13, 8, 4)),
    "cnn": _model("cnn", "convolutions of 256 and 64 maps, then 128 units", 0.2, 2**11, Pace(540, 260, 68)),
    "rnn": _model("rnn", "an LSTM of 75 units, then 128 dense ones", 0.0, 2**12, Pace(430, 400, 100)),
    "crnn": _model("crnn", "convolutions of 128 and 64 maps, then an LSTM of 32", 0.0, 2**12, Pace(450, 330, 120)),
    "resnet": _model("resnet", "residual stacks of 32 maps, then two dense layers", 0.2, 2**12, Pace(280, 170, 70)),
    "vtcnn2": _model("vtcnn2", "convolutions of 256 and 80 maps, then 256 units", 0.5, 2**11, Pace(1500, 800, 350)),
    "lstm2": Model(
        "amc_tasks.models.lstm2:build",
        "two LSTMs of 128, on amplitude and phase",
        (),
        2**11,
        recipe=Recipe(20, 0.01, "cosine", "muon", batch_size=128),  # under Adam it often stays near chance
        pace=Pace(2300, 1800, 600),
    ),
    "awn": Model(
        "amc_tasks.models.awn:build",
        "two convolutions of 64 maps, a learnt wavelet step and attention",
        (DROPOUT.with_default(0.5),),
        pace=Pace(600, 400, 200),
    ),
    "mcldnn": _model(
        "mcldnn", "convolutions on IQ, I and Q, then two LSTMs of 128", 0.5, 2**11, Pace(3600, 2700, 1000)
    ),
    "cumulants": Model(
        "amc_tasks.models.cumulants:build",
        "a linear rule on cumulants up to the sixth order: a classical control",
        recipe=Recipe(8, 0.1, "cosine", batch_size=128, fewest_steps=800),
        pace=Pace(20, 40, 15),
    ),
}
