"""The parameters of `eavesdropper`."""

from amc_sweep import Option, Parameter
from amc_tasks.eavesdropper.eves.catalogue import EVES
from amc_tasks.eavesdropper.keys.catalogue import KEYS
from amc_tasks.models.catalogue import MODELS, Recipe
from amc_tasks.wiring import channels, classifiers, scoring, sources

SYNTHETIC = sources.Synthetic(
    ("BPSK", "QPSK", "8PSK", "PAM4", "QAM16", "QAM64", "CPFSK", "GFSK"), train_frames=6000, test_frames=500
)
RECIPE = Recipe(epochs=16, learning_rate=0.002, schedule="cosine")
TX_POWER_DB = 10
EVE_CAPTURE = 1800

_BOBS = {
    "shared": Option(None, "trained on unkeyed signals"),
    "retrained": Option(None, "trained further on what his inverse filter leaves"),
}
_PILOT_SHARE = Parameter.real("pilot_share", 0.2, "The pilots' share of Alice's energy", ge=0.001, le=0.9)
_ESTIMATES = {
    "given": Option(None, "he is told them, but for the errors that the grid sets"),
    "pilots": Option(None, "he finds them from a secret pilot on each side of a burst", (_PILOT_SHARE,)),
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
    Parameter.real(
        "alpha_hat_std", 0, "Spread of that ratio. Its error is Gaussian, and fresh for each burst", ge=0, le=1000
    ),
    Parameter.real("sync_error", 0, "Bob's lateness when he undoes a key. It may be a fraction", "samples"),
    Parameter.real("phase_error_deg", 0, "Bob's phase error when he undoes a key", "degree"),
    Parameter.choice("bob_estimates", "given", "How Bob knows his gain, timing and carrier", _ESTIMATES),
    Parameter.choice(
        "bob_inverse", "exact", "How Bob inverts a filter: a key's, or a channel's echoes", ("exact", "mmse")
    ),
    Parameter.real("eve_alpha", None, "Channel gain to Eve. In amplitude. Default: `alpha`", ge=1e-5, le=1e5),
    channels.parameter("awgn", "Fading. It is drawn for each burst, and apart for Bob and Eve"),
    Parameter.real(
        "carrier_offset", 0, "Carrier offset. Only a Bob with pilots corrects it", "cycles/sample", ge=-0.5, le=0.5
    ),
    Parameter.choice("eve", "best", "How Eve meets a key", EVES),
    Parameter.integer(
        "eve_capture",
        None,
        f"Unlabelled frames that an `estimating` Eve records first. "
        f"Default: {EVE_CAPTURE:,}, or fewer where training frames are few",
        "frames",
        ge=1,
        le=10**7,
    ),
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
