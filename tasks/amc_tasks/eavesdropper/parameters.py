"""The parameters of `eavesdropper`."""

from amc_sweep import Option, Parameter
from amc_tasks.eavesdropper.keys.catalogue import KEYS
from amc_tasks.models.catalogue import MODELS, Recipe
from amc_tasks.wiring import channels, classifiers, scoring, sources

SYNTHETIC = sources.Synthetic(
    ("BPSK", "QPSK", "8PSK", "PAM4", "QAM16", "QAM64", "CPFSK", "GFSK"), train_frames=6000, test_frames=500
)
RECIPE = Recipe(epochs=16, learning_rate=0.002, schedule="cosine")
TX_POWER_DB = 10


_EVES = {
    "naive": Option(None, "trained on unkeyed signals"),
    "retrained": Option(None, "trained further, for as long again, on keyed signals"),
    "equalising": Option(None, "as `retrained`, behind a blind constant-modulus equaliser"),
}
_BOBS = {
    "shared": Option(None, "trained on unkeyed signals"),
    "retrained": Option(None, "trained further on what his inverse filter leaves"),
}


def _decibels(name: str, default: float | None, meaning: str) -> Parameter:
    return Parameter.real(name, default, meaning, "dB", ge=-100, le=100)


PARAMETERS = [
    Parameter.choice("attack", "none", "Alice's key", KEYS),
    Parameter.choice(
        "key_scope",
        "universal",
        "Key scope. `per_class` gives Bob the right class's key for free, though the class is what he must find",
        ("universal", "per_class"),
    ),
    _decibels("tx_power_db", None, f"Transmit power over the noise. Alice's whole budget, P_T. Default: {TX_POWER_DB}"),
    _decibels("power_above_floor_db", None, "Transmit power over what Bob needs. Instead of `tx_power_db`"),
    _decibels("snr_min_db", 0, "The SNR that Bob needs"),
    Parameter.real("alpha", 1, "Channel gain. In amplitude, from Alice to Bob", ge=1e-5, le=1e5),
    Parameter.real("alpha_hat_ratio", 1, "Bob's estimate of alpha, over alpha", ge=0, le=1000),
    Parameter.real("sync_error", 0, "Lateness of Bob's subtraction. It may be a fraction", "samples"),
    Parameter.real("phase_error_deg", 0, "Phase error of Bob's subtraction", "degree"),
    Parameter.real("eve_alpha", None, "Channel gain to Eve. In amplitude. Default: `alpha`", ge=1e-5, le=1e5),
    channels.parameter("awgn", "Fading. It is drawn for each burst, and apart for Bob and Eve"),
    Parameter.real("carrier_offset", 0, "Carrier offset that no listener corrects", "cycles/sample", ge=-0.5, le=0.5),
    Parameter.choice("eve", "naive", "How Eve meets a key", _EVES),
    Parameter.choice("eve_model", None, "Eve's architecture. Default: `model`, which Alice crafts against", MODELS),
    Parameter.integer("eve_frames", 1, "Frames that Eve hears for each answer", "frames", ge=1),
    Parameter.choice("bob", "shared", "Bob's classifier", _BOBS),
    _decibels("design_snr_db", 10, "The SNR at which keys are crafted. One key then serves every power"),
    Parameter.integer("craft_frames", 500, "Training frames of each class that a key is crafted on", "frames", ge=1),
    Parameter.real(
        "train_snr_db", (-2, 20), "`[low, high]`: the SNRs that classifiers train on", "dB", ge=-100, le=100
    ).as_list(2, 2),
    *sources.parameters(SYNTHETIC),
    *classifiers.parameters("compact", RECIPE, input_scaling="frame"),
    *scoring.PARAMETERS,
]
