"""Wires Bob: how he receives at each point, the errors that he feels, and the variables that report on him."""

from collections.abc import Sequence

from amc_sweep import Column, Settings, Table, TableStage, Value, Variable, bind, either, only, warm
from amc_tasks.eavesdropper import efforts
from amc_tasks.eavesdropper.alice import Alice
from amc_tasks.eavesdropper.applying import Applying
from amc_tasks.eavesdropper.listeners import Listeners
from amc_tasks.wiring.channels import ChosenChannel
from amc_tasks.wiring.scoring import Scoring
from amc_tasks.wiring.sources import Sources

_HERE = "amc_tasks.eavesdropper"
_ROW = ("signal_db", "key_db", "ratio", "ratio_std", "phase_error_deg", "sync_error")
_BOB = TableStage("bob", f"{_HERE}.bob:receive", _ROW, gpu=True, sized_by=efforts.SIZED_BY)
_FLOOR = TableStage("floor", f"{_HERE}.floor:check", (*_ROW, "snr_min_db"))
_DELAY = TableStage("delay", f"{_HERE}.floor:delay", ("wait",))


def wire_bob(
    p: Settings,
    data: Sources,
    channel: ChosenChannel,
    alice: Alice,
    listeners: Listeners,
    scoring: Scoring,
    applying: Applying,
) -> dict[str, Variable]:
    test = data.test(margin=alice.margin)
    has_pilots, is_block = alice.pilot_share.notnull(), alice.kind == "block"
    row, felt = _felt(p, alice, applying)
    by_mmse = applying.where("bob_inverse", p.bob_inverse == "mmse", False)
    is_whole, equalises = has_pilots | is_block | by_mmse, has_pilots | is_block
    receiver = bind(
        either(is_whole, f"{_HERE}.receiver:Receiver", None),
        by_mmse=by_mmse,
        equalises=equalises,
        has_echoes=~channel.is_flat,
    )

    at_bob: dict[str, Value] = {"frames": test.frames, "receiver": "bob", "seed": p.seed}
    link = warm(listeners.link, scheme=felt, pilot_share=alice.pilot_share, **at_bob)
    whole, in_parts = (
        warm(f"{_HERE}.bob:Reception", link=link, receiver=receiver),
        warm(f"{_HERE}.bob:Recovery", link=link),
    )
    classifier = listeners.bob(only(alice.scheme, ~alice.is_additive), alice.pilot_share, receiver, alice.margin)
    bob = _BOB(
        efforts.bob(p.model, test, is_whole, has_pilots),
        judge=scoring.judge(classifier),
        recovery=either(is_whole, whole, in_parts),
        **row,
    )

    is_off = is_block & ((row["sync_error"].fillna(0) != 0) | (row["phase_error_deg"].fillna(0) != 0))
    is_bent = felt.notnull() & ((p.carrier_offset != 0) | ~channel.is_flat)
    no_closed_form = ~data.is_synthetic | has_pilots | by_mmse | is_off | is_bent
    knows = either(no_closed_form, "nothing", either(channel.is_flat, "each burst", "the mean"))
    varies = (knows == "each burst") & (channel.function.notnull() | (row["ratio_std"] > 0))
    draws = either(varies, warm(f"{_HERE}.floor:Draws", link=warm(listeners.link, **at_bob)), None)
    floor = _FLOOR(efforts.FLOOR, scheme=felt, draws=draws, knows=knows, snr_min_db=p.snr_min_db, **row)
    if (no_closed_form & data.is_synthetic).any():
        p.notes.append(
            "Bob's SNR has no closed form with pilots, with MMSE, or for a key under echoes, a carrier offset or, if "
            "it works on whole bursts, any error: bob_expected_snr_db, meets_snr_min and bob_outage are NaN there"
        )
    if (varies | (knows == "the mean")).any():
        p.notes.append(
            "Bob's SNR differs from burst to burst under fading or alpha_hat_std, so meets_snr_min is NaN there. "
            "bob_outage is the share of bursts that miss the floor, unless the channel has echoes"
        )

    delay = _DELAY(efforts.FLOOR, key=alice.key, wait=either(has_pilots | by_mmse, alice.period, None))
    own = _signal(bob, floor, data.classes) | (_estimates(bob) if has_pilots.any() else {})
    own["bob_delay"] = Variable(delay, "delay", "Delay of Bob's inverse", "samples")
    return scoring.variables(bob, "bob_", "Bob's", **own)


def _felt(p: Settings, alice: Alice, applying: Applying) -> tuple[dict[str, Column], Column]:
    """Bob's columns, and the key as far as he feels it: one that he subtracts exactly is no key."""
    given = {
        "ratio": applying.where("alpha_hat_ratio", p.alpha_hat_ratio, 1),
        "ratio_std": applying.where("alpha_hat_std", p.alpha_hat_std, 0),
        "phase_error_deg": applying.where("phase_error_deg", p.phase_error_deg % 360, 0),
        "sync_error": applying.where("sync_error", p.sync_error, 0),
    }
    received = alice.powers.received(p.alpha)
    if not alice.is_additive.any():
        return received | given, alice.scheme
    ratio, spread, phase, late = given.values()
    errs = (ratio != 1) | (spread != 0) | (phase != 0) | (late != 0) | (p.carrier_offset != 0)
    has_pilots = alice.pilot_share.notnull()
    is_felt = ~alice.is_additive | (alice.powers.has_overlay & (errs | has_pilots))
    masked = {name: column.where(is_felt | has_pilots, float(name == "ratio")) for name, column in given.items()}
    return received | masked | {"key_db": received["key_db"].where(is_felt)}, only(alice.scheme, is_felt)


def _signal(bob: Table, floor: Table, classes: Sequence[str]) -> dict[str, Variable]:
    by_class = {"modulation": classes}
    return {
        "bob_snr_db": Variable(bob, "snr_db", "Bob's SNR", "dB"),
        "bob_inband_snr_db": Variable(bob, "inband_snr_db", "Bob's SNR after the matched filter", "dB"),
        "bob_link_snr_db": Variable(bob, "link_snr_db", "Bob's SNR, but for a recording's own noise", "dB"),
        "bob_expected_snr_db": Variable(floor, "expected_snr_db", "Bob's SNR in closed form", "dB"),
        "meets_snr_min": Variable(floor, "meets", "Whether Bob's SNR meets the floor"),
        "bob_outage": Variable(floor, "outage", "Share of bursts under Bob's floor"),
        "bob_ber": Variable(bob, "ber", "Bob's bit error rate", inner=by_class),
        "bob_bit_count": Variable(bob, "bits", "Bits that Bob demodulated", "bit", by_class),
        "bob_evm": Variable(bob, "evm", "Bob's RMS error vector, over the RMS symbol", inner=by_class),
    }


def _estimates(bob: Table) -> dict[str, Variable]:
    return {
        "bob_gain_error": Variable(bob, "gain_error", "RMS error of Bob's gain, over the RMS gain"),
        "bob_timing_error": Variable(bob, "timing_error", "RMS error of Bob's timing", "samples"),
        "bob_carrier_error": Variable(bob, "carrier_error", "RMS error of Bob's carrier", "cycles/sample"),
    }
