import numpy as np
import pytest

from amc_tasks.core.units import to_db


def test_peak_and_out_of_band_power_have_their_known_values(run_eavesdropper):
    swept = run_eavesdropper({"tx_power_db": 40, "test_frames": 200}, attack=["none", "noise", "hopping"])
    papr_db, outside_db = swept["papr_db"], swept["out_of_band_db"]
    assert papr_db.sel(attack="none", modulation="GFSK") == pytest.approx(0, abs=0.01)
    np.testing.assert_allclose(
        papr_db.sel(attack="hopping", modulation=["BPSK", "QPSK"]), to_db(np.log(1000)), atol=0.5
    )  # Gaussian
    assert outside_db.sel(attack="none").max() < -35
    np.testing.assert_allclose(outside_db.sel(attack="noise"), to_db(1 - 1.35 / 8), atol=0.4)
