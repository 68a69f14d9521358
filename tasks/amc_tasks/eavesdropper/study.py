"""Wires the `eavesdropper` study."""

from typing import Any

from amc_sweep import ArtifactStage, Column, Settings, Study, TableStage, Variable, bind, each, only, warm
from amc_tasks import wiring
from amc_tasks.eavesdropper import powers
from amc_tasks.eavesdropper.keys.catalogue import ADDITIVE, FIR, Key
from amc_tasks.eavesdropper.parameters import EPOCHS, PARAMETERS, SYNTHETIC
from amc_tasks.sources import Sources, snr_range

_HERE = "amc_tasks.eavesdropper"
_POWERS, _ERRORS = ("signal_db", "key_db"), ("ratio", "phase_error_deg", "sync_error")
_CRAFT = ArtifactStage(
    "craft", f"{_HERE}.crafting:craft", gpu=True, scales_with=("key_steps", "key_restarts", "length")
)
_EVE = TableStage("eve", f"{_HERE}.eve:listen", _POWERS, gpu=True, scales_with=wiring.SCALES_WITH_FRAMES)
_BOB = TableStage("bob", f"{_HERE}.bob:receive", _POWERS + _ERRORS, gpu=True, scales_with=wiring.SCALES_WITH_FRAMES)
_FLOOR = TableStage("floor", f"{_HERE}.floor:check", (*_POWERS, *_ERRORS, "snr_min_db"))


def wire(p: Settings) -> dict[str, Variable]:
    data = Sources(p, SYNTHETIC, lambda snr_db: bind("amc_tasks.signals.generator:clean"), unit_power=True)
    classes, kind = data.classes, p.options("attack")
    channel = {"k_factor": None, "carrier_offset": 0}
    link = bind(f"{_HERE}.link:Link", scheme=None, **channel)
    present = bind(f"{_HERE}.practice:present", link=link, snr_db=snr_range(p, "train_snr_db"), undo=False)
    shared = wiring.train(
        p, p.pick("model"), data.train(), data.validation(), p.default("epochs", EPOCHS), present=present
    )

    margin = each(lambda kind: kind.margin, kind)
    craft_on = {"classifier": shared.classifier, "frames": data.train(margin=margin, most=p.craft_frames)}
    key = each(
        _craft, kind, attack=p.pick("attack"), **craft_on, scope=p.key_scope, snr_db=p.design_snr_db, seed=p.seed
    )
    scheme = each(lambda kind, key: key and warm(f"{kind.scheme}:Scheme", key=key), kind, key)
    is_additive = each(lambda kind: bool(kind.code) and kind.scheme == ADDITIVE, kind)
    split = powers.split(p, is_additive)

    def link_to(listener: str, is_keyed: Column) -> Column:
        frames = data.test(margin=margin)
        return warm(
            f"{_HERE}.link:Link",
            frames=frames,
            scheme=only(scheme, is_keyed),
            listener=listener,
            **channel,
            seed=p.seed,
        )

    # A key with no power is no key.
    hearing = warm(f"{_HERE}.eve:Hearing", link=link_to("eve", ~is_additive | split.has_overlay))
    eve = _EVE(classifier=shared.classifier, hearing=hearing, half_width=p.ci_half_width, **split.received(p.alpha))

    # Nor, to Bob, is a key that he subtracts exactly.
    at_bob: dict[str, Column] = split.received(p.alpha) | dict.fromkeys(_ERRORS)
    bob_is_keyed = ~is_additive
    if is_additive.any():
        errors: dict[str, Column] = dict(
            zip(_ERRORS, (p.alpha_hat_ratio, p.phase_error_deg % 360, p.sync_error), strict=True)
        )
        errs = split.has_overlay & ((errors["ratio"] != 1) | (errors["phase_error_deg"] != 0) | (p.sync_error != 0))
        at_bob |= {name: column.where(errs) for name, column in (errors | {"key_db": at_bob["key_db"]}).items()}
        bob_is_keyed = bob_is_keyed | errs
    recovery = warm(f"{_HERE}.bob:Recovery", link=link_to("bob", bob_is_keyed))
    bob = _BOB(classifier=shared.classifier, recovery=recovery, half_width=p.ci_half_width, **at_bob)
    floor = _FLOOR(scheme=only(scheme, bob_is_keyed), snr_min_db=p.snr_min_db, **at_bob)

    longest_filter = int(p.taps.where(each(lambda kind: kind.scheme == FIR, kind), 1).fillna(1).max())
    by_tap = {"modulation": classes, "tap": range(longest_filter)}
    by_sample = {"modulation": classes, "sample": range(int(data.length.max()))}
    return {
        **wiring.score_variables(eve, "eve_", "Eve's", classes),
        **wiring.score_variables(bob, "bob_", "Bob's", classes),
        "signal_power_db": Variable(split.signal_db, None, "Power of the signal, P_s", "dB"),
        "key_power_db": Variable(split.key_db, None, "Power of the additive key, P_d", "dB"),
        "bob_snr_db": Variable(bob, "snr_db", "Bob's SNR", "dB"),
        "bob_inband_snr_db": Variable(bob, "inband_snr_db", "Bob's SNR after the matched filter", "dB"),
        "bob_expected_snr_db": Variable(floor, "expected_snr_db", "Bob's SNR in closed form", "dB"),
        "meets_snr_min": Variable(floor, "meets", "Whether Bob's SNR meets the floor"),
        "key_taps": Variable(key, "taps", "Filter key, with its power scale", inner=by_tap, dtype="complex128"),
        "key_waveform": Variable(key, "waveform", "Additive key", inner=by_sample, dtype="complex128"),
        "zero_radius": Variable(key, "zero_radius", "Largest magnitude of the filter's zeros"),
        "inverse_stable": Variable(key, "inverse_stable", "Whether the filter's inverse is stable"),
        **wiring.training_variables(shared.weights, p.epochs, classes),
    }


def _craft(kind: Key, attack: Any, **arguments: Any) -> Any:
    return attack and _CRAFT(attack=attack, finish=bind(f"{kind.scheme}:finish"), **arguments)


STUDY = Study(
    "eavesdropper",
    "Alice hides her modulation from Eve with an additive or filter key, which Bob undoes (Berian et al.).",
    PARAMETERS,
    wire,
    figures="amc_tasks.figures.eavesdropper:draw",
    starter={
        "attack": "[none, noise, fgsm, rtgaf]",
        "tx_power_db": "{start: 0, stop: 20, step: 4}",
        "modulations": "[BPSK, QPSK, PAM4, GFSK]",
        "train_frames": "2000",
        "test_frames": "200",
        "epochs": "6",
    },
)
