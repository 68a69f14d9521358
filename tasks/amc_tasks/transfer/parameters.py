"""The parameters of `transfer`."""

from dataclasses import replace

from amc_sweep import Option, Parameter
from amc_tasks.models.catalogue import MODELS, Recipe
from amc_tasks.transfer.attacks.catalogue import ATTACKS
from amc_tasks.transfer.defences.catalogue import DEFENCES
from amc_tasks.wiring import channels, classifiers, scoring, sources

SYNTHETIC = sources.Synthetic(("CPFSK", "GFSK", "PAM4", "QPSK"), train_frames=4200, test_frames=900)
SYNTHETIC_SNR_DB = (41, 41)  # the true SNR of RadioML 2016's label 18
BUDGET = 0.02
_PAPER = Recipe(epochs=75, learning_rate=0.001, schedule="constant")

_SOURCES = {
    "iq": Option(None, "an undefended model on IQ, as in the paper; white box for an undefended IQ target"),
    "dft": Option(None, "an undefended model on DFT features"),
    "self": Option(None, "white box: the target itself, through its DFT and its defence"),
    "twin": Option(
        None, "the control: the target's recipe, defence and split, with other initial weights and batch order"
    ),
}

PARAMETERS = [
    Parameter.choice("features", "iq", "The target's input", ("iq", "dft")),
    Parameter.choice("source", "iq", "The model whose gradients the attacker uses", _SOURCES),
    Parameter.choice("source_model", None, "Architecture of an `iq` or `dft` source. Default: the target's", MODELS),
    Parameter.choice("defence", "none", "The target's defence", DEFENCES),
    Parameter.choice("attack", "none", "The attack", ATTACKS),
    Parameter.real("budget", None, f"Perturbation's L2 norm. In the data's own units. Default: {BUDGET}", ge=0),
    Parameter.real("psr_db", None, "Perturbation's power over the frame's. Instead of `budget`", "dB", ge=-200, le=100),
    Parameter.real(
        "test_snr_db",
        None,
        "SNR of the test frames. For a recording, their label. Default: as in training",
        "dB",
        ge=-200,
        le=200,
    ),
    channels.parameter("radioml", "The channel that synthetic frames have come through"),
    *sources.parameters(SYNTHETIC),
    *classifiers.parameters("cnn", _PAPER, input_scaling="constant", epochs_note=", or 150 for `rnn` on `iq`"),
    *scoring.PARAMETERS,
]


def paper_recipe(model: str, features: str) -> Recipe:
    return replace(_PAPER, epochs=150) if (model, features) == ("rnn", "iq") else _PAPER
