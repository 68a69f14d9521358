"""Wires Alice: the key that she crafts, how she applies it, and how she splits her power."""

from amc_sweep import ArtifactStage, Column, Settings, Variable, attribute, bind, either, first_given, only, warm
from amc_tasks.eavesdropper import efforts, powers
from amc_tasks.eavesdropper.pilot_layout import SLOT
from amc_tasks.wiring.classifiers import Trained
from amc_tasks.wiring.sources import Sources

_CRAFT = ArtifactStage(
    "craft", "amc_tasks.eavesdropper.crafting:craft", gpu=True, kept=True, sized_by=("craft_frames",)
)


class Alice:
    """`scheme` applies and undoes her key. `sent` is the same, but has no value where the key gets no power.

    `kind` is the key's, and `pilot_share` has no value where she sends no pilots.
    """

    def __init__(self, p: Settings, data: Sources, against: Trained, least_margin: Column) -> None:
        self._p, self._data, entry, propose = p, data, p.options("attack"), p.pick("attack")
        self.margin = attribute(entry, "margin").clip(min=least_margin)
        self.kind, self.is_additive = attribute(entry, "kind"), attribute(entry, "is_additive")
        p.pick("bob_estimates")  # records `pilot_share`
        self.pilot_share = p.passed_to("bob_estimates", "pilot_share")
        self.span = data.length + 2 * self.margin
        self.period = self.span + 2 * SLOT * self.pilot_share.notnull()  # from one burst to the next
        self.powers = powers.split(p, self.is_additive, self.pilot_share)

        module, crafted_on = attribute(entry, "scheme"), attribute(entry, "crafted_on")
        frames = data.train(margin=self.margin, most=either(crafted_on == "nothing", 1, p.craft_frames))
        scope = either(attribute(entry, "always_universal"), "universal", p.key_scope)
        crafted = _CRAFT(
            efforts.crafting(p, data, frames, scope),
            propose=propose,
            finish=bind(module + ":finish"),
            classifier=either(crafted_on == "classifier", against.classifier, None),
            frames=frames.frames,
            scope=scope,
            snr_db=either(crafted_on == "classifier", p.design_snr_db, None),
            seed=p.seed,
        )
        self.key = only(crafted, propose)
        self.scheme = only(warm(module + ":Scheme", key=self.key), propose)
        self.sent = only(self.scheme, ~self.is_additive | self.powers.has_overlay)

    def variables(self) -> dict[str, Variable]:
        p, key = self._p, self.key

        def along(field: str, long_name: str, dim: str, size: Column) -> Variable:
            inner = {"modulation": self._data.classes, dim: range(int(size.max()))}
            return Variable(key, field, long_name, inner=inner, dtype="complex128")

        taps, poles = (first_given(p.passed_to("attack", name), getattr(p, name), 1) for name in ("taps", "poles"))
        return {
            "signal_power_db": Variable(self.powers.signal_db, None, "Power of the signal, P_s", "dB"),
            "key_power_db": Variable(self.powers.key_db, None, "Power of the additive key, P_d", "dB"),
            "pilot_power_db": Variable(self.powers.pilot_db, None, "The pilots' part of Alice's budget", "dB"),
            "air_time": Variable(self.period / self.span, None, "Time on the air, over that of the signal alone"),
            "key_taps": along("taps", "Filter key, with its power scale", "tap", taps),
            "key_waveform": along("waveform", "Additive key", "sample", self._data.length),
            "key_poles": along("poles", "Poles of the all-pass key", "pole", poles),
            "zero_radius": Variable(key, "zero_radius", "Largest magnitude of the filter's zeros"),
            "inverse_stable": Variable(key, "inverse_stable", "Whether the filter's inverse is stable"),
        }
