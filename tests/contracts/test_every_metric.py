import pytest

from amc_tasks.metrics.catalogue import METRICS


@pytest.mark.parametrize("name", METRICS)
def test_it_is_a_variable_of_both_studies_and_changes_no_accuracy(name, run_eavesdropper, run_transfer):
    for run, axes, prefixes in (
        (run_eavesdropper, {"tx_power_db": [0, 10]}, ("eve_", "bob_")),
        (run_transfer, {"test_snr_db": [0, 30]}, ("",)),
    ):
        measured, plain = run({"metrics": [name]}, **axes), run(**axes)
        assert set(measured.data_vars) - set(plain.data_vars) == {prefix + name for prefix in prefixes}
        for prefix in prefixes:
            assert measured[prefix + name].attrs["units"] == METRICS[name].units
            assert abs(measured[prefix + name].diff(*axes)) > 1e-3
            assert (measured[f"{prefix}confusion"] == plain[f"{prefix}confusion"]).all()
