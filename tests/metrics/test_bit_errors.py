import numpy as np
import pytest
import tiny
from scipy.stats import norm

from amc_tasks.core.units import mean_power, power_of
from amc_tasks.eavesdropper.bob import Recovery
from amc_tasks.eavesdropper.slips import Slips


def qam16_ber(es_n0):
    return sum(weight * norm.sf(k * np.sqrt(es_n0 / 5)) for weight, k in ((3, 1), (2, 3), (-1, 5))) / 4


CLOSED_FORMS = {
    "BPSK": lambda es_n0: norm.sf(np.sqrt(2 * es_n0)),
    "QPSK": lambda es_n0: norm.sf(np.sqrt(es_n0)),
    "QAM16": qam16_ber,
}


def test_with_no_key_bit_errors_and_evm_match_the_closed_forms(run_eavesdropper):
    swept = run_eavesdropper({"modulations": [*CLOSED_FORMS, "GFSK"], "test_frames": 1000}, tx_power_db=[-12, -8, -5])
    es_n0 = 8 * power_of(swept["tx_power_db"].values)
    for name, closed_form in CLOSED_FORMS.items():
        own = swept.sel(modulation=name)
        errors, expected = own["bob_ber"] * own["bob_bit_count"], closed_form(es_n0) * own["bob_bit_count"]
        assert errors.min() >= 100
        assert (abs(errors - expected) < 3.5 * np.sqrt(expected)).all()
        np.testing.assert_allclose(own["bob_evm"], es_n0**-0.5, rtol=0.02)
    assert swept["bob_ber"].sel(modulation="GFSK").isnull().all()


def test_bit_errors_and_evm_in_rayleigh_fading_match_the_closed_forms_and_listeners_fade_apart():
    frames = tiny.frames(4000, ["BPSK"], margin=128)
    bob, eve = (tiny.link(None, frames, listener, k_factor=0) for listener in ("bob", "eve"))
    recovery = Recovery(bob)
    judged = recovery.demodulator.errors(recovery.recovered(0, np.nan, Slips())[0].symbols)
    assert judged["ber"][0] == pytest.approx((1 - np.sqrt(8 / 9)) / 2, rel=0.12)
    assert judged["evm"][0] == pytest.approx(8**-0.5, rel=0.03)
    assert abs(np.corrcoef(*(mean_power(air.signal(), axis=1) for air in (bob, eve)))[0, 1]) < 0.05
