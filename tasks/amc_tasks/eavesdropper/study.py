"""Wires the `eavesdropper` study."""

from collections.abc import Sequence
from typing import Any

from amc_sweep import (
    ArtifactStage,
    Column,
    Effort,
    InputError,
    Settings,
    Study,
    TableStage,
    Variable,
    bind,
    each,
    only,
    warm,
)
from amc_tasks.eavesdropper import efforts, powers
from amc_tasks.eavesdropper.keys.catalogue import ADDITIVE, Key
from amc_tasks.eavesdropper.listeners import Listeners
from amc_tasks.eavesdropper.parameters import PARAMETERS, SYNTHETIC
from amc_tasks.wiring import classifiers
from amc_tasks.wiring.sources import Sources

_HERE = "amc_tasks.eavesdropper"
_POWERS, _ERRORS = ("signal_db", "key_db"), ("ratio", "phase_error_deg", "sync_error")
_CRAFT = ArtifactStage("craft", f"{_HERE}.crafting:craft", gpu=True)
_EVE = TableStage("eve", f"{_HERE}.eve:listen", _POWERS, gpu=True)
_BOB = TableStage("bob", f"{_HERE}.bob:receive", _POWERS + _ERRORS, gpu=True)
_FLOOR = TableStage("floor", f"{_HERE}.floor:check", (*_POWERS, *_ERRORS, "snr_min_db"))
_EMISSION = TableStage("emission", f"{_HERE}.emission:measure", ("key_over_signal_db",))


def wire(p: Settings) -> dict[str, Variable]:
    data = Sources(p, SYNTHETIC, lambda snr_db: bind("amc_tasks.signals.generator:clean"), unit_power=True)
    if (p.eve_frames > p.test_frames).any():
        raise InputError("eve_frames must not exceed test_frames; raise test_frames", "eve_frames")
    if p.given("data_snr_db") and data.is_synthetic.all():
        p.notes.append("data_snr_db selects from a recording, and does nothing here; training's SNRs are train_snr_db")
    listeners, kind = Listeners(p, data), p.options("attack")
    margin = each(lambda kind: kind.margin, kind)
    is_additive = each(lambda kind: bool(kind.code) and kind.scheme == ADDITIVE, kind)
    split, test = powers.split(p, is_additive), data.test(margin=margin)

    attack, craft_frames = p.pick("attack"), data.train(margin=margin, most=p.craft_frames)
    craft_on = {"classifier": listeners.shared.classifier, "frames": craft_frames, "snr_db": p.design_snr_db}
    scope = each(lambda kind, scope: "universal" if kind.always_universal else scope, kind, p.key_scope)
    effort = efforts.crafting(p.model, attack, scope, data, craft_frames)
    key = each(_craft, effort, kind, attack, scope=scope, **craft_on, seed=p.seed)
    scheme = each(lambda kind, key: key and warm(f"{kind.scheme}:Scheme", key=key), kind, key)
    sent = only(scheme, ~is_additive | split.has_overlay)  # a key with no power is no key

    def link(listener: str, scheme: Column) -> Column:
        return warm(
            f"{_HERE}.link:Link", frames=test, scheme=scheme, listener=listener, **listeners.channel, seed=p.seed
        )

    tested = data.samples_in(test)
    eve = _EVE(
        efforts.eve(listeners.eve_model, tested),
        **listeners.eve(sent, margin),
        hearing=warm(f"{_HERE}.eve:Hearing", link=link("eve", sent)),
        frames_per_answer=p.eve_frames,
        half_width=p.ci_half_width,
        **split.received(p.default("eve_alpha", p.alpha)),
    )
    at_bob, felt = _after_subtraction(p, split, is_additive, scheme)
    bob = _BOB(
        efforts.bob(p.model, tested),
        classifier=listeners.bob(only(scheme, ~is_additive), margin),
        recovery=warm(f"{_HERE}.bob:Recovery", link=link("bob", felt), knows_symbols=data.is_synthetic),
        half_width=p.ci_half_width,
        **at_bob,
    )
    floor = _FLOOR(efforts.FLOOR, scheme=felt, has_offset=p.carrier_offset != 0, snr_min_db=p.snr_min_db, **at_bob)
    emission = _EMISSION(
        efforts.emission(tested), frames=test, scheme=sent, seed=p.seed, key_over_signal_db=split.key_over_signal_db
    )

    by_class = {"modulation": data.classes}
    return {
        **classifiers.score_variables(eve, "eve_", "Eve's", data.classes),
        "eve_information_bits": Variable(eve, "information_bits", "Information in Eve's answer about the class", "bit"),
        **classifiers.score_variables(bob, "bob_", "Bob's", data.classes),
        "signal_power_db": Variable(split.signal_db, None, "Power of the signal, P_s", "dB"),
        "key_power_db": Variable(split.key_db, None, "Power of the additive key, P_d", "dB"),
        "bob_snr_db": Variable(bob, "snr_db", "Bob's SNR", "dB"),
        "bob_inband_snr_db": Variable(bob, "inband_snr_db", "Bob's SNR after the matched filter", "dB"),
        "bob_expected_snr_db": Variable(floor, "expected_snr_db", "Bob's SNR in closed form", "dB"),
        "meets_snr_min": Variable(floor, "meets", "Whether Bob's SNR meets the floor"),
        "bob_ber": Variable(bob, "ber", "Bob's bit error rate", inner=by_class),
        "bob_bit_count": Variable(bob, "bits", "Bits that Bob demodulated", "bit", by_class),
        "bob_evm": Variable(bob, "evm", "Bob's RMS error vector, over the RMS symbol", inner=by_class),
        "papr_db": Variable(emission, "papr_db", "Alice's peak-to-average power ratio", "dB", by_class),
        "out_of_band_db": Variable(emission, "out_of_band_db", "Share of Alice's power out of band", "dB", by_class),
        **_key_variables(p, key, data.classes, int(data.length.max())),
        **classifiers.training_variables(listeners.shared.weights, p.epochs, data.classes),
    }


def _craft(effort: Effort, kind: Key, attack: Any, **arguments: Any) -> Any:
    return attack and _CRAFT(effort, attack=attack, finish=bind(f"{kind.scheme}:finish"), **arguments)


def _after_subtraction(
    p: Settings, split: powers.Split, is_additive: Column, scheme: Column
) -> tuple[dict[str, Column], Column]:
    """Bob's columns, and the key as far as he feels it: one that he subtracts exactly is no key."""
    columns: dict[str, Column] = split.received(p.alpha) | dict.fromkeys(_ERRORS)
    if not is_additive.any():
        return columns, scheme
    ratio, phase, sync = errors = p.alpha_hat_ratio, p.phase_error_deg % 360, p.sync_error
    errs = split.has_overlay & ((ratio != 1) | (phase != 0) | (sync != 0) | (p.carrier_offset != 0))
    felt = zip((*_ERRORS, "key_db"), (*errors, columns["key_db"]), strict=True)
    return columns | {name: column.where(errs) for name, column in felt}, only(scheme, ~is_additive | errs)


def _key_variables(p: Settings, key: Column, classes: Sequence[str], length: int) -> dict[str, Variable]:
    def along(field: str, long_name: str, dim: str, size: int) -> Variable:
        return Variable(key, field, long_name, inner={"modulation": classes, dim: range(size)}, dtype="complex128")

    return {
        "key_taps": along("taps", "Filter key, with its power scale", "tap", int(p.taps.max())),
        "key_waveform": along("waveform", "Additive key", "sample", length),
        "key_poles": along("poles", "Poles of the all-pass key", "pole", int(p.poles.max())),
        "zero_radius": Variable(key, "zero_radius", "Largest magnitude of the filter's zeros"),
        "inverse_stable": Variable(key, "inverse_stable", "Whether the filter's inverse is stable"),
        "bob_delay": Variable(key, "delay", "Delay of Bob's inverse", "samples"),
    }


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
    },
)
