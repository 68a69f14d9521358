"""The keys that `attack` can name. A plugin adds its own to KEYS."""

from dataclasses import dataclass

from amc_sweep import Option, Parameter

__all__ = ["ADDITIVE", "ALLPASS", "FIR", "HOPPING", "KEYS", "MIXING", "Key"]

_SCHEMES = "amc_tasks.eavesdropper.schemes"
ADDITIVE, FIR, ALLPASS, HOPPING, MIXING = (
    f"{_SCHEMES}.{name}" for name in ("additive", "fir", "allpass", "hopping", "mixing")
)
KINDS = ("none", "additive", "fir", "allpass", "block")
_KEYS = "amc_tasks.eavesdropper.keys"


@dataclass(frozen=True, eq=False)
class Key(Option):
    """A way to craft Alice's key. Its function is `(design, **parameters) -> dict of arrays`; see `Design`.

    It only proposes: its scheme then scales the key to Alice's power.

    Attributes:
        scheme: The module that applies and undoes it. For `ADDITIVE` the function returns a complex `waveform` of a
            frame's length, for `FIR` complex `taps`, and for `ALLPASS` complex `poles`.
        margin: Samples of the burst before and after the classified frame.
        always_universal: Whether `key_scope` does not apply, so that Bob is never told the class.
        crafted_on: What the key depends on: a "classifier" and the frames, the "frames" alone, or "nothing". Only the
            first gets a classifier and an SNR in its `Design`.
    """

    scheme: str = ADDITIVE
    margin: int = 128
    always_universal: bool = False
    crafted_on: str = "classifier"

    @property
    def kind(self) -> str:
        """One of KINDS. A "block" key works on a burst as a whole, and any scheme of a plugin's is taken to."""
        kinds = {ADDITIVE: "additive", FIR: "fir", ALLPASS: "allpass"}
        return "none" if self.code is None else kinds.get(self.scheme, "block")

    @property
    def is_additive(self) -> bool:
        """Whether it is added to the signal, and so takes a share of Alice's power."""
        return self.kind == "additive"


BETA = Parameter.real("beta", 0.5, "The filter's constraint: its first tap, or the radius of its roots", gt=0, le=1)
TAPS = Parameter.integer("taps", 5, "The filter's length", ge=2, le=64)
KEY_STEPS = Parameter.integer("key_steps", 150, "Adam steps in training a key", ge=1)
KEY_RESTARTS = Parameter.integer("key_restarts", 4, "Random starts in training a key. The best is kept", ge=1, le=256)
KEY_OBJECTIVE = Parameter.choice(
    "key_objective",
    "cross_entropy",
    "What a trained key raises. `error_rate` is softened, and ignores frames that are already far wrong",
    ("cross_entropy", "error_rate"),
)
ASCENT = (KEY_STEPS, KEY_RESTARTS, KEY_OBJECTIVE)
POLES = Parameter.integer("poles", 16, "Poles of the all-pass filter", ge=1, le=64)
HOP_BAND = Parameter.real(
    "hop_band",
    0.085,
    "Band in which a hop also shuffles frequencies. Its half-width; 0 hops the phases alone",
    "cycles/sample",
    ge=0,
    le=0.5,
)
MIX_BAND = Parameter.real(
    "mix_band", 0.077, "Band that is kept and mixed. Its half-width", "cycles/sample", ge=0.02, le=0.24
)

KEYS: dict[str, Option] = {
    "none": Key(None, "all power goes to the signal", always_universal=True, crafted_on="nothing"),
    "noise": Key(f"{_KEYS}.noise:white", "additive, white and Gaussian: a control", crafted_on="nothing"),
    "inband_noise": Key(
        f"{_KEYS}.noise:inband", "additive and Gaussian, with the signals' spectrum: a control", crafted_on="frames"
    ),
    "fgm": Key(f"{_KEYS}.gradient:fgm", "additive, the principal direction of the loss gradients"),
    "fgsm": Key(f"{_KEYS}.gradient:fgsm", "additive, the principal direction of the gradients' signs"),
    "fgfm": Key(f"{_KEYS}.fgfm:craft", "a filter, one gradient step from a pure delay", (TAPS,), FIR),
    "ugaf": Key(f"{_KEYS}.gaf:unconstrained", "a filter with freely trained taps", (TAPS, *ASCENT), FIR),
    "ftcgaf": Key(
        f"{_KEYS}.gaf:first_tap_constrained",
        "a trained filter of unit norm whose first tap is `beta`",
        (BETA.with_default(0.9), TAPS, *ASCENT),
        FIR,
    ),
    "rtgaf": Key(
        f"{_KEYS}.gaf:root_training", "a trained filter with zeros within radius `beta`", (BETA, TAPS, *ASCENT), FIR
    ),
    "random_filter": Key(
        f"{_KEYS}.random_filter:craft",
        "a filter with random zeros within radius `beta`: a control",
        (BETA, TAPS),
        FIR,
        always_universal=True,
        crafted_on="frames",
    ),
    "allpass": Key(
        f"{_KEYS}.allpass:craft",
        "a trained all-pass filter with poles within radius `beta`",
        (BETA.with_default(0.97), POLES, KEY_STEPS, KEY_RESTARTS, KEY_OBJECTIVE.with_default("error_rate")),
        ALLPASS,
        margin=512,
        always_universal=True,
    ),
    "hopping": Key(
        f"{_KEYS}.secret:hopping",
        "a fresh filter for each burst, from the shared secret",
        (HOP_BAND,),
        HOPPING,
        always_universal=True,
        crafted_on="nothing",
    ),
    "mixing": Key(
        f"{_KEYS}.secret:mixing",
        "each burst cut to a band, levelled, and turned by a fresh unitary map from the shared secret",
        (MIX_BAND,),
        MIXING,
        always_universal=True,
        crafted_on="frames",
    ),
}
