"""Wires the `eavesdropper` study.

frames ─▶ Alice's key ─┬▶ channel ─▶ Eve classifies
                       └▶ channel ─▶ Bob undoes the key, classifies and demodulates
"""

from collections.abc import Sequence

from amc_sweep import Column, InputError, Settings, Study, Table, TableStage, Value, Variable, only, warm
from amc_tasks.eavesdropper import efforts
from amc_tasks.eavesdropper.alice import Alice
from amc_tasks.eavesdropper.listeners import Listeners
from amc_tasks.eavesdropper.parameters import PARAMETERS, RECIPE, SYNTHETIC
from amc_tasks.wiring.channels import ChosenChannel
from amc_tasks.wiring.classifiers import Trainer
from amc_tasks.wiring.scoring import Scoring
from amc_tasks.wiring.sections import SECTIONS
from amc_tasks.wiring.sources import Sources

_HERE = "amc_tasks.eavesdropper"
_POWERS, _ERRORS = ("signal_db", "key_db"), ("ratio", "phase_error_deg", "sync_error")
_EVE = TableStage("eve", f"{_HERE}.eve:listen", _POWERS, gpu=True)
_BOB = TableStage("bob", f"{_HERE}.bob:receive", _POWERS + _ERRORS, gpu=True)
_FLOOR = TableStage("floor", f"{_HERE}.floor:check", (*_POWERS, *_ERRORS, "snr_min_db"))
_EMISSION = TableStage("emission", f"{_HERE}.antenna:measure", ("key_over_signal_db",))


def wire(p: Settings) -> dict[str, Variable]:
    data, channel = Sources(p, SYNTHETIC, unit_power=True), ChosenChannel.of(p)
    _check(p, data)
    trainer, scoring = Trainer(p, data, RECIPE), Scoring(p, data.classes)
    listeners = Listeners(p, trainer, channel)
    alice = Alice(p, data, against=listeners.shared, least_margin=channel.reach)
    test = data.test(margin=alice.margin)

    def link(listener: str, scheme: Column) -> Column:
        return warm(listeners.link, frames=test.frames, scheme=scheme, receiver=listener, seed=p.seed)

    emission = _EMISSION(
        efforts.emission(test.samples),
        frames=test.frames,
        scheme=alice.sent,
        seed=p.seed,
        key_over_signal_db=alice.powers.key_over_signal_db,
    )
    eve = _EVE(
        efforts.eve(listeners.eve_model, test.samples),
        judge=scoring.judge(listeners.eve(alice.sent, alice.margin)),
        equalise=listeners.eve_equaliser,
        hearing=warm(f"{_HERE}.eve:Hearing", link=link("eve", alice.sent)),
        frames_per_answer=p.eve_frames,
        **alice.powers.received(p.default("eve_alpha", p.alpha)),
    )
    at_bob, felt = _after_subtraction(p, alice)
    bob = _BOB(
        efforts.bob(p.model, test.samples),
        judge=scoring.judge(listeners.bob(only(alice.scheme, ~alice.is_additive), alice.margin)),
        recovery=warm(f"{_HERE}.bob:Recovery", link=link("bob", felt)),
        **at_bob,
    )
    has_closed_form = (p.carrier_offset == 0) & (channel.is_flat if not channel.is_flat.all() else True)
    floor = _FLOOR(efforts.FLOOR, scheme=felt, has_closed_form=has_closed_form, snr_min_db=p.snr_min_db, **at_bob)

    by_class = {"modulation": data.classes}
    information = Variable(eve, "information_bits", "Information in Eve's answer about the class", "bit")
    return {
        **scoring.variables(eve, "eve_", "Eve's", eve_information_bits=information),
        **scoring.variables(bob, "bob_", "Bob's", **_bobs_signal(bob, floor, data.classes)),
        "papr_db": Variable(emission, "papr_db", "Alice's peak-to-average power ratio", "dB", by_class),
        "out_of_band_db": Variable(emission, "out_of_band_db", "Share of Alice's power out of band", "dB", by_class),
        **alice.variables(),
        **trainer.variables(listeners.shared),
    }


def _check(p: Settings, data: Sources) -> None:
    if (p.eve_frames > data.test_frames).any():
        raise InputError("eve_frames must not exceed test_frames; raise test_frames", "eve_frames")
    if p.given("data_snr_db") and data.is_synthetic.all():
        p.notes.append("data_snr_db selects from a recording, and does nothing here; training's SNRs are train_snr_db")


def _after_subtraction(p: Settings, alice: Alice) -> tuple[dict[str, Value], Column]:
    """Bob's columns, and the key as far as he feels it: one that he subtracts exactly is no key."""
    received = alice.powers.received(p.alpha)
    if not alice.is_additive.any():
        return {**received, **dict.fromkeys(_ERRORS)}, alice.scheme
    ratio, phase, sync = errors = p.alpha_hat_ratio, p.phase_error_deg % 360, p.sync_error
    errs = alice.powers.has_overlay & ((ratio != 1) | (phase != 0) | (sync != 0) | (p.carrier_offset != 0))
    felt = zip((*_ERRORS, "key_db"), (*errors, received["key_db"]), strict=True)
    masked = {name: column.where(errs) for name, column in felt}
    return {**received, **masked}, only(alice.scheme, ~alice.is_additive | errs)


def _bobs_signal(bob: Table, floor: Table, classes: Sequence[str]) -> dict[str, Variable]:
    by_class = {"modulation": classes}
    return {
        "bob_snr_db": Variable(bob, "snr_db", "Bob's SNR", "dB"),
        "bob_inband_snr_db": Variable(bob, "inband_snr_db", "Bob's SNR after the matched filter", "dB"),
        "bob_expected_snr_db": Variable(floor, "expected_snr_db", "Bob's SNR in closed form", "dB"),
        "meets_snr_min": Variable(floor, "meets", "Whether Bob's SNR meets the floor"),
        "bob_ber": Variable(bob, "ber", "Bob's bit error rate", inner=by_class),
        "bob_bit_count": Variable(bob, "bits", "Bits that Bob demodulated", "bit", by_class),
        "bob_evm": Variable(bob, "evm", "Bob's RMS error vector, over the RMS symbol", inner=by_class),
    }


STUDY = Study(
    "eavesdropper",
    "Alice hides her modulation from Eve with an additive or filter key, which Bob undoes (Berian et al.).",
    PARAMETERS,
    wire,
    figures="amc_tasks.eavesdropper.figures:draw",
    sections=SECTIONS,
    starter={
        "attack": "[none, noise, fgsm, rtgaf]",
        "tx_power_db": "{start: 0, stop: 20, step: 4}",
        "modulations": "[BPSK, QPSK, PAM4, GFSK]",
        "train_frames": "2000",
        "test_frames": "200",
    },
)
