"""What the eavesdropper study refuses while planning, and the notes on numbers that must be read with care."""

from collections.abc import Iterator

from amc_sweep import InputError, Settings, first_given
from amc_tasks.eavesdropper.alice import Alice
from amc_tasks.eavesdropper.pilot_layout import MOST_LATE, MOST_OFFSET
from amc_tasks.wiring.channels import ChosenChannel
from amc_tasks.wiring.own_models import is_own
from amc_tasks.wiring.sources import Sources, snr_range


def refuse_bad_input(p: Settings, data: Sources) -> None:
    if (p.eve_frames > data.test_frames).any():
        raise InputError("eve_frames must not exceed test_frames; raise test_frames", "eve_frames")


def cautions(p: Settings, data: Sources, channel: ChosenChannel, alice: Alice) -> Iterator[str]:
    if p.given("data_snr_db") and data.is_synthetic.all():
        yield "data_snr_db selects from a recording, and does nothing here; training's SNRs are train_snr_db"
    if p.given("test_data_snr_db") and p.test_data.isnull().all():
        yield "test_data_snr_db selects from test_data, and does nothing here"
    if not data.is_synthetic.all():
        yield (
            "A recording's own noise, and what lies around its frames, are not known. So out_of_band_db, "
            "meets_snr_min, bob_outage and Bob's SNRs are NaN, but for bob_link_snr_db. "
            "Its bursts are its frames, mirrored"
        )
    if ((is_own(p, p.model) | is_own(p, first_given(p.eve_model, p.model))) & (p.eve != "naive")).any():
        yield "A model that came trained is never changed, so any Eve who would train it has compact instead"
    yield from _untrained_snrs(p, alice)
    has_pilots = alice.pilot_share.notnull()
    for name, most in (("sync_error", MOST_LATE), ("carrier_offset", MOST_OFFSET)):
        if (has_pilots & (abs(getattr(p, name)) > most)).any():
            yield f"With pilots Bob looks for a {name} within ±{most}, and will miss one beyond that"
    if (has_pilots & ~channel.is_flat).any():
        yield "A channel with echoes has no one gain or delay, so the errors of Bob's estimates are NaN there"


def _untrained_snrs(p: Settings, alice: Alice) -> Iterator[str]:
    trained = snr_range(p, "train_snr_db")
    assert trained
    heard = [alice.powers.received(alpha)["signal_db"] for alpha in (p.alpha, p.default("eve_alpha", p.alpha))]
    lowest, highest = min(float(own.min()) for own in heard), max(float(own.max()) for own in heard)
    for gap_db, side, snr_db in ((trained[0] - lowest, "below", lowest), (highest - trained[1], "above", highest)):
        if round(gap_db, 1) > 0:
            yield (
                f"Some points have an SNR of {snr_db:.1f} dB, which is {gap_db:.1f} dB {side} train_snr_db. "
                "A classifier trained there may do better"
            )
